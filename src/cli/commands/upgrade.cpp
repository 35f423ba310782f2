#include "api/upgrade.h"

#include <array>
#include <ranges>

#include "base/text.h"
#include "cli/cluster/cluster.h"
#include "cli/cluster/deadline.h"
#include "cli/cluster/node_edit.h"
#include "cli/cluster/upgrade_preview.h"
#include "cli/cluster/upgrade_status.h"
#include "cli/commands.h"
#include "cli/input/completers.h"
#include "cli/input/read_flags.h"
#include "cli/input/snapshot.h"
#include "cli/input/upgrade_flags.h"
#include "cli/input/write_flags.h"
#include "cli/output/console.h"
#include "cli/output/format.h"
#include "cli/output/manifest.h"
#include "cli/write_options.h"
#include "kube/read.h"
#include "kube/unreadable.h"
#include "os/clock.h"
#include "plan/schedule.h"
#include "plan/taint/edit.h"

namespace dray::cli::upgrade_command {
namespace {

using api::Kind;

Completions complete_upgrade_name(const CompletionRequest& request) {
  if (request.follows_argument) return {};
  const Snapshot snapshot = request.read({Kind::Upgrade});
  return completions_from(snapshot.fleet.upgrades() | std::views::keys);
}

/// What every action takes.
struct CommonArguments {
  std::vector<std::string> words;
  WriteOptions write;
  FlagHandle timeout_flag;
  /// Whether to go on until the upgrade ends or halts.
  bool follows = false;

  void declare_common(FlagSet& flags) {
    flags.arguments("NAME", "The upgrade's name", words, complete_upgrade_name);
    timeout_flag = declare_write_options(flags, write);
  }

  void declare_following(FlagSet& flags) {
    flags.toggle("--wait", "Wait until the upgrade ends or halts", follows);
    flags.toggle("-w,--watch", "The same as --wait", follows);
  }

  [[nodiscard]] Result<std::string> name_for(std::string_view action) const {
    if (words.size() != 1 || trim(words.front()).empty())
      return fail(Fault::BadInput, "write: dray upgrade {} NAME", action);
    return to_lower(trim(words.front()));
  }

  /// An upgrade takes hours, so the default timeout does not apply to following one.
  [[nodiscard]] Deadline deadline() const {
    return Deadline(follows && !timeout_flag.was_given() ? std::nullopt : write.timeout);
  }
};

struct StartArguments : CommonArguments {
  UpgradeFlags upgrade;

  void declare(FlagSet& flags) {
    upgrade.declare(flags);
    declare_common(flags);
    declare_manifest_format(flags, write);
    declare_following(flags);
  }
};

struct StatusArguments : CommonArguments {
  Format format = Format::Table;
  FlagHandle format_flag;

