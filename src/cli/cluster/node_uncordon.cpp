#include "cli/cluster/node_uncordon.h"

#include <algorithm>

#include "api/node_order.h"
#include "base/lookup.h"
#include "base/text.h"
#include "cli/cluster/await_removal.h"
#include "cli/cluster/node_cordon.h"
#include "cli/cluster/node_edit.h"
#include "cli/cluster/pod_notices.h"
#include "cli/output/console.h"
#include "kube/read.h"
#include "plan/node/edits.h"
#include "plan/node/orders.h"

namespace dray::cli {
namespace {

/// Uncordoning a node does not lift the taints of its devices, so this warns of them. It says nothing if the user may
/// not list DeviceTaints, or if their CRD is not installed.
void warn_of_remaining_taints(const Cluster& cluster, const std::string& node) {
  for (const api::Object& object :
       kube::list(cluster.client(), {.kind = api::Kind::DeviceTaint}).value_or(kube::Listed{}).objects) {
    const auto* taint = std::get_if<api::DeviceTaint>(&object);
    if (!taint || !taint->status.admitted || !find_by(taint->status.devices, node, &api::DeviceIdentity::node))
      continue;
    warn(fmt::format("devices of node/{} stay tainted by {}; to lift that, run: kubectl delete devicetaint {}", node,
                     summary_of(*taint), taint->meta.name));
  }
}

std::string plan_text(const std::string& node, const api::NodeOrder& order) {
  return fmt::format("the {} of node/{} that {} planned for {}", order.noun(), node, order.requested_by,
                     format_time(order.start_at));
}

/// Fails if the node's cordon is not for this command to lift.
Result<> check_may_uncordon(const api::Node& node) {
  if (const auto record = api::operation_record_of(node.meta); record && !record->owner.empty()) {
    if (record->repair) {
      return fail(Fault::Rejected, "DeviceRepair {1} is working on node/{0}; let it finish, or: dray repair abort {1}",
                  node.meta.name, record->owner);
    }
    return fail(Fault::Rejected, "DriverUpgrade {1} is upgrading node/{0}; let it finish, or: dray upgrade abort {1}",
                node.meta.name, record->owner);
  }
  if (!plan::has_foreign_cordon(node)) return {};
  return fail(Fault::Rejected,
              "dray did not cordon node/{0}, so it will not uncordon it; if you are sure: kubectl uncordon {0}",
              node.meta.name);
}

Result<> uncordon_node(const Cluster& cluster, const std::string& name, const NodeUncordon& command,
                       const Deadline& deadline) {
  const bool is_in_driver_pod = command.targets.is_in_driver_pod;
  const auto must_stay_cordoned = [&](const api::Node& node) {
    return is_in_driver_pod && node.unschedulable && api::cordon_owner(node) != plan::driver_pod_owner;
  };
  const auto keeps_own_cordon = [&](const api::Node& node) {
    return !command.targets.labels.empty() && plan::has_own_cordon(node);
  };
  // Nor do the labels call off a drain that was asked for by name.
  const auto keeps_order = [&](const api::Node& node) {
    return keeps_own_cordon(node) && api::current_order_of(node).value_or(api::NodeOrder{}).node_labels.empty();
  };
  const api::Node before =
      DRAY_TRY(edit_node(cluster, name, command.dry_run, deadline, [&](api::Node& node) -> Result<> {
        if (must_stay_cordoned(node) || keeps_order(node)) return {};
        const bool is_lifted = !keeps_own_cordon(node) && check_may_uncordon(node);
        // The drain is called off even where the cordon is not dray's to lift.
        node.meta.annotations.erase(std::string(api::keys::order));
        if (is_lifted) plan::uncordon(node);
        return {};
      }));
  if (must_stay_cordoned(before)) {
    print_line(fmt::format("node/{} stays cordoned, since that was not done from the driver's pod", name));
    return {};
  }
  if (const auto order = api::current_order_of(before); order && order->drain && !keeps_order(before)) {
    print_line(action_message(command.dry_run, "call off", "called off", "the drain of node/" + name));
    if (command.dry_run == DryRun::None && cluster.has_controller() != true) withdraw_notices(cluster, name);
  }
  if (keeps_own_cordon(before)) {
    print_line(fmt::format(
        "node/{0} stays cordoned, since it was cordoned by name; to lift that: dray uncordon node/{0}", name));
    return {};
  }
  DRAY_TRY(check_may_uncordon(before));
  print_line(before.unschedulable ? action_message(command.dry_run, "uncordon", "uncordoned", "node/" + name)
                                  : fmt::format("node/{} is not cordoned", name));
  if (is_in_driver_pod) return {};
  if (const auto planned = api::planned_order_of(before))
    warn(plan_text(name, *planned) + " still stands; to call it off, add --planned");
  warn_of_remaining_taints(cluster, name);
  return {};
}

Result<> call_off_plan(const Cluster& cluster, const std::string& name, const NodeUncordon& command,
                       const Deadline& deadline) {
  const api::Node before =
      DRAY_TRY(edit_node(cluster, name, command.dry_run, deadline, [](api::Node& node) -> Result<> {
        node.meta.annotations.erase(std::string(api::keys::planned_order));
        return {};
      }));
  const auto planned = api::planned_order_of(before);
  print_line(planned ? action_message(command.dry_run, "call off", "called off", plan_text(name, *planned))
                     : fmt::format("nothing is planned for node/{}", name));
  return {};
}

/// Whether the nodes have plans, and nothing of dray's that is in force.
bool have_only_plans(const Cluster& cluster, const std::vector<std::string>& names) {
  bool has_plans = false;
  for (const std::string& name : names) {
    // The edit that follows reports a failure, or waits it out.
    const Result<api::Node> node = read_node(cluster, name);
    if (!node || !api::cordon_owner(*node).empty() || api::current_order_of(*node)) return false;
    has_plans = has_plans || node->meta.annotations.contains(api::keys::planned_order);
  }
  return has_plans;
}

}  // namespace

Result<> uncordon_nodes(const Cluster& cluster, const NodeUncordon& command, const Deadline& deadline) {
  const std::vector<std::string> names = DRAY_TRY(node_names_of(cluster, command.targets));
  const bool calls_off_plans =
      command.only_plans || (!command.targets.is_in_driver_pod && have_only_plans(cluster, names));
  std::vector<std::string> refusals;
  for (const std::string& name : names) {
    const Result<> done = (calls_off_plans ? call_off_plan : uncordon_node)(cluster, name, command, deadline);
    if (failed_with(done, Fault::Rejected)) {
      refusals.push_back(done.error().message);
    } else {
      DRAY_TRY(done);
    }
  }
  return refusals.empty() ? Result<>() : fail(Fault::Rejected, "{}", join(refusals, "\n"));
}

}  // namespace dray::cli
