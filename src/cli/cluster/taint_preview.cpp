#include "cli/cluster/taint_preview.h"

#include "base/lookup.h"
#include "base/text.h"
#include "cli/output/console.h"
#include "cli/output/device_text.h"
#include "cli/output/drain_notes.h"
#include "plan/drain/timed_drains.h"
#include "plan/taint/coverage.h"

namespace dray::cli {
namespace {

using namespace std::chrono_literals;

std::string forecast_for(const Snapshot& snapshot, const plan::Holder& holder, api::Effect effect) {
  const api::Pod* pod = find_in(snapshot.fleet.pods(), api::ObjectRef{.ns = holder.ns, .name = holder.pod});
  const std::string where = fmt::format("{} on {}", holder.text(), holder.device.short_text());
  if (effect != api::Effect::NoExecute) return where + " would keep running";
  if (!pod || holder.hold != api::HoldReason::Evicting) {
    const bool stays = holder.hold == api::HoldReason::Exempt || api::needs_a_person(holder.hold);
    return fmt::format("{} would {}: {}{}", where, stays ? "stay" : "be waited for", holder.message, holder.remark());
  }
  const std::string budgets = join(snapshot.fleet.budgets_of(*pod), "", [](const api::Budget* budget) {
    return fmt::format("; PodDisruptionBudget {} allows {}", budget->meta.ref().text(), budget->disruptions_allowed);
  });
  return fmt::format("{} {} be evicted ({}{}){}{}", where,
                     snapshot.fleet.is_forbidden(api::Kind::Budget) ? "might" : "would",
                     or_none(fleet::workload_of(*pod)), budgets,
                     holder.is_plain_eviction() ? "" : ": " + holder.message, holder.remark());
}

}  // namespace

std::vector<plan::Holder> holders_of(const Snapshot& snapshot, std::span<const plan::TaintEdit> edits) {
  if (edits.empty()) return {};
  // The taints are planned as one drain, since their evictions draw on the same budgets.
  fleet::Selection selection;
  for (const plan::TaintEdit& edit : edits) {
    for (auto& [pool, devices] : fleet::select(edit.taint, snapshot.fleet)) {
      std::ranges::move(devices, std::back_inserter(selection[pool]));
    }
  }
  return plan::expected_drain(snapshot.fleet, edits.front().taint, selection, snapshot.time()).everyone();
}

void print_forecast(const Snapshot& snapshot, std::span<const plan::TaintEdit> edits) {
  const api::DeviceTaintSpec& spec = edits.front().taint.spec;
  const bool evicts = spec.taint.effect == api::Effect::NoExecute;
  const bool is_planned_drain = evicts && spec.is_planned(snapshot.time());
  const std::vector<plan::Holder> holders = holders_of(snapshot, edits);
  if (is_planned_drain) print_line(holders.empty() ? "No pod uses the devices today." : planned_drain_heading);
  for (const plan::Holder& holder : holders) {
    if (holder.hold != api::HoldReason::Arriving || evicts)
      print_line(forecast_for(snapshot, holder, spec.taint.effect));
  }
  if (is_planned_drain) warn_of_consent_at_start(holders);
}

void print_preview(const Snapshot& snapshot, std::span<const plan::TaintEdit> edits) {
  for (const plan::TaintEdit& edit : edits) {
    const auto devices = fleet::devices_in(fleet::select(edit.taint, snapshot.fleet));
    const std::string action =
        edit.write ? "would " + api::describe(*edit.write) : "already recorded as DeviceTaint/" + edit.taint.meta.name;
    const std::optional<Time> start = edit.taint.spec.start_at;
    print_line(fmt::format(
        "{}: {} on {}{} (dry run)", action, edit.taint.spec.taint.text(), name_of(devices),
        start > snapshot.time() ? ", from " + format_time_from(start.value_or(Time{}), snapshot.time()) : ""));
  }
  print_forecast(snapshot, edits);
}

void warn_if_over_limit(Snapshot snapshot, std::span<const plan::TaintEdit> edits, plan::Limit limit) {
  std::vector<api::Update> updates;
  for (const plan::TaintEdit& edit : edits) updates.emplace_back(edit.taint);
  snapshot.fleet.apply(std::move(updates));
  const Time start = std::max(snapshot.time(), edits.front().taint.spec.start_at.value_or(Time{}));
  const auto coverage = plan::Coverage::of(snapshot.fleet, limit, start);
  for (const plan::TaintEdit& edit : edits) {
    const plan::TaintCoverage& of_taint = coverage.taints().at(edit.taint.meta.name);
    if (of_taint.state != plan::TaintState::OverLimit && of_taint.held_back.empty()) continue;
    warn(fmt::format("the safety limit would block DeviceTaint/{}: {} (see --override-limit)", edit.taint.meta.name,
                     of_taint.reason));
  }
}

Error with_pods_at_risk(Error refusal, const GlobalFlags& global, const api::Taint& taint) {
  refusal.message += " Nothing was changed.";
  GlobalFlags with_short_timeout = global;
  with_short_timeout.client.timeout = std::min<Duration>(global.client.timeout, 3s);
  const auto snapshot = read_snapshot(with_short_timeout, {});
  if (!snapshot) return refusal;  // The refusal stands without the list.
  const plan::TaintEdit everything{.taint = {.spec = {.selector = {.all = true}, .taint = taint}}};
  std::vector<std::string> lines;
  for (const plan::Holder& holder : holders_of(*snapshot, {&everything, 1})) {
    if (!holder.claim.empty() || holder.device.pool.is_device_plugin())
      lines.push_back(fmt::format("{} on {}", holder.text(), holder.device.short_text()));
  }
  if (!lines.empty()) {
    refusal.message += fmt::format("\nTaken as every device, it would have put {} at risk:\n  {}",
                                   counted(lines.size(), "pod"), join_some(lines, "\n  ", 20));
  }
  return refusal;
}

}  // namespace dray::cli
