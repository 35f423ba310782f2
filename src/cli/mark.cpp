#include <algorithm>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/preview.h"
#include "cli/progress.h"
#include "cli/selection.h"

namespace dray::cli {
namespace {

using Markings = std::vector<plan::Marking>;

constexpr int most_attempts = 5;

Markings plan_all(const Survey& survey, const fleet::Resolution& target, const plan::Wish& wish) {
  Markings markings;
  for (const api::DeviceSelector& selector : target.selectors) {
    markings.push_back(plan::plan_marking(survey.fleet, selector, wish, kube::now()));
  }
  return markings;
}

/// As with kubectl, a drain that would meet a pod it may not evict cordons, evicts nothing, and fails.
Result<> check_evictable(const Survey& survey, const Markings& markings) {
  std::vector<std::string> lines;
  for (const api::Occupant& occupant : occupants_of(survey, markings)) {
    if (api::needs_consent(occupant.hold)) lines.push_back(line_for(occupant));
  }
  if (lines.empty()) return {};
  return fail(Fault::Rejected, "cannot drain:\n  {}", join_some(std::move(lines), "\n  ", 20));
}

Result<> perform_all(const Cluster& cluster, const Markings& markings, DryRun dry_run) {
  for (const plan::Marking& marking : markings) {
    if (marking.write) DRAY_TRY(cluster.perform(*marking.write, dry_run));
  }
  return {};
}

/// A conflict usually means only that the controller has just updated a status.
Result<Markings> record(const Cluster& cluster, Survey& survey, const fleet::Resolution& target,
                        const plan::Wish& wish) {
  for (int attempt = 1;; ++attempt) {
    Markings markings = plan_all(survey, target, wish);
    const Result<> written = perform_all(cluster, markings, DryRun::None);
    if (written) return markings;
    if (!failed_with(written, Fault::Conflict) || attempt == most_attempts) return std::unexpected(written.error());
    DRAY_TRY(cluster.refresh(survey, api::Kind::DeviceTaint));
  }
}

bool is_in_force(const Survey& survey, const api::DeviceTaint& taint) {
  return std::ranges::all_of(fleet::devices_in(fleet::select(taint, survey.fleet)), [&](const auto& device) {
    return std::ranges::all_of(survey.view_of(device).taints, [&](const fleet::AppliedTaint& applied) {
      return applied.in_force || applied.source.ref.name != taint.meta.name;
    });
  });
}

/// Nothing makes a controller answer a repeated command, so the status may be from one that is long gone.
Result<> check_unchanged(const Cluster& cluster, const Survey& before, const Markings& markings) {
  for (const plan::Marking& marking : markings) {
    if (marking.write || is_in_force(before, marking.taint)) continue;
    const Survey now = DRAY_TRY(cluster.survey(inventory_kinds));
    if (is_in_force(now, marking.taint)) continue;
    return fail(Fault::Unavailable,
                "DeviceTaint/{} is recorded but NOT in force: its rule or overlay is gone; start a controller with: "
                "dray controller",
                marking.taint.meta.name);
  }
  return {};
}

void report_enforced(const Survey& survey, const api::DeviceTaint& taint, bool changed, const Options& options) {
  std::string what = "cordoned";
  if (options.command == Command::Taint) what = "tainted " + taint.spec.taint.text();
  if (options.command == Command::Cordon && taint.spec.taint.effect == api::Effect::NoExecute)
    what = "cordoned and being drained";
  const auto devices = fleet::devices_in(fleet::select(taint, survey.fleet));
  say(fmt::format("{} {}{} by DeviceTaint/{}{}", name_of(devices), changed ? "" : "already ", what, taint.meta.name,
                  taint.spec.expires_at ? " until " + format_time(*taint.spec.expires_at) : ""));
  if (options.wish.expires_at && options.wish.expires_at != taint.spec.expires_at) {
    warn("--expires-in cannot shorten a taint that is already there; remove that first");
  }
}

void report_occupants(const Survey& survey, const Markings& markings, api::Effect effect) {
  if (effect == api::Effect::None) return;
  for (const api::Occupant& occupant : occupants_of(survey, markings)) {
    say(effect == api::Effect::NoExecute ? line_for(occupant) : occupant.text() + " keeps running");
  }
}

}  // namespace

Result<> mark(const Options& options) {
  if (auto valid = fleet::check(options.query); !valid)
    return std::unexpected(with_pods_at_risk(valid.error(), options));
  const Deadline deadline(options.timeout);
  const Cluster cluster = DRAY_TRY(Cluster::connect(options));
  DRAY_TRY(cluster.client().version_of(api::Kind::DeviceTaint));
  Survey known = DRAY_TRY(cluster.survey());
  const fleet::Resolution target = DRAY_TRY(resolve_for_writing(known, options.query));
  DRAY_TRY(within("nothing was changed", check_evaluated(target.errors)));
  const fleet::Query& query = options.query;
  if (target.devices.empty() && (query.targets.empty() || !query.device_class.empty() || !query.expressions.empty())) {
    return fail(Fault::NotFound, "no device passes the filters (see: dray get)");
  }
  warn_if_partial(known.provenance);

  plan::Wish wish = options.wish;
  wish.user = cluster.user();
  const Markings wanted = plan_all(known, target, wish);
  const Result<> evictable = options.command == Command::Drain ? check_evictable(known, wanted) : Result<>{};
  if (options.dry_run != DryRun::None) {
    DRAY_TRY(perform_all(cluster, wanted, options.dry_run));
    print_preview(std::move(known), wanted);
    return evictable;
  }

  if (!evictable) wish.taint.effect = api::Effect::NoSchedule;
  const Markings markings = DRAY_TRY(record(cluster, known, target, wish));
  std::vector<std::string> names;
  for (const plan::Marking& marking : markings) names.push_back(marking.taint.meta.name);
  const auto taints = DRAY_TRY(await_enforced<api::DeviceTaint>(cluster, names, deadline));
  DRAY_TRY(check_unchanged(cluster, known, markings));
  for (std::size_t index = 0; index < taints.size(); ++index) {
    report_enforced(known, taints[index], markings[index].write.has_value(), options);
  }
  DRAY_TRY(evictable);

  if (options.command != Command::Drain) {
    report_occupants(known, markings, taints.front().spec.taint.effect);
    return {};
  }
  const std::size_t exempt = DRAY_TRY(await_drained(cluster, names, occupants_of(known, markings), deadline));
  say(fmt::format("{} drained{}", name_of(target.devices),
                  exempt > 0 ? ", except for " + counted(exempt, "pod") + " that may stay" : ""));
  return {};
}

}  // namespace dray::cli
