#pragma once

// A taint on a card behind a device plugin is enforced by the node's agent, which withholds the card from kubelet on
// the controller's order. The scheduler learns of that only from the Node's allocatable, up to ten seconds later, and
// kubelet would reject a pod that was sent for the card meanwhile. So the node is closed to new pods for that time:
//
//   close the node → wait for the pods on their way → order the agent → wait for the Node's count → open the node

#include <optional>
#include <string>
#include <vector>

#include "api/write.h"
#include "plan/conditions.h"
#include "plan/context.h"

namespace dray::plan {

/// How long a closed node waits for the pods that were sent to it earlier, and then for the agent and kubelet.
inline constexpr Duration longest_wait_for_admission = std::chrono::seconds(30);
inline constexpr Duration longest_wait_for_agent = std::chrono::minutes(1);

struct WithholdingPlan {
  std::vector<api::Write> writes;
  std::optional<Time> revisit;
};

/// The next step for one node: its PluginReport's spec, and whether it is closed.
[[nodiscard]] WithholdingPlan plan_withholding(const Context& context, const std::string& node);

/// Whether a taint is in force on these devices of one plugin pool: nothing if it is, and otherwise the Enforced
/// condition, whose reason is Pending for as long as waiting may help.
[[nodiscard]] std::optional<ConditionValue> why_not_withheld(const Context& context, const api::DeviceTaint& taint,
                                                             const fleet::Pool& pool,
                                                             std::span<const fleet::Device> devices);

/// Whether all the DeviceTaints that called for the order are gone.
[[nodiscard]] bool is_orphan(const fleet::Fleet& fleet, const api::WithheldCard& order);
/// The writes that call off the orders of DeviceTaints that are gone, and open the nodes that were closed for them.
[[nodiscard]] std::vector<api::Write> plan_withholding_leftovers(const fleet::Fleet& fleet);

/// Whether the node has been closed for far longer than a controller would keep it so.
[[nodiscard]] bool is_left_closed(const api::Node& node, Time now);

/// The nodes whose agent still withholds a card that it no longer has an order for.
[[nodiscard]] std::vector<std::string> nodes_yet_to_hand_back(const fleet::Fleet& fleet);

}  // namespace dray::plan
