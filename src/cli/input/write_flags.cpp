#include "cli/input/write_flags.h"

#include <algorithm>

#include "base/flag_reader.h"
#include "base/text.h"
#include "base/time.h"
#include "cli/input/flag_values.h"
#include "os/clock.h"

namespace dray::cli {
namespace {

Result<DryRun> parse_dry_run(std::string_view text) {
  // "true" and "{}" are what CLI11 passes for a flag without a value.
  if (text.empty() || text == "true" || text == "{}") return DryRun::Client;
  const std::string mode = to_lower(text);
  if (mode == "none") return DryRun::None;
  if (mode == "client") return DryRun::Client;
  if (mode == "server") return DryRun::Server;
  return fail(Fault::BadInput, "unknown mode \"{}\"; use client, server or none", text);
}

Result<Time> parse_expiry(std::string_view text) {
  const Duration duration = DRAY_TRY(parse_duration(text));
  if (duration < std::chrono::seconds(1)) return fail(Fault::BadInput, "use at least 1s");
  return std::chrono::ceil<std::chrono::seconds>(os::now() + duration);
}

Result<std::optional<std::chrono::seconds>> parse_grace_period(std::string_view text) {
  const auto seconds = parse_integer(text);
  if (!seconds || *seconds > longest_duration.count())
    return fail(Fault::BadInput, "\"{}\" is not a number of seconds", text);
  if (*seconds < 0) return std::nullopt;
  // To the server, 0 is a forced deletion, which frees the device while the pod may still run.
  return std::chrono::seconds(std::max<std::int64_t>(*seconds, 1));
}

}  // namespace

FlagHandle declare_write_options(FlagSet& flags, WriteOptions& options) {
  flags.optional_value("--dry-run", "Say what would happen, and write nothing; =server has the server check it too",
                       into(options.dry_run, parse_dry_run));
  return flags.value("--timeout", "DURATION",
                     "How long to wait; 0 is for ever (1m; a drain, or following an upgrade, has no limit)",
                     into(options.timeout, parse_timeout));
}

void TaintFlags::declare(FlagSet& flags) {
  flags.value("--reason", "TEXT", "Why; shown to others, and in the events of evicted pods",
              into(reason, parse_reason));
  device_only_flags = flags.group([&] {
    flags.value("--expires-in", "DURATION", "Return the devices to service after this long",
                into(expires_at, parse_expiry));
    flags.toggle("--override-limit", "Go ahead even if too much of the fleet would be out of service", override_limit);
  });
}

plan::TaintRequest TaintFlags::request_for(api::Taint taint) const {
  return {.taint = std::move(taint), .reason = reason, .expires_at = expires_at, .override_limit = override_limit};
}

void ConsentFlags::declare(FlagSet& flags) {
  flags.toggle("--force", "Also evict pods that nothing will re-create, or whose Job would fail", force);
  flags.toggle("--delete-emptydir-data", "Also evict pods with emptyDir volumes, whose data is lost",
               delete_empty_dir_data);
  flags.toggle("--ignore-daemonsets", "Leave DaemonSets' pods in place, and do not wait for them", ignore_daemon_sets);
  flags.toggle("--ignore-other-holders", "Finish beside pods that dray does not evict, though they may have a GPU open",
               ignore_other_holders);
}

api::Consent ConsentFlags::consent() const {
  return {.force = force.value_or(false),
          .delete_empty_dir_data = delete_empty_dir_data.value_or(false),
          .ignore_daemon_sets = ignore_daemon_sets.value_or(false),
          .ignore_other_holders = ignore_other_holders.value_or(false)};
}

void EvictionFlags::declare(FlagSet& flags) {
  consent_flags.declare(flags);
  ignore_budgets_flag = flags.value("--ignore-budgets-after", "DURATION",
                                    "Delete the pods that a disruption budget still holds this long from now",
                                    into(ignore_budgets_after, parse_duration));
}

api::EvictionPolicy EvictionFlags::policy() const {
  return {.consent = consent_flags.consent(), .ignore_budgets_after = ignore_budgets_after};
}

void NodeDrainFlags::declare(FlagSet& flags) {
  flags.value("--grace-period", "SECONDS", "On a node: how long each pod gets to stop; -1 for its own time",
              into(grace_period, parse_grace_period));
  flags.value("--device-resource", "PATTERN",
              "On a node: the requests that make a device pod, instead of the known GPUs; may be repeated",
              appending_to(resources));
  flags.value("--runtime-class", "PATTERN",
              "On a node: the runtime classes that give access to GPUs (nvidia*); may be repeated",
              appending_to(runtime_classes));
}

api::NodeDrainRules NodeDrainFlags::rules(std::string_view drivers, const api::Consent& consent) const {
  api::NodeDrainRules result{
      .resources = resources, .runtime_classes = runtime_classes, .consent = consent, .grace_period = grace_period};
  for (const std::string_view driver : split(drivers, ',')) {
    if (!trim(driver).empty()) result.drivers.emplace_back(trim(driver));
  }
  return result;
}

Result<> refuse_namespace(const GlobalFlags& global) {
  if (!global.ns) return {};
  return fail(Fault::BadInput, "--namespace does not apply: a taint affects the pods of every namespace");
}

}  // namespace dray::cli
