#pragma once

// The drain of cards or of a node: which pods must leave, which to evict now, and what holds the others.

#include <chrono>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "api/write.h"
#include "fleet/select.h"
#include "plan/drain/holder.h"
#include "plan/failures.h"

namespace dray::plan {

/// How long past its grace period a pod may still be there before a person should look.
inline constexpr Duration stuck_after = std::chrono::minutes(1);

/// The cards of a NoExecute taint.
struct CardScope {
  const api::DeviceTaintSpec& spec;
  const fleet::Selection& selection;
  /// Since when the taint has been in force on all of the cards.
  Time closed_at;
  /// When evictions began. The cards that the taint reached later have their own times in `late_cards`.
  Time evicting_since;
  std::span<const api::LateCard> late_cards;
  /// Pools on which the taint is not in force: a replacement could land right back on them.
  std::set<api::PoolKey> unenforced;
  /// The holders in the stored status. Such a pod must leave even if its device's name has passed to another card.
  std::span<const api::HolderStatus> earlier_holders;
  /// By node: why its fence could not be written.
  WriteErrors<std::string> fence_errors;
};

/// All the devices of a cordoned node.
struct NodeScope {
  std::string node;
  api::NodeDrainRules rules;
  /// Device pods that do not match are bystanders.
  api::LabelSelector pod_selector;
  Time closed_at;
  /// DaemonSets whose pods are dealt with in another way.
  std::set<api::ObjectRef> spared;
  /// How long a pod that runs to completion may stay, counted from `evicting_since` or its own later arrival.
  Duration wait_for_jobs{};
  Time evicting_since;
  /// Evict nobody while any pod needs consent, as kubectl does. A drain that nobody attends moves whom it may.
  bool is_all_or_nothing = true;
};

using DrainScope = std::variant<CardScope, NodeScope>;

struct Drain {
  /// The drain is done when no holder is left. The holders that need a person come first.
  std::vector<Holder> holders;
  /// The holders that may stay, though they may have the cards open.
  std::vector<Holder> bystanders;
  /// The pods to evict now.
  std::vector<api::Eviction> evictions;
  /// The nodes to fence. A pod that needs a fence is evicted only once the fence is in place.
  std::set<std::string> fences;
  /// When the passage of time alone changes this plan.
  std::optional<Time> revisit;
  /// A pod is stuck because its DRA driver is down, so waiting will not help.
  bool is_deadlocked = false;

  [[nodiscard]] bool needs_consent() const { return !holders.empty() && api::needs_consent(holders.front().hold); }
  /// The holders, and then the bystanders.
  [[nodiscard]] std::vector<Holder> everyone() const;
};

/// Plans the next move of a drain. A preview of several drains in a row passes the pods of the earlier ones as
/// `evicted_before`, since all use up the same Jobs' retries.
[[nodiscard]] Drain plan_drain(const fleet::Fleet& fleet, const DrainScope& scope, const EvictionRefusals& refusals,
                               Time now, std::set<const api::Pod*> evicted_before = {});
/// The pods that a drain evicts, now or once nothing holds them back.
[[nodiscard]] std::set<const api::Pod*> pods_to_evict(const fleet::Fleet& fleet, const Drain& drain);

/// How a LateCard names a device's card.
[[nodiscard]] std::string late_card_name(const fleet::Fleet& fleet, const api::DeviceKey& device);

}  // namespace dray::plan
