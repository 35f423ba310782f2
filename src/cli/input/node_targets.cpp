#include "cli/input/node_targets.h"

#include <ranges>

#include "base/text.h"
#include "fleet/target.h"

namespace dray::cli {
namespace {

/// Reads the words after "node", which kubectl also takes in place of node/NAME.
Result<NodeTargets> targets_after_the_word_node(const fleet::Query& query) {
  if (query.filter().needs_cel()) return fail(Fault::BadInput, "--class and --cel select devices, not nodes");
  NodeTargets nodes{.labels = query.node_labels.value_or(api::LabelSelector{})};
  for (const std::string& name : query.targets | std::views::drop(1)) {
    if (trim(name).empty()) return fail(Fault::BadInput, "a node's name is empty; is a shell variable unset?");
    nodes.names.push_back(to_lower(trim(name)));
  }
  if (nodes.names.empty() == nodes.labels.empty())
    return fail(Fault::BadInput, "give the nodes either by name or by labels, as in: node/n1, or: node -l rack=r1");
  return nodes;
}

}  // namespace

Result<NodeTargets> node_targets_of(const QueryFlags& targets) {
  const std::string first = targets.query.targets.empty() ? "" : to_lower(trim(targets.query.targets.front()));
  if (first == "node" || first == "nodes") return targets_after_the_word_node(targets.query);
  NodeTargets nodes;
  for (const std::string& target : targets.query.targets) {
    if (const auto node = fleet::node_named(target); node && !node->empty()) nodes.names.push_back(*node);
  }
  if (nodes.names.empty()) return nodes;
  if (nodes.names.size() < targets.query.targets.size())
    return fail(Fault::BadInput, "give either nodes or devices, and no empty target");
  DRAY_TRY(targets.filter_flags.refuse(applies_to_devices_only));
  return nodes;
}

Result<NodeTargets> node_targets_or_own_node(const QueryFlags& targets, const os::Environment& environment) {
  const std::string own_node(trim(environment["NODE_NAME"]));
  if (own_node.empty() || !targets.query.targets.empty()) return node_targets_of(targets);
  DRAY_TRY(targets.filter_flags.refuse(applies_to_devices_only));
  return NodeTargets{.names = {own_node}, .is_in_driver_pod = true};
}

}  // namespace dray::cli
