#include "cli/input/node_targets.h"

#include "base/text.h"
#include "fleet/target.h"

namespace dray::cli {

Result<NodeTargets> node_targets_of(const QueryFlags& targets) {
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
