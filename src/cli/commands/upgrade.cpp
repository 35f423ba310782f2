#include "api/upgrade.h"

#include <array>
#include <ranges>

#include "base/flag_reader.h"
#include "base/lookup.h"
#include "base/text.h"
#include "base/time.h"
#include "cli/cluster/cluster.h"
#include "cli/cluster/deadline.h"
#include "cli/cluster/node_edit.h"
#include "cli/cluster/upgrade_preview.h"
#include "cli/cluster/upgrade_status.h"
#include "cli/commands.h"
#include "cli/input/completers.h"
#include "cli/input/flag_values.h"
#include "cli/input/read_flags.h"
#include "cli/input/snapshot.h"
#include "cli/input/write_flags.h"
#include "cli/output/console.h"
#include "cli/output/format.h"
#include "cli/write_options.h"
#include "kube/read.h"
#include "kube/unreadable.h"
#include "os/clock.h"
#include "plan/taint/edit.h"

namespace dray::cli::upgrade_command {
namespace {

using api::Kind;

enum class Action : std::uint8_t { Start, Status, Pause, Resume, Abort };

struct ActionWords {
  Action action;
  std::string_view name;
  std::string_view past_tense;
};

constexpr auto actions = std::to_array<ActionWords>({{Action::Start, "start", "started"},
                                                     {Action::Status, "status", ""},
                                                     {Action::Pause, "pause", "paused"},
                                                     {Action::Resume, "resume", "resumed"},
                                                     {Action::Abort, "abort", "aborted"}});

Completions complete_action_or_name(const CompletionRequest& request) {
  if (!request.follows_argument) return completions_from(actions | std::views::transform(&ActionWords::name));
  const Snapshot snapshot = request.read({Kind::Upgrade});
  return completions_from(snapshot.fleet.upgrades() | std::views::keys);
}

Result<api::ObjectRef> parse_object_ref(std::string_view text) {
  const auto parts = split(trim(text), '/');
  if (parts.size() != 2 || contains(parts, "")) return fail(Fault::BadInput, "\"{}\" is not NAMESPACE/NAME", text);
  return api::ObjectRef{std::string(parts.front()), std::string(parts.back())};
}

Result<api::Labels> parse_exact_labels(const std::string& text) {
  api::Labels labels;
  for (const api::LabelRequirement& each : DRAY_TRY(parse_selector(text))) {
    if (each.op != api::LabelRequirement::Operator::In || each.values.size() != 1 ||
        !labels.emplace(each.key, each.values.front()).second) {
      return fail(Fault::BadInput, "an upgrade selects nodes by KEY=VALUE alone, each key once");
    }
  }
  return labels;
}

Result<> set_step_timeout(api::StepTimeouts& timeouts, std::string_view text) {
  const api::Named<std::chrono::seconds*> steps{{"waitforpods", &timeouts.wait_for_pods},
                                                {"evict", &timeouts.evict},
                                                {"pause", &timeouts.pause},
                                                {"replace", &timeouts.replace},
                                                {"validate", &timeouts.validate}};
  const auto sides = split(text, '=');
  const auto* step = find_in(steps, to_lower(sides.front()));
  if (!step || sides.size() != 2) return fail(Fault::BadInput, "\"{}\" is not STEP=DURATION, such as evict=1h", text);
  **step = std::chrono::ceil<std::chrono::seconds>(DRAY_TRY(parse_duration(sides.back())));
  if (**step < std::chrono::seconds(1)) return fail(Fault::BadInput, "use at least 1s");
  return {};
}

/// The flags that describe a new upgrade, which only `start` takes.
struct SpecFlags {
  /// All of the spec but its `drain`.
  api::UpgradeSpec spec;
  FlagHandle daemon_set_flag;
  std::string drivers;
  ConsentFlags consent_flags;
  NodeDrainFlags node_drain;

