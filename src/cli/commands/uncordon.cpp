#include "cli/cluster/cluster.h"
#include "cli/cluster/deadline.h"
#include "cli/cluster/node_uncordon.h"
#include "cli/cluster/remove_taint.h"
#include "cli/commands.h"
#include "cli/input/node_targets.h"
#include "cli/input/read_flags.h"
#include "cli/input/write_flags.h"
#include "cli/write_options.h"
#include "os/environment.h"

namespace dray::cli::uncordon_command {
namespace {

struct Arguments {
  QueryFlags targets;
  WriteOptions write;
  bool only_plans = false;

  void declare(FlagSet& flags) {
    targets.declare(flags);
    declare_write_options(flags, write);
    flags.toggle("--planned", "Call off only what was planned with --start-at, and leave what is in force", only_plans);
  }
};

Result<> run(const Arguments& arguments, const GlobalFlags& global) {
  const NodeTargets nodes = DRAY_TRY(node_targets_or_own_node(arguments.targets, os::Environment::of_process()));
  if (nodes.empty()) {
    return remove_taint(global, {.query = arguments.targets.query,
                                 .removal = {.key = std::string(api::keys::cordoned)},
                                 .write = arguments.write,
                                 .is_uncordon = true,
                                 .only_plans = arguments.only_plans});
  }
  DRAY_TRY(arguments.targets.driver_flag.refuse(applies_to_devices_only));
  const Cluster cluster = DRAY_TRY(Cluster::connect(global));
  return uncordon_nodes(cluster, {nodes, arguments.only_plans, arguments.write.dry_run},
                        Deadline(arguments.write.timeout));
}

constexpr std::string_view examples = R"(
  dray uncordon GPU-20f3
  dray uncordon node/n1
  dray uncordon node -l rack=r1 --planned)";

}  // namespace

const Command definition{.name = "uncordon",
                         .summary = "Undo a cordon or a drain",
                         .examples = examples,
                         .declare = bind_arguments<Arguments, run>};

}  // namespace dray::cli::uncordon_command
