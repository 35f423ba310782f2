#pragma once

// Nodes' orders: the cordons and drains that start later, wait for jobs, or count against the safety limit.

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "api/node_order.h"
#include "plan/drain/notices.h"
#include "plan/limit.h"

namespace dray::plan {

[[nodiscard]] bool has_an_order(const api::Node& node);

/// Whether a person has cordoned the node by its name. A drain by an upgrade or a driver's pod ends by itself.
[[nodiscard]] bool has_own_cordon(const api::Node& node);

/// Records the order as in force on a node that is cordoned already.
void record_order(api::Node& node, api::NodeOrder order);
/// Cordons the node and records the order. A drain that is under way goes on, unless the order has one for other pods.
/// Of two drains for the same pods, the earlier deadline and the consent of both hold.
void start_order(api::Node& node, api::NodeOrder order);
/// Starts the planned order, whatever the safety limit says. If the start is late, the jobs still get all their time.
void start_plan_if_due(api::Node& node, Time now);
/// Takes the drain out of the order in force, so that it does not evict the pods that test the node later.
void finish_drain(api::Node& node);
/// Notes that a node which was cordoned by its labels has now been cordoned by its name too.
void note_own_cordon(api::Node& node);

/// The order must have a drain.
[[nodiscard]] NodeScope drain_scope_of(const std::string& node, const api::NodeOrder& order);

/// Counts the node as out of service if the limit applies to its order in force.
void count_ordered_node(UnavailableCards& unavailable, const fleet::Fleet& fleet, const api::Node& node);

/// Counts these nodes as out of service if the limit has room for all of them. Otherwise returns why it has not, since
/// a selector that is a mistake must not take out a random few.
[[nodiscard]] std::string admit_nodes(UnavailableCards& unavailable, const fleet::Fleet& fleet,
                                      const std::vector<std::string>& nodes, const api::NodeOrder& order);

/// Puts the planned orders that are due to the limit, the earliest first. Returns, for each of their nodes, why it is
/// held back; empty if it may start.
[[nodiscard]] api::Named<std::string> admit_due_orders(UnavailableCards& unavailable, const fleet::Fleet& fleet,
                                                       const std::set<std::string>& nodes, Time now);

/// Why a pod must leave a node that is being drained, to follow "because".
[[nodiscard]] std::string eviction_cause(const std::string& node, const api::NodeOrder& order);
[[nodiscard]] api::Event event_for(const std::string& node, const api::NodeOrder& order, const api::Eviction& eviction,
                                   Time now);

struct OrderPlan {
  std::vector<api::Write> writes;
  /// To be recorded once the writes have succeeded.
  std::vector<api::Event> events;
  /// The drain of the order in force, if that has one.
  Drain drain;
  Notices notices;
  std::optional<Time> revisit;
};

/// What to do now for the node's orders. `held_back` is what `admit_due_orders` says of the node, or null if no
/// order of the node is due.
[[nodiscard]] OrderPlan plan_orders(const fleet::Fleet& fleet, const api::Node& node, const std::string* held_back,
                                    const EvictionRefusals& refusals, Time now);

}  // namespace dray::plan