  void declare(FlagSet& flags) {
    daemon_set_flag =
        flags.value("--daemonset", "NAMESPACE/NAME", "The driver's DaemonSet, whose update strategy must be OnDelete",
                    into(spec.daemon_set, parse_object_ref));
    flags.value("-l,--selector", "LABELS", "Only the nodes with these labels, as KEY=VALUE,...",
                into(spec.node_selector, parse_exact_labels));
    flags.value("--max-parallel", "NUMBER", "Nodes at a time; 0 is any number (1)",
                into(spec.max_parallel, parse_count));
    flags.value("--max-unavailable", "NODES",
                "A number or a share of the nodes that may be cordoned or not ready (25%)",
                into(spec.max_unavailable, api::NodeCount::parse));
    flags.value("--driver", "NAME,...", "Evict and validate only for these DRA drivers", into(drivers, non_empty))
        .completed_by(complete_drivers);
    flags.value("--wait-for-pods", "LABELS", "Let the jobs with these labels finish before evicting",
                into(spec.wait_for_pods, non_empty));
    flags.value("--expect", "EXPRESSION", "A CEL selector that each device must meet afterwards",
                into(spec.expect, non_empty));
    flags.value("--operand-label", "PATTERN",
                "Node labels that pause operands (nvidia.com/gpu.deploy.*); may be repeated",
                appending_to(spec.operand_labels));
    flags.value("--plugin-label", "PATTERN",
                "Node labels that pause the DRA plugin, after the operands (nvidia.com/gpu.deploy.dra-driver)",
                appending_to(spec.plugin_labels));
    flags.value("--step-timeout", "STEP=DURATION",
                "For waitForPods (24h), evict (30m), pause (5m), replace (20m) or validate (10m); may be repeated",
                [this](const std::string& text) { return set_step_timeout(spec.timeouts, text); });
    consent_flags.declare(flags);
    flags.toggle("--override-limit", "Go ahead even if too many cards would be out of service", spec.override_limit);
    node_drain.declare(flags);
  }

  [[nodiscard]] api::UpgradeSpec whole_spec() const {
    api::UpgradeSpec whole = spec;
    whole.drain = node_drain.rules(drivers, consent_flags.consent());
    return whole;
  }
};

struct Arguments {
  Format format = Format::Table;
  FlagHandle format_flag;
  std::vector<std::string> words;
  WriteOptions write;
  FlagHandle timeout_flag;
  bool watch = false;
  FlagHandle watch_flags;
  SpecFlags new_upgrade;
  FlagHandle start_only_flags;

