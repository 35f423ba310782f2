#include "base/lookup.h"
#include "cli/cluster/await_removal.h"
#include "cli/cluster/cluster.h"
#include "cli/cluster/deadline.h"
#include "cli/cluster/node_edit.h"
#include "cli/cluster/remove_taint.h"
#include "cli/commands.h"
#include "cli/input/node_targets.h"
#include "cli/input/read_flags.h"
#include "cli/input/write_flags.h"
#include "cli/output/console.h"
#include "cli/write_options.h"
#include "kube/read.h"
#include "os/environment.h"
#include "plan/node/edits.h"

namespace dray::cli::uncordon_command {
namespace {

struct Arguments {
  QueryFlags targets;
  WriteOptions write;

  void declare(FlagSet& flags) {
    targets.declare(flags);
    declare_write_options(flags, write);
  }
};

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

Result<> uncordon_node(const Cluster& cluster, const std::string& name, bool is_in_driver_pod, DryRun dry_run,
                       const Deadline& deadline) {
  const auto must_stay_cordoned = [&](const api::Node& node) {
    return is_in_driver_pod && node.unschedulable && api::cordon_owner(node) != driver_pod_owner;
  };
  const api::Node before = DRAY_TRY(edit_node(cluster, name, dry_run, deadline, [&](api::Node& node) -> Result<> {
    if (must_stay_cordoned(node)) return {};
    if (const auto record = api::operation_record_of(node.meta); record && !record->upgrade.empty()) {
      return fail(Fault::Rejected, "DriverUpgrade {1} is upgrading node/{0}; let it finish, or: dray upgrade abort {1}",
                  name, record->upgrade);
    }
    if (node.unschedulable && api::cordon_owner(node).empty()) {
      return fail(Fault::Rejected,
                  "dray did not cordon node/{0}, so it will not uncordon it; if you are sure: kubectl uncordon {0}",
                  name);
    }
    plan::uncordon(node);
    return {};
  }));
  if (!before.unschedulable || must_stay_cordoned(before)) {
    print_line(fmt::format(
        "node/{} {}", name,
        before.unschedulable ? "stays cordoned, since that was not done from the driver's pod" : "is not cordoned"));
  } else {
    print_line(action_message(dry_run, "uncordon", "uncordoned", "node/" + name));
  }
  if (!is_in_driver_pod) warn_of_remaining_taints(cluster, name);
  return {};
}

Result<> run(const Arguments& arguments, const GlobalFlags& global) {
  const NodeTargets nodes = DRAY_TRY(node_targets_or_own_node(arguments.targets, os::Environment::of_process()));
  if (nodes.names.empty()) {
    return remove_taint(global, {.query = arguments.targets.query,
                                 .removal = {.key = std::string(api::keys::cordoned)},
                                 .write = arguments.write,
                                 .is_uncordon = true});
  }
  DRAY_TRY(arguments.targets.driver_flag.refuse(applies_to_devices_only));
  const Cluster cluster = DRAY_TRY(Cluster::connect(global));
  const Deadline deadline(arguments.write.timeout);
  for (const std::string& name : nodes.names)
    DRAY_TRY(uncordon_node(cluster, name, nodes.is_in_driver_pod, arguments.write.dry_run, deadline));
  return {};
}

constexpr std::string_view examples = R"(
  dray uncordon GPU-20f3
  dray uncordon node/n1)";

}  // namespace

const Command definition{.name = "uncordon",
                         .summary = "Undo a cordon or a drain",
                         .examples = examples,
                         .declare = bind_arguments<Arguments, run>};

}  // namespace dray::cli::uncordon_command
