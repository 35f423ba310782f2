#pragma once

// What the commands that add and remove DeviceTaints decide.

#include <optional>
#include <string>
#include <vector>

#include "fleet/target.h"
#include "plan/write.h"

namespace dray::plan {

struct Wish {
  api::Taint taint;
  std::optional<std::string> reason;
  std::optional<Time> expires_at;
  bool override_limit = false;
  api::EvictionPolicy eviction;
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

/// Amends the DeviceTaint that has this selector and key, or makes one.
[[nodiscard]] Marking plan_marking(const fleet::Fleet& fleet, const api::DeviceSelector& selector, const Wish& wish,
                                   Time now);

/// The DeviceTaints with this key, and effect if given, that cover nothing but the target.
[[nodiscard]] std::vector<api::DeviceTaint> taints_to_lift(const fleet::Fleet& fleet, const fleet::Resolution& target,
                                                           std::string_view key, std::optional<api::Effect> effect);

}  // namespace dray::plan
