#include "cli/cluster/node_edit.h"

#include "base/spelling.h"
#include "cli/output/console.h"
#include "kube/read.h"
#include "kube/unreadable.h"
#include "plan/node/edits.h"

namespace dray::cli {

Result<api::Node> read_node(const Cluster& cluster, const std::string& name) {
  Result<api::Object> node = kube::get(cluster.client(), {api::Kind::Node, {.name = name}});
  if (!failed_with(node, Fault::NotFound)) return std::get<api::Node>(DRAY_TRY(std::move(node)));
  Vocabulary names;
  for (const api::Object& each :
       kube::list(cluster.client(), {.kind = api::Kind::Node}).value_or(kube::Listed{}).objects)
    names.insert(api::meta_of(each).name);
  return fail(Fault::NotFound, "node \"{}\" not found{}", name, suggestion(name, names));
}

Result<api::Node> edit_node(const Cluster& cluster, const std::string& name, DryRun dry_run, const Deadline& deadline,
                            const std::function<Result<>(api::Node&)>& change) {
  const auto attempt = [&]() -> Result<api::Node> {
    api::Node node = DRAY_TRY(read_node(cluster, name));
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

Result<std::size_t> restore_nodes(const Cluster& cluster, const std::optional<api::ObjectId>& operation, DryRun dry_run,
                                  const Deadline& deadline) {
  const auto restore = [&](api::Node& node) -> Result<> {
    const auto record = api::operation_record_of(node.meta);
    if (record && (!operation || plan::owner_in(*record) == operation->text())) plan::release(node);
    if (operation) return {};
    plan::uncordon(node);
    node.meta.annotations.erase(std::string(api::keys::planned_order));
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
    const bool is_repair = node.meta.annotations.contains(api::keys::repair);
    const std::string stays =
        fmt::format("; it stays cordoned, since the {} did not cordon it", is_repair ? "repair" : "upgrade");
    print_line(action_message(dry_run, "restore", "restored",
                              "node/" + node.meta.name + (restored.unschedulable ? stays : "")));
    ++count;
  }
  if (unrestored) return fail(unrestored->fault, "a node is not restored: {}", unrestored->message);
  return count;
}

}  // namespace dray::cli
