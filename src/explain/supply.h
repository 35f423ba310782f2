#pragma once

// The fleet as the scheduler has it: overlays in place of the slices that they outrank, and only the taints in force.

#include <deque>
#include <string>
#include <vector>

#include "fleet/capacity.h"
#include "fleet/view.h"

namespace dray::explain {

/// The latest scheduler that dray knows, which it assumes where the version is not given.
inline constexpr int latest_minor = 36;

/// A pool, and the state of its counters.
struct Stock {
  const fleet::Pool* pool;
  fleet::Counters counters;
  fleet::Counters idle_counters;
  bool complete = true;
  /// Why it is invalid; empty if it is not.
  std::string flaw;
};

struct Offer {
  api::DeviceKey key;
  const api::Device* device = nullptr;
  const api::Slice* slice = nullptr;
  const Stock* stock = nullptr;
  /// In Supply::offers(), and in its slice.
  std::size_t index = 0;
  std::size_t place = 0;
  /// Those that block, with the effect that the scheduler sees.
  std::vector<fleet::AppliedTaint> taints;
  /// dray's overlay leaves it out, so no toleration helps.
  bool withheld = false;
  /// Not those with admin access.
  std::vector<fleet::User> users;
  /// Allocated whole.
  bool taken = false;
  /// Only for a device that can be shared.
  api::Entries<Quantity> room;
  std::vector<fleet::Counters::Draw> draws;
};

/// What one node can reach.
struct Reachable {
  std::vector<const Offer*> offers;
  std::vector<const Stock*> stocks;
};

class Supply {
 public:
  Supply(const fleet::Fleet& fleet, const api::Provenance& provenance, Time now);
  Supply(const Supply&) = delete;
  Supply& operator=(const Supply&) = delete;

  [[nodiscard]] const fleet::Fleet& fleet() const { return fleet_; }
  [[nodiscard]] int minor() const { return minor_; }
  [[nodiscard]] const std::vector<Offer>& offers() const { return offers_; }
  [[nodiscard]] bool has_shareable_devices() const { return has_shareable_devices_; }

  /// Whether the scheduler passes over a pool as if it were not there.
  [[nodiscard]] bool skips(const Stock& stock) const {
    return minor_ >= 35 && (!stock.complete || !stock.flaw.empty());
  }

  [[nodiscard]] Reachable from(const api::Node& node) const;

 private:
  void add_pool(const fleet::Pool& pool, const api::Provenance& provenance, Time now);
  Offer& add_offer(Stock& stock, const api::Slice& slice, const api::Device& device, const api::Provenance& provenance,
                   Time now);

  const fleet::Fleet& fleet_;
  int minor_;
  bool has_shareable_devices_ = false;
  std::deque<Stock> stocks_;
  std::vector<Offer> offers_;
  api::Named<std::vector<std::size_t>> offers_by_node_;
  api::Named<std::vector<const Stock*>> stocks_by_node_;
  /// Those that are not tied to one node, in runs that have one selector. Null stands for all nodes.
  std::vector<std::pair<const api::NodeSelector*, std::vector<std::size_t>>> roaming_;
};

/// The taints of an offer that a request does not tolerate.
[[nodiscard]] std::vector<const fleet::AppliedTaint*> untolerated(const Offer& offer,
                                                                  const api::DeviceRequest& request);

}  // namespace dray::explain
