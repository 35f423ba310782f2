#include "cli/cluster/node_edit.h"

#include "cli/output/console.h"
#include "kube/read.h"
#include "kube/unreadable.h"
#include "plan/node/edits.h"

namespace dray::cli {
namespace {

Result<> cordon_node(const Cluster& cluster, const std::string& name, const NodeCordon& cordon,
                     const Deadline& deadline) {
  const std::string user = cordon.nodes.is_in_driver_pod ? driver_pod_owner : cluster.user();
  const api::Node before =
      DRAY_TRY(edit_node(cluster, name, cordon.dry_run, deadline, [&](api::Node& node) -> Result<> {
        if (!node.unschedulable || !cordon.nodes.is_in_driver_pod) plan::cordon(node, user, cordon.reason);
        if (cordon.is_for_drain) node.meta.annotations[std::string(api::keys::draining)] = "true";
        return {};
      }));
  if (!before.unschedulable) {
    print_line(action_message(cordon.dry_run, "cordon", "cordoned", "node/" + name));
  } else {
    print_line(fmt::format("node/{} is already cordoned{}", name,
                           api::cordon_owner(before).empty() ? ", not by dray, which will not undo that" : ""));
  }
  return {};
}

}  // namespace

Result<api::Node> edit_node(const Cluster& cluster, const std::string& name, DryRun dry_run, const Deadline& deadline,
                            const std::function<Result<>(api::Node&)>& change) {
  const auto attempt = [&]() -> Result<api::Node> {
    auto node = std::get<api::Node>(DRAY_TRY(kube::get(cluster.client(), {api::Kind::Node, {.name = name}})));
    api::Node changed = node;
    DRAY_TRY(change(changed));
    for (const api::Write& write : plan::writes_for(node, std::move(changed)))
      DRAY_TRY(cluster.perform(write, dry_run));
    return node;
  };
  for (;;) {
    Result<api::Node> before = attempt();
    if (before || (!is_transient(before.error()) && before.error().fault != Fault::Conflict)) return before;
    if (before.error().fault != Fault::Conflict) warn(before.error().message + "; trying again");
    DRAY_TRY(deadline.wait(fmt::format("node/{} to be updated", name)));
  }
}

Result<std::size_t> restore_nodes(const Cluster& cluster, const std::string& upgrade, DryRun dry_run,
                                  const Deadline& deadline) {
  const auto restore = [&](api::Node& node) -> Result<> {
    if (upgrade.empty() || api::operation_record_of(node.meta).value_or(api::NodeOperationRecord{}).upgrade == upgrade)
      plan::release(node);
    if (upgrade.empty()) plan::uncordon(node);
    return {};
  };
  std::size_t count = 0;
  std::optional<Error> unrestored;
  for (const api::Object& object : DRAY_TRY(kube::list(cluster.client(), {.kind = api::Kind::Node})).objects) {
    if (const auto* unreadable = std::get_if<api::Unreadable>(&object)) {
      // dray records every change to a node in an annotation, so a node without annotations needs no restoring.
      if (!unreadable->meta.annotations.empty()) unrestored = kube::explain(*unreadable);
      continue;
    }
    const auto& node = std::get<api::Node>(object);
    api::Node restored = node;
    DRAY_TRY(restore(restored));
    if (plan::writes_for(node, restored).empty()) continue;
    DRAY_TRY(edit_node(cluster, node.meta.name, dry_run, deadline, restore));
    print_line(action_message(
        dry_run, "restore", "restored",
        fmt::format("node/{}{}", node.meta.name,
                    restored.unschedulable ? "; it stays cordoned, since the upgrade did not cordon it" : "")));
    ++count;
  }
  if (unrestored) return fail(unrestored->fault, "a node is not restored: {}", unrestored->message);
  return count;
}

Result<> cordon_nodes(const Cluster& cluster, const NodeCordon& cordon, const Deadline& deadline) {
  for (const std::string& name : cordon.nodes.names) DRAY_TRY(cordon_node(cluster, name, cordon, deadline));
  return {};
}

}  // namespace dray::cli