  void declare(FlagSet& flags) {
    format_flag = declare_format(flags, format, object_formats);
    declare_common(flags);
    declare_following(flags);
  }
};

struct StopArguments : CommonArguments {
  void declare(FlagSet& flags) { declare_common(flags); }
};

struct ResumeArguments : CommonArguments {
  void declare(FlagSet& flags) {
    declare_common(flags);
    declare_following(flags);
  }
};

Result<> start(const StartArguments& arguments, const GlobalFlags& global) {
  const std::string name = DRAY_TRY(arguments.name_for("start"));
  DRAY_TRY(arguments.write.check());
  if (!arguments.upgrade.daemon_set_flag.was_given())
    return fail(Fault::BadInput, "name the driver with --daemonset NAMESPACE/NAME");
  const Cluster cluster = DRAY_TRY(Cluster::connect(global));
  const Deadline deadline = arguments.deadline();
  api::Upgrade upgrade{.meta = {.name = name}, .spec = arguments.upgrade.whole_spec()};
  plan::record_requester(upgrade.meta, false, cluster.user(), os::now());
  DRAY_TRY(preview_upgrade(cluster, upgrade, arguments.write, deadline));
  const Result<> created = cluster.perform(api::Put{upgrade}, arguments.write.dry_run);
  if (failed_with(created, Fault::Conflict)) {
    return fail(Fault::Conflict, "{} exists; choose another name, or: kubectl delete driverupgrade {}",
                upgrade_title(upgrade), upgrade.meta.name);
  }
  DRAY_TRY(created);
  if (arguments.write.prints_manifest()) print_manifests({upgrade}, arguments.write.manifest_format);
  if (arguments.write.is_dry_run()) return {};

  const api::UpgradeStatus status = DRAY_TRY(await_upgrade_status(cluster, upgrade.meta.name, deadline)).status;
  const api::Condition* complete = status.condition(api::conditions::complete);
  if (complete && (complete->reason == "Invalid" || complete->reason == "NoNodes")) {
    return fail(Fault::Rejected,
                "{} cannot start: {}\nIt stays recorded; to withdraw it: kubectl delete driverupgrade {}",
                upgrade_title(upgrade), complete->message, upgrade.meta.name);
  }
  print_line(fmt::format("started {}: {} to upgrade, {} up to date", upgrade_title(upgrade),
                         counted(status.matched - status.up_to_date, "node"), status.up_to_date));
  const plan::Schedule schedule = DRAY_TRY(plan::Schedule::of(upgrade.spec.start_at, upgrade.spec.window));
  if (!schedule.is_open(os::now())) print_line("it starts on no node until " + schedule.next_open_text(os::now()));
  return arguments.follows ? follow_upgrade(cluster, upgrade.meta.name, deadline) : Result<>();
}

/// A change to an upgrade that has been started.
struct Change {
  std::string_view verb;
  std::string_view past_tense;
  bool pauses = false;
  bool aborts = false;
};

/// Records a pause, a resumption or an abort in the upgrade's spec. This may take a few tries, since the controller
/// keeps writing the status.
Result<> update_spec(const Cluster& cluster, const std::string& name, const Change& change, DryRun dry_run,
                     const Deadline& deadline) {
  for (;; DRAY_TRY(deadline.wait("the upgrade to be updated"))) {
    const api::Upgrade before = DRAY_TRY(read_upgrade(cluster, name));
    if (before.status.is(api::conditions::complete))
      return fail(Fault::Rejected, "{} is complete; to change the driver again, start another", upgrade_title(before));
    if (before.spec.aborted && !change.aborts)
      return fail(Fault::Rejected, "{} has been aborted; start another", upgrade_title(before));
    api::Upgrade after = before;
    plan::record_requester(after.meta, true, cluster.user(), os::now());
    after.spec.aborted = change.aborts;
    after.spec.paused = change.pauses;
    if (!change.aborts && !change.pauses) ++after.spec.attempt;
    const Result<> result = cluster.perform(api::MergePatch{before, after}, dry_run);
    if (!failed_with(result, Fault::Conflict)) return result;
  }
}

bool has_unvalidated_driver(const api::NodeProgress& node) {
  return node.step == api::Step::ReplaceDriver || node.step == api::Step::Resume || node.step == api::Step::Validate;
}

Result<> change_upgrade(const Change& change, const CommonArguments& arguments, const GlobalFlags& global) {
  const std::string name = DRAY_TRY(arguments.name_for(change.verb));
  const Cluster cluster = DRAY_TRY(Cluster::connect(global, Kind::Upgrade));
  const Deadline deadline = arguments.deadline();
  const DryRun dry_run = arguments.write.dry_run;
  const bool aborts = change.aborts;
  const api::Upgrade before = DRAY_TRY(read_upgrade(cluster, name));
  DRAY_TRY(update_spec(cluster, name, change, dry_run, deadline));
  for (const api::NodeProgress& node : before.status.nodes) {
    if (aborts && has_unvalidated_driver(node)) {
      warn(
          fmt::format("node/{0} returns to service with a driver that has not been validated; to keep it closed: dray "
                      "cordon node/{0}",
                      node.node));
    }
  }
  // Wait for the controller before restoring nodes: until it has seen an abort, it could cordon one more.
  if (dry_run == DryRun::None && !(aborts && cluster.lacks_controller())) {
    const auto answered = await_upgrade_status(cluster, name, deadline);
    if (!aborts) DRAY_TRY(answered);
  }
  if (aborts) DRAY_TRY(restore_nodes(cluster, api::ObjectId{Kind::Upgrade, {.name = name}}, dry_run, deadline));
  print_line(action_message(dry_run, change.verb, change.past_tense, upgrade_title(before)));
  return arguments.follows && dry_run == DryRun::None ? follow_upgrade(cluster, name, deadline) : Result<>();
}

Result<> pause(const StopArguments& arguments, const GlobalFlags& global) {
  return change_upgrade({.verb = "pause", .past_tense = "paused", .pauses = true}, arguments, global);
}

Result<> resume(const ResumeArguments& arguments, const GlobalFlags& global) {
  return change_upgrade({.verb = "resume", .past_tense = "resumed"}, arguments, global);
}

Result<> abort(const StopArguments& arguments, const GlobalFlags& global) {
  return change_upgrade({.verb = "abort", .past_tense = "aborted", .aborts = true}, arguments, global);
}

/// Follows the named upgrade or, with an empty name, each upgrade that has not been aborted, one after the other.
Result<> follow_upgrades(const Cluster& cluster, const std::string& name, const Deadline& deadline) {
  if (!name.empty()) return follow_upgrade(cluster, name, deadline);
  for (const api::Object& object : DRAY_TRY(kube::list(cluster.client(), {.kind = Kind::Upgrade})).objects) {
    const api::Upgrade each = DRAY_TRY(kube::readable<api::Upgrade>(object));
    if (!each.spec.aborted) DRAY_TRY(follow_upgrade(cluster, each.meta.name, deadline));
  }
  return {};
}

Result<> report_status(const StatusArguments& arguments, const GlobalFlags& global) {
  const std::string name = arguments.words.empty() ? "" : DRAY_TRY(arguments.name_for("status"));
  if (arguments.follows) DRAY_TRY(arguments.format_flag.refuse("does not apply with --watch"));
  const Cluster cluster = DRAY_TRY(Cluster::connect(global, Kind::Upgrade));
  return arguments.follows ? follow_upgrades(cluster, name, arguments.deadline())
                           : print_upgrades(cluster, name, arguments.format);
}

constexpr std::string_view start_examples = R"(
  dray upgrade start r580 --daemonset gpu-operator/driver --dry-run
  dray upgrade start r580 --daemonset gpu-operator/driver --max-parallel 2 --wait
  dray upgrade start r580 --daemonset gpu-operator/driver --window "Mon-Fri 22:00-06:00 Europe/Berlin"
  dray upgrade start r580 --daemonset gpu-operator/driver --dry-run -o yaml)";

const std::array actions{
    Command{.name = "start",
            .summary = "Bring each node's driver to its DaemonSet's present template, after draining the node's GPUs",
            .examples = start_examples,
            .declare = bind_arguments<StartArguments, start>},
    Command{.name = "status",
            .summary = "Show how far one upgrade or all have come, and what each node waits for",
            .examples = "\n  dray upgrade status\n  dray upgrade status r580 -w",
            .declare = bind_arguments<StatusArguments, report_status>},
    Command{.name = "pause",
            .summary = "Start on no further node and evict nobody; nodes that are already empty are finished",
            .examples = "\n  dray upgrade pause r580",
            .declare = bind_arguments<StopArguments, pause>},
    Command{.name = "resume",
            .summary = "Go on after a pause, and try the nodes that have failed again",
            .examples = "\n  dray upgrade resume r580 --wait",
            .declare = bind_arguments<ResumeArguments, resume>},
    Command{.name = "abort",
            .summary = "Stop for good and undo the cordons and labels; drivers stay as they are",
            .examples = "\n  dray upgrade abort r580",
            .declare = bind_arguments<StopArguments, abort>}};

constexpr std::string_view examples = R"(
  dray upgrade start r580 --daemonset gpu-operator/driver --dry-run
  dray upgrade status r580 -w
  dray upgrade abort r580)";

}  // namespace

const Command definition{.name = "upgrade",
                         .summary = "Replace a driver node by node: start, status, pause, resume or abort",
                         .examples = examples,
                         .actions = actions};

}  // namespace dray::cli::upgrade_command
