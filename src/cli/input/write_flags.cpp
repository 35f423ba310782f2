#include "cli/input/write_flags.h"

#include <algorithm>

#include "base/flag_reader.h"
#include "base/text.h"
#include "base/time.h"
#include "calendar/start_time.h"
#include "cli/input/flag_values.h"
#include "cli/input/read_flags.h"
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

Result<Duration> parse_expiry(std::string_view text) {
  const Duration duration = DRAY_TRY(parse_duration(text));
  if (duration < std::chrono::seconds(1)) return fail(Fault::BadInput, "use at least 1s");
  return duration;
}

Result<> read_budget_limit(plan::EvictionRequest& request, std::string_view text) {
  request.keeps_to_budgets = equals_ignoring_case(trim(text), "never");
  request.ignore_budgets_after.reset();
  if (!request.keeps_to_budgets) request.ignore_budgets_after = DRAY_TRY(parse_duration(text));
  return {};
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
                     "How long to wait; 0 is for ever (1m; a drain, or following an upgrade or a repair, has no limit)",
                     into(options.timeout, parse_timeout));
}

FlagHandle declare_manifest_format(FlagSet& flags, WriteOptions& options) {
  return declare_format(flags, options.manifest_format, object_formats);
}

void declare_start_time(FlagSet& flags, std::optional<Time>& start_at) {
  flags.value("--start-at", "TIME", R"(Start then: 2027-01-09T22:00+01:00, "Sat 22:00 Europe/Berlin", or 2h from now)",
              into(start_at, [](std::string_view text) { return calendar::parse_start_time(text, os::now()); }));
}

void TaintFlags::declare(FlagSet& flags) {
  flags.value("--reason", "TEXT", "Why; shown to others, and in the events of evicted pods",
              into(reason, parse_reason));
  declare_start_time(flags, start_at);
  flags.toggle("--override-limit", "Go ahead even if too much of the fleet would be out of service", override_limit);
  device_only_flags = flags.group([&] {
    flags.value("--expires-in", "DURATION", "Return the devices to service this long after the start",
                into(expires_in, parse_expiry));
    flags.toggle("--follow-labels", "Store the labels of -l, so that the taint follows nodes that get or lose them",
                 follows_labels);
  });
}

plan::TaintRequest TaintFlags::request_for(api::Taint taint) const {
  plan::TaintRequest request{
      .taint = std::move(taint), .reason = reason, .start_at = start_at, .override_limit = override_limit};
  if (expires_in)
    request.expires_at = std::chrono::ceil<std::chrono::seconds>(start_at.value_or(os::now()) + *expires_in);
  return request;
}

plan::OrderRequest TaintFlags::request_for_nodes() const {
  return {.reason = reason, .start_at = start_at, .override_limit = override_limit};
}

void declare_consent(FlagSet& flags, plan::ConsentRequest& consent) {
  flags.toggle("--force", "Also evict pods that nothing will re-create, or whose Job would fail", consent.force);
  flags.toggle("--delete-emptydir-data", "Also evict pods with emptyDir volumes, whose data is lost",
               consent.delete_empty_dir_data);
  flags.toggle("--ignore-daemonsets", "Leave DaemonSets' pods in place, and do not wait for them",
               consent.ignore_daemon_sets);
  flags.toggle("--ignore-other-holders", "Finish beside pods that dray does not evict, though they may have a GPU open",
               consent.ignore_other_holders);
}

void EvictionFlags::declare(FlagSet& flags) {
  flags.value("--wait-for-jobs", "DURATION", "Give the pods that run to completion this long to finish; 0 for no time",
              into(request.wait_for_jobs, parse_duration));
  declare_consent(flags, request.consent);
  flags.toggle("--evict-tolerating", "Also evict pods whose claims tolerate the taint, as a node's drain always does",
               request.evict_tolerating);
  device_only_flags =
      flags.value("--ignore-budgets-after", "DURATION",
                  "Delete the pods that a disruption budget still holds this long from now; \"never\" takes that back",
                  [this](const std::string& text) { return read_budget_limit(request, text); });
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

api::NodeDrainRules NodeDrainFlags::rules(std::string_view drivers) const {
  api::NodeDrainRules result{.resources = resources, .runtime_classes = runtime_classes, .grace_period = grace_period};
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
