#pragma once

// What is to be allocated, with each request's selectors evaluated once for every device.

#include <algorithm>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "explain/supply.h"

namespace dray::explain {

/// Kubernetes allocates no more devices than this to one claim.
inline constexpr std::size_t most_devices_per_claim = 32;

/// A claim that is not allocated, a template's claim to come, or an extended resource that DRA serves.
struct Need {
  /// "claim train-gpu"
  std::string label;
  std::vector<api::DeviceRequest> requests;
  std::vector<api::Constraint> constraints;
  /// A node that has this from a device plugin needs no claim for it.
  std::string extended_resource;
};

/// How far a device gets, whatever its state.
enum class Suitability : std::uint8_t { OutOfClass, Fails, Unselected, TooSmall, Suits };

/// An exact request, or one alternative of a prioritised one.
struct Want {
  const Need* need = nullptr;
  const api::DeviceRequest* request = nullptr;
  /// By Offer::index.
  std::vector<Suitability> suitability;
  /// What it would take of each device that suits it and can be shared.
  std::map<const Offer*, api::Entries<Quantity>> shares;
  std::vector<const api::Constraint*> constraints;

  [[nodiscard]] Suitability of(const Offer& offer) const { return suitability[offer.index]; }
  [[nodiscard]] bool is_suited_by(const Offer& offer) const { return of(offer) == Suitability::Suits; }
  [[nodiscard]] bool is_for_all() const { return !request->count; }
  [[nodiscard]] std::size_t count() const { return static_cast<std::size_t>(request->count.value_or(1)); }
  /// "claim train-gpu, request gpu"
  [[nodiscard]] std::string label() const;
};

/// The alternatives of one request, of which any will do.
using Slot = std::vector<Want>;

/// The result points into `needs`.
[[nodiscard]] std::vector<Slot> slots_for(std::span<const Need> needs, const Supply& supply);

/// Why a want's class or selectors fail on an offer.
[[nodiscard]] std::string failure_on(const Want& want, const Offer& offer, const fleet::Fleet& fleet);

/// One node's part of the problem.
struct Site : Reachable {
  const Supply* supply = nullptr;
  const api::Node* node = nullptr;
  std::vector<const Slot*> slots;

  [[nodiscard]] static Site at(const api::Node& node, const Supply& supply, std::span<const Slot> slots);
  [[nodiscard]] int minor() const { return supply->minor(); }

  template <class Predicate>
  [[nodiscard]] bool any_want(Predicate predicate) const {
    return std::ranges::any_of(slots, [&](const Slot* slot) { return std::ranges::any_of(*slot, predicate); });
  }
  [[nodiscard]] bool wants(const Offer& offer) const {
    return any_want([&](const Want& want) { return want.is_suited_by(offer); });
  }
};

}  // namespace dray::explain
