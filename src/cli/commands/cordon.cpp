#include "cli/cluster/add_taint.h"
#include "cli/cluster/cluster.h"
#include "cli/cluster/deadline.h"
#include "cli/cluster/node_cordon.h"
#include "cli/commands.h"
#include "cli/input/node_targets.h"
#include "cli/input/read_flags.h"
#include "cli/input/write_flags.h"
#include "cli/write_options.h"
#include "plan/taint/edit.h"

namespace dray::cli::cordon_command {
namespace {

struct Arguments {
  QueryFlags targets;
  TaintFlags taint;
  WriteOptions write;
  FlagHandle output_flag;

  void declare(FlagSet& flags) {
    targets.declare(flags);
    taint.declare(flags);
    declare_write_options(flags, write);
    output_flag = declare_manifest_format(flags, write);
  }
};

Result<> run_on_devices(const Arguments& arguments, const GlobalFlags& global) {
  plan::TaintRequest request =
      arguments.taint.request_for({.key = std::string(api::keys::cordoned), .effect = api::Effect::NoSchedule});
  // A cordon of a card that is being drained must not call the drain off.
  request.only_escalate = true;
  return add_taint(global, {.purpose = TaintPurpose::Cordon,
                            .query = arguments.targets.query,
                            .request = std::move(request),
                            .write = arguments.write,
                            .follows_labels = arguments.taint.follows_labels});
}

Result<> run_on_nodes(const Arguments& arguments, const GlobalFlags& global, const NodeTargets& nodes) {
  DRAY_TRY(arguments.taint.device_only_flags.refuse(applies_to_devices_only));
  DRAY_TRY(arguments.targets.driver_flag.refuse(applies_to_devices_only));
  DRAY_TRY(arguments.output_flag.refuse(nodes_have_no_manifest));
  const Cluster cluster = DRAY_TRY(Cluster::connect(global));
  const NodeCommand command =
      DRAY_TRY(prepare_node_command(cluster, nodes, arguments.taint.request_for_nodes(), arguments.write.dry_run));
  const Deadline deadline(arguments.write.timeout);
  return command.request.start_at ? plan_for_later(cluster, command, deadline)
                                  : cordon_nodes(cluster, command, deadline);
}

Result<> run(const Arguments& arguments, const GlobalFlags& global) {
  const NodeTargets nodes = DRAY_TRY(node_targets_of(arguments.targets));
  return nodes.empty() ? run_on_devices(arguments, global) : run_on_nodes(arguments, global, nodes);
}

constexpr std::string_view examples = R"(
  dray cordon GPU-20f3 --reason "Xid 79"
  dray cordon n1/gpu-3 --reason "burn-in" --expires-in 2h
  dray cordon node -l rack=r1 --start-at "Sat 06:00 Europe/Berlin")";

}  // namespace

const Command definition{.name = "cordon",
                         .summary = "Keep new pods off a device and its partitions, or off a node",
                         .examples = examples,
                         .declare = bind_arguments<Arguments, run>};

}  // namespace dray::cli::cordon_command
