#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "plan/situation.h"

namespace dray::plan {

/// How long past its grace period a pod may still be there before a person should look.
inline constexpr Duration stuck_after = std::chrono::minutes(1);

struct Eviction {
  api::ObjectRef pod;
  std::string uid;
  api::DeviceKey device;
  /// A plain deletion, with the pod's own grace period, because the taint says to ignore budgets by now.
  bool past_budget = false;
  /// Nothing for the pod's own.
  std::optional<std::chrono::seconds> grace_period;
};

struct Drain {
  /// Everything that is still on the devices, those that need a person first.
  std::vector<api::Occupant> occupants;
  /// The pods to evict now.
  std::vector<Eviction> evictions;
  /// The nodes to fence. Pods that need a fence are evicted only once it stands.
  std::set<std::string> fences;
  /// When the passage of time alone changes this plan.
  std::optional<Time> revisit;
};

struct DrainRequest {
  const api::DeviceTaintSpec& spec;
  const fleet::Selection& selection;
  /// When evictions began; tolerations and ignoreBudgetsAfter count from it.
  Time since;
  /// Pools on which the taint is not in force: a replacement could land right back on them.
  std::set<api::PoolKey> unenforced;
  /// Who was on the devices before. Such a pod must leave even if its device's name has passed to another card.
  std::span<const api::Occupant> earlier;
};

/// What holds a pod, and the words for it.
using Judgement = std::pair<api::Hold, std::string>;

/// What evicting the pod would lose for good, unless the user has agreed to that.
[[nodiscard]] std::optional<Judgement> loss_without_consent(const api::Pod& pod, const api::Consent& consent);

/// Who must leave the devices of a NoExecute taint, and what holds each.
[[nodiscard]] Drain plan_drain(const fleet::Fleet& fleet, const DrainRequest& request, const Setbacks& setbacks,
                               Time now);

}  // namespace dray::plan
