#include <algorithm>
#include <array>
#include <ranges>

#include "base/text.h"
#include "cli/cluster/repair_start.h"
#include "cli/cluster/repair_status.h"
#include "cli/cluster/repair_undo.h"
#include "cli/commands.h"
#include "cli/input/completers.h"
#include "cli/input/format_flag.h"
#include "cli/output/console.h"

namespace dray::cli::repair_command {
namespace {

Completions complete_repair_name(const CompletionRequest& request) {
  if (request.follows_argument) return {};
  const Snapshot snapshot = request.read({api::Kind::Repair});
  return completions_from(snapshot.fleet.repairs() | std::views::keys);
}

struct CommonArguments {
  std::vector<std::string> words;
  WriteOptions write;
  FlagHandle timeout_flag;
  /// Whether to go on until the repair has ended.
  bool follows = false;

  void declare_following(FlagSet& flags) {
    flags.toggle("--wait", "Print each step, and wait until the repair has ended", follows);
    flags.toggle("-w,--watch", "The same as --wait", follows);
  }

  [[nodiscard]] Result<std::string> only_word(std::string_view usage) const {
    if (words.size() != 1 || trim(words.front()).empty()) return fail(Fault::BadInput, "write: {}", usage);
    return std::string(trim(words.front()));
  }

  /// A repair may wait for hours, so the default timeout does not apply to following one.
  [[nodiscard]] Deadline deadline() const {
    return Deadline(follows && !timeout_flag.was_given() ? std::nullopt : write.timeout);
  }
};

struct StartArguments : CommonArguments {
  RepairFlags repair;

  void declare(FlagSet& flags) {
    flags.arguments("TARGET", "One card: its ID, the start of that, or POOL/DEVICE", words, complete_targets);
    repair.declare(flags);
    timeout_flag = declare_write_options(flags, write);
    declare_manifest_format(flags, write);
    declare_following(flags);
  }
};

struct StatusArguments : CommonArguments {
  Format format = Format::Table;
  FlagHandle format_flag;

  void declare(FlagSet& flags) {
    flags.arguments("NAME", "A repair's name, its card, or node/NAME", words, complete_repair_name);
    format_flag = declare_format(flags, format, object_formats);
    timeout_flag = declare_write_options(flags, write);
    declare_following(flags);
  }
};

struct AbortArguments : CommonArguments {
  void declare(FlagSet& flags) {
    flags.arguments("NAME", "A repair's name, or its card", words, complete_repair_name);
    timeout_flag = declare_write_options(flags, write);
  }
};

/// Takes any target that `start` takes, too.
Result<std::vector<api::Repair>> repairs_named(const Cluster& cluster, const std::string& text) {
  Result<std::vector<api::Repair>> repairs = find_repairs(cluster, text);
  if (!failed_with(repairs, Fault::NotFound)) return repairs;
  const Result<std::string> card = id_of_card(cluster, text);
  return card ? find_repairs(cluster, *card) : repairs;
}

Result<> start(const StartArguments& arguments, const GlobalFlags& global) {
  const std::string target = DRAY_TRY(arguments.only_word("dray repair TARGET, for one card"));
  DRAY_TRY(refuse_namespace(global));
  DRAY_TRY(arguments.write.check());
  const Cluster cluster = DRAY_TRY(Cluster::connect(global, api::Kind::Repair));
  const Deadline deadline = arguments.deadline();
  const std::string name = DRAY_TRY(start_repair(cluster, target, arguments.repair, arguments.write, deadline));
  if (arguments.write.is_dry_run()) return {};
  const api::Repair repair = DRAY_TRY(await_repair_status(cluster, name, deadline));
  if (arguments.follows) return follow_repair(cluster, name, deadline);
  print_line(progress_of(repair));
  print_line("to follow it: dray repair status -w " + name);
  return {};
}

Result<> report_status(const StatusArguments& arguments, const GlobalFlags& global) {
  const std::string name = arguments.words.empty() ? "" : DRAY_TRY(arguments.only_word("dray repair status [NAME]"));
  if (arguments.follows) DRAY_TRY(arguments.format_flag.refuse("does not apply with --watch"));
  const Cluster cluster = DRAY_TRY(Cluster::connect(global, api::Kind::Repair));
  const std::vector<api::Repair> repairs = DRAY_TRY(repairs_named(cluster, name));
  if (!arguments.follows) {
    print_repairs(cluster, repairs, arguments.format);
    return {};
  }
  const Deadline deadline = arguments.deadline();
  for (const api::Repair& repair : repairs) {
    const bool is_the_one_named = !name.empty() && &repair == &repairs.back();
    if (is_the_one_named || !repair.has_ended()) DRAY_TRY(follow_repair(cluster, repair.meta.name, deadline));
  }
  return {};
}

Result<> abort(const AbortArguments& arguments, const GlobalFlags& global) {
  const std::string name = DRAY_TRY(arguments.only_word("dray repair abort NAME"));
  const Cluster cluster = DRAY_TRY(Cluster::connect(global, api::Kind::Repair));
  std::vector<api::Repair> repairs = DRAY_TRY(repairs_named(cluster, name));
  const api::Repair latest = repairs.back();
  std::erase_if(repairs, std::mem_fn(&api::Repair::has_ended));
  if (repairs.size() > 1) {
    return fail(Fault::BadInput, "\"{}\" is ambiguous; name one of: {}", name,
                join(repairs, ", ", [](const api::Repair& repair) { return repair.meta.name; }));
  }
  return abort_repair(cluster, repairs.empty() ? latest : repairs.front(), arguments.write.dry_run,
                      arguments.deadline());
}

constexpr std::string_view start_examples = R"(
  dray repair start GPU-20f3 --dry-run
  dray repair start GPU-20f3 --action reset --wait-for-jobs 6h --wait
  dray repair start GPU-20f3 --action reboot --window "22:00-06:00 Europe/Berlin")";

const std::array actions{
    Command{.name = "start",
            .summary = "Drain one card, reset it or reboot its node, verify it and return it; the word may be left out",
            .examples = start_examples,
            .declare = bind_arguments<StartArguments, start>},
    Command{.name = "status",
            .summary = "Show the step that each repair is in, and what it waits for",
            .examples = "\n  dray repair status\n  dray repair status GPU-20f3 -w",
            .declare = bind_arguments<StatusArguments, report_status>},
    Command{.name = "abort",
            .summary = "Stop a repair and undo its changes; a bad card stays closed",
            .examples = "\n  dray repair abort GPU-20f3",
            .declare = bind_arguments<AbortArguments, abort>}};

constexpr std::string_view examples = R"(
  dray repair GPU-20f3 --wait
  dray repair start --help
  dray repair status
  dray repair abort GPU-20f3)";

}  // namespace

const Command definition{.name = "repair",
                         .summary = "Reset one card, or reboot its node, and return it to service; also: status, abort",
                         .examples = examples,
                         .actions = actions,
                         .first_action_is_default = true};

}  // namespace dray::cli::repair_command
