#include "cli/cluster/node_cordon.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "cli/cluster/await_enforced.h"
#include "cli/cluster/node_edit.h"
#include "cli/output/console.h"
#include "kube/read.h"
#include "kube/unreadable.h"
#include "os/clock.h"
#include "plan/node/edits.h"
#include "plan/node/orders.h"
#include "plan/taint/coverage.h"

namespace dray::cli {
namespace {

/// A plan is refused only if it breaks the limit by itself, since what is out of service today may be back by then.
Result<> check_limit(const Cluster& cluster, const NodeCommand& command) {
  constexpr auto kinds = with_kinds(fleet_kinds, api::Kind::Upgrade);
  const Snapshot snapshot = DRAY_TRY(cluster.read(kinds));
  warn_if_partial(snapshot.provenance);
  const Time now = snapshot.time();
  std::vector<std::string> nodes = command.nodes;
  std::erase_if(nodes, [&](const std::string& name) {
    const api::Node* node = find_in(snapshot.fleet.nodes(), name);
    return !node || !plan::order_for(*node, command.request, now).is_limited();
  });
  const api::NodeOrder order{.node_labels = command.request.node_labels};
  const plan::Limit limit = cluster.limit();
  plan::UnavailableCards today = plan::Coverage::of(snapshot.fleet, limit, now).unavailable_cards();
  std::string violation = plan::admit_nodes(today, snapshot.fleet, nodes, order);
  if (command.request.start_at && !violation.empty()) {
    plan::UnavailableCards none(limit);
    const std::string by_itself = plan::admit_nodes(none, snapshot.fleet, nodes, order);
    if (by_itself.empty()) warn("as things are now, the safety limit would hold it back: " + violation);
    violation = by_itself;
  }
  if (violation.empty()) return {};
  return fail(Fault::Rejected,
              "nothing was changed: the labels select {} ({}), so that {}\nTo go ahead, add: --override-limit",
              counted(command.nodes.size(), "node"), join_some(command.nodes, ", ", 5), violation);
}

/// For a plan this reads every node, so that a misspelt name does not leave half of it behind.
Result<> check_against_plans(const Cluster& cluster, const NodeCommand& command) {
  if (!command.request.start_at && command.request.node_labels.empty()) return {};
  for (const std::string& name : command.nodes) {
    const api::Node node = DRAY_TRY(read_node(cluster, name));
    DRAY_TRY(within("nothing was changed", plan::check_against_plan(node, command.request, os::now())));
  }
  return {};
}

void apply_cordon(api::Node& node, plan::OrderRequest request) {
  const bool is_for_drain = request.drain.has_value();
  // The controller must not evict before the command has found that it has the consent for that.
  request.drain.reset();
  if (!request.node_labels.empty()) {
    plan::start_order(node, plan::order_for(node, request, os::now()));
  } else if (!node.unschedulable || request.user != plan::driver_pod_owner) {
    plan::cordon(node, request.user, request.reason);
    // A drain without a reason only amends the drain of the node's rack.
    if (!is_for_drain || !request.reason.empty()) plan::note_own_cordon(node);
  }
  if (is_for_drain) node.meta.annotations[api::keys::draining] = "true";
}

}  // namespace

Result<std::vector<std::string>> node_names_of(const Cluster& cluster, const NodeTargets& targets) {
  if (targets.labels.empty()) return targets.names;
  std::vector<std::string> names;
  for (const api::Object& object : DRAY_TRY(kube::list(cluster.client(), {.kind = api::Kind::Node})).objects) {
    if (api::matches(targets.labels, api::meta_of(object).labels))
      names.push_back(DRAY_TRY(kube::readable<api::Node>(object)).meta.name);
  }
  if (names.empty()) {
    return fail(Fault::NotFound, "no node has the labels {} (see: kubectl get nodes --show-labels)",
                api::text_of(targets.labels));
  }
  std::ranges::sort(names, natural_less);
  return names;
}

Result<NodeCommand> prepare_node_command(const Cluster& cluster, const NodeTargets& targets, plan::OrderRequest request,
                                         DryRun dry_run) {
  NodeCommand command{.request = std::move(request), .dry_run = dry_run};
  command.nodes = DRAY_TRY(node_names_of(cluster, targets));
  command.request.user = targets.is_in_driver_pod ? plan::driver_pod_owner : cluster.user();
  command.request.node_labels = targets.labels;
  DRAY_TRY(check_against_plans(cluster, command));
  if (!targets.labels.empty() && !command.request.override_limit) DRAY_TRY(check_limit(cluster, command));
  return command;
}

Result<> cordon_nodes(const Cluster& cluster, const NodeCommand& command, const Deadline& deadline) {
  const auto cordon = [&](api::Node& node) -> Result<> {
    apply_cordon(node, command.request);
    return {};
  };
  for (const std::string& name : command.nodes) {
    const api::Node before = DRAY_TRY(edit_node(cluster, name, command.dry_run, deadline, cordon));
    if (!before.unschedulable) {
      print_line(action_message(command.dry_run, "cordon", "cordoned", "node/" + name));
    } else {
      print_line(fmt::format("node/{} is already cordoned{}", name,
                             plan::has_foreign_cordon(before) ? ", not by dray, which will not undo that" : ""));
    }
  }
  return {};
}

Result<> plan_for_later(const Cluster& cluster, const NodeCommand& command, const Deadline& deadline) {
  api::NodeOrder order;
  const auto record = [&](api::Node& node) -> Result<> {
    order = plan::order_for(node, command.request, os::now());
    api::set_order(node.meta, api::keys::planned_order, order);
    return {};
  };
  for (const std::string& name : command.nodes) {
    DRAY_TRY(edit_node(cluster, name, command.dry_run, deadline, record));
    print_line(action_message(
        command.dry_run, "plan", "planned",
        fmt::format("the {} of node/{} for {}", order.noun(), name, format_time_from(order.start_at, os::now()))));
  }
  if (cluster.lacks_controller())
    warn(
        fmt::format("no controller holds the lease, and only a controller starts a plan; {}", how_to_start_controller));
  return {};
}

}  // namespace dray::cli
