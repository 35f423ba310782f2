#pragma once

// What the commands that add and remove DeviceTaints decide.

#include <optional>
#include <string>
#include <vector>

#include "fleet/target.h"
#include "plan/write.h"

namespace dray::plan {

inline constexpr std::size_t longest_reason = 1024;

struct Wish {
  api::Taint taint;
  std::string reason;
  std::optional<Time> expires_at;
  bool override_limit = false;
  /// It replaces that of an earlier command, except in a cordon.
  api::EvictionPolicy eviction;
  bool sets_eviction = true;
  /// Leave a harsher effect in place: cordoning a GPU must not call off its drain.
  bool only_escalate = false;
  std::string user;
};

struct Marking {
  /// As it will be stored.
  api::DeviceTaint taint;
  /// Nothing if it already is.
  std::optional<Write> write;
};

/// A few words for the name of an object with this selector.
[[nodiscard]] std::string label_for(const api::DeviceSelector& selector);

/// Records who asked for an object, or for a change to it, and when.
void sign(api::Meta& meta, bool is_change, const std::string& user, Time now);

/// Amends the DeviceTaint that has this selector and key, or makes one.
[[nodiscard]] Marking plan_marking(const fleet::Fleet& fleet, const api::DeviceSelector& selector, const Wish& wish,
                                   Time now);

/// KEY- or KEY:EFFECT-
struct Removal {
  std::string key;
  std::optional<api::Effect> effect;

  [[nodiscard]] bool matches(const api::Taint& taint) const {
    return taint.key == key && effect.value_or(taint.effect) == taint.effect;
  }
};

/// The matching DeviceTaints that cover nothing but the target.
[[nodiscard]] std::vector<api::DeviceTaint> taints_to_lift(const fleet::Fleet& fleet, const fleet::Resolution& target,
                                                           const Removal& removal);

}  // namespace dray::plan
