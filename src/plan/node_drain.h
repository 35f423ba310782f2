#pragma once

// Clearing a node of the pods that use devices, and of no others.

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "fleet/users.h"
#include "plan/drain.h"

namespace dray::plan {

/// The scheduler may bind a pod this long after its node was cordoned, having chosen the node just before.
inline constexpr Duration binding_lag = std::chrono::seconds(3);

/// A pod that has a device on the node, or a claim there that no known pod uses.
struct Holder {
  std::string ns;
  /// Empty for a claim that no pod uses.
  std::string pod;
  /// "claim train-gpu", "2 nvidia.com/gpu"
  std::string holds;
  api::Hold hold = api::Hold::Evicting;
  std::string message;
  /// The PodDisruptionBudget in the way, if any.
  std::string budget;

  /// "pod ml/train-0 (claim train-gpu): terminating"
  [[nodiscard]] std::string text() const;
  /// The same, for a dry run.
  [[nodiscard]] std::string forecast() const;
};

struct NodeDrain {
  /// Those that must go, and first those that need a person.
  std::vector<Holder> holders;
  /// Those that the drain leaves, and that will still have the driver open.
  std::vector<Holder> bystanders;
  /// None while any holder needs consent.
  std::vector<Eviction> evictions;
  /// A pod is stuck because its DRA driver is down, so waiting will not help.
  bool is_deadlocked = false;

  [[nodiscard]] bool needs_consent() const { return !holders.empty() && api::needs_consent(holders.front().hold); }
};

struct NodeDrainRequest {
  std::string node;
  api::NodeDrainRules rules;
  /// Device pods that do not match are bystanders.
  api::LabelSelector pod_selector;
  Time cordoned_at;
  /// DaemonSets whose pods are dealt with in another way.
  std::set<api::ObjectRef> spared;
};

[[nodiscard]] NodeDrain plan_node_drain(const fleet::Fleet& fleet, const NodeDrainRequest& request,
                                        const Setbacks& setbacks, Time now);

/// Whether a request for this resource makes a device pod.
[[nodiscard]] bool is_device_resource(const api::NodeDrainRules& rules, std::string_view resource);
[[nodiscard]] bool is_drained_driver(const api::NodeDrainRules& rules, std::string_view driver);

/// The claims that are allocated on a node.
[[nodiscard]] std::vector<fleet::User> users_on(const fleet::Fleet& fleet, const std::string& node);

}  // namespace dray::plan