  void declare(FlagSet& flags) {
    format_flag = declare_format(flags, format, object_formats);
    flags.arguments("ACTION_AND_NAME", "start, status, pause, resume or abort, and the upgrade's name", words,
                    complete_action_or_name);
    timeout_flag = declare_write_options(flags, write);
    watch_flags = flags.group([&] {
      flags.toggle("-w,--watch", "For status: go on until the upgrade ends or halts", watch);
      flags.toggle("--wait", "For start and resume: wait until the upgrade ends or halts", watch);
    });
    start_only_flags = flags.group([&] { new_upgrade.declare(flags); });
  }
};

/// The positional arguments: what to do, and to which upgrade.
struct Request {
  ActionWords verb;
  /// Empty for the status of all upgrades.
  std::string name;
};

Result<Request> parse_request(const std::vector<std::string>& words) {
  const ActionWords* verb = words.empty() ? nullptr : find_by(actions, to_lower(words.front()), &ActionWords::name);
  if (!verb) {
    return fail(Fault::BadInput, "{}say what to do: {} (see: dray upgrade --help)",
                words.empty() ? "" : fmt::format("\"{}\" is not an action; ", words.front()),
                join(actions, ", ", &ActionWords::name));
  }
  const bool has_name = words.size() == 2 && !trim(words.back()).empty();
  if (!has_name && (words.size() > 1 || verb->action != Action::Status))
    return fail(Fault::BadInput, "write: dray upgrade {} NAME", words.front());
  return Request{.verb = *verb, .name = has_name ? to_lower(trim(words.back())) : ""};
}

Result<> check_flags(const Arguments& arguments, Action action) {
  if (action != Action::Start)
    DRAY_TRY(arguments.start_only_flags.refuse(
        "applies only to start; to change a running upgrade: kubectl edit driverupgrade"));
  if (action != Action::Status || arguments.watch)
    DRAY_TRY(arguments.format_flag.refuse("applies only to status, without --watch"));
  if (action == Action::Pause || action == Action::Abort)
    DRAY_TRY(arguments.watch_flags.refuse("applies only to start, status and resume"));
  if (action == Action::Start && !arguments.new_upgrade.daemon_set_flag.was_given())
    return fail(Fault::BadInput, "name the driver with --daemonset NAMESPACE/NAME");
  return {};
}

Result<> start(const Cluster& cluster, const std::string& name, const Arguments& arguments, const Deadline& deadline) {
  api::Upgrade upgrade{.meta = {.name = name}, .spec = arguments.new_upgrade.whole_spec()};
  plan::record_requester(upgrade.meta, false, cluster.user(), os::now());
  DRAY_TRY(preview_upgrade(cluster, upgrade, arguments.write.dry_run, deadline));
  const Result<> created = cluster.perform(api::Put{upgrade}, arguments.write.dry_run);
  if (failed_with(created, Fault::Conflict)) {
    return fail(Fault::Conflict, "{} exists; choose another name, or: kubectl delete driverupgrade {}",
                upgrade_title(upgrade), upgrade.meta.name);
  }
  DRAY_TRY(created);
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
  return arguments.watch ? follow_upgrade(cluster, upgrade.meta.name, deadline) : Result<>();
}

/// Records a pause, a resumption or an abort in the upgrade's spec. This may take a few tries, since the controller
/// keeps writing the status.
Result<> update_spec(const Cluster& cluster, const std::string& name, Action action, DryRun dry_run,
                     const Deadline& deadline) {
  for (;; DRAY_TRY(deadline.wait("the upgrade to be updated"))) {
    const api::Upgrade before = DRAY_TRY(read_upgrade(cluster, name));
    if (before.status.is(api::conditions::complete))
      return fail(Fault::Rejected, "{} is complete; to change the driver again, start another", upgrade_title(before));
    if (before.spec.aborted && action != Action::Abort)
      return fail(Fault::Rejected, "{} has been aborted; start another", upgrade_title(before));
    api::Upgrade after = before;
    plan::record_requester(after.meta, true, cluster.user(), os::now());
    after.spec.aborted = action == Action::Abort;
    after.spec.paused = action == Action::Pause;
    if (action == Action::Resume) ++after.spec.attempt;
    const Result<> result = cluster.perform(api::MergePatch{before, after}, dry_run);
    if (!failed_with(result, Fault::Conflict)) return result;
  }
}

bool has_unvalidated_driver(const api::NodeProgress& node) {
  return node.step == api::Step::ReplaceDriver || node.step == api::Step::Resume || node.step == api::Step::Validate;
}

Result<> pause_resume_or_abort(const Cluster& cluster, const Request& request, const Arguments& arguments,
                               const Deadline& deadline) {
  const DryRun dry_run = arguments.write.dry_run;
  const std::string& name = request.name;
  const bool aborts = request.verb.action == Action::Abort;
  const api::Upgrade before = DRAY_TRY(read_upgrade(cluster, name));
  DRAY_TRY(update_spec(cluster, name, request.verb.action, dry_run, deadline));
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
  if (aborts) DRAY_TRY(restore_nodes(cluster, name, dry_run, deadline));
  print_line(action_message(dry_run, request.verb.name, request.verb.past_tense, upgrade_title(before)));
  return arguments.watch && dry_run == DryRun::None ? follow_upgrade(cluster, name, deadline) : Result<>();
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

Result<> run(const Arguments& arguments, const GlobalFlags& global) {
  const Request request = DRAY_TRY(parse_request(arguments.words));
  const Action action = request.verb.action;
  DRAY_TRY(check_flags(arguments, action));
  const Cluster cluster = DRAY_TRY(Cluster::connect(global, action == Action::Start ? Kind::Node : Kind::Upgrade));
  // An upgrade takes hours, so the default timeout does not apply to following one.
  const bool waits_for_ever = arguments.watch && !arguments.timeout_flag.was_given();
  const Deadline deadline(waits_for_ever ? std::nullopt : arguments.write.timeout);
  if (action == Action::Start) return start(cluster, request.name, arguments, deadline);
  if (action != Action::Status) return pause_resume_or_abort(cluster, request, arguments, deadline);
  return arguments.watch ? follow_upgrades(cluster, request.name, deadline)
                         : print_upgrades(cluster, request.name, arguments.format);
}

constexpr std::string_view examples = R"(
  dray upgrade start r580 --daemonset gpu-operator/driver --dry-run
  dray upgrade start r580 --daemonset gpu-operator/driver --max-parallel 2 --wait
  dray upgrade status r580 -w
  dray upgrade abort r580)";

}  // namespace

const Command definition{.name = "upgrade",
                         .summary = "Replace a driver node by node: start, status, pause, resume or abort",
                         .examples = examples,
                         .declare = bind_arguments<Arguments, run>};

}  // namespace dray::cli::upgrade_command
