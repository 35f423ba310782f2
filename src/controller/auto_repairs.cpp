#include "controller/auto_repairs.h"

#include <algorithm>

#include "base/lookup.h"

namespace dray::controller {
namespace {

/// A fault may wait for room in the limit, for another repair, or for the end of a halt.
constexpr Duration fault_recheck_interval = std::chrono::seconds(3);

constexpr telemetry::Gauge halted_gauge{"dray_auto_repair_halted",
                                        "1 while no automatic repair starts, since the last ones have failed."};

}  // namespace

Actions AutoRepairController::reconcile(const std::string& node, Time now) {
  const api::HealthReport* report = find_in(state().fleet.health_reports(), node);
  const auto has_fault = [](const api::CardHealth& card) { return card.fault.has_value(); };
  if (!report || std::ranges::none_of(report->status.cards, has_fault)) return {};
  return {
      .writes = plan::plan_auto_repairs(state().fleet, *report, settings_, state().coverage.unavailable_cards(), now),
      .requeue_at = now + fault_recheck_interval};
}

void AutoRepairController::measure() const {
  runtime().metrics.set(halted_gauge, {},
                        plan::why_repairs_are_halted(state().fleet, runtime().clock()).empty() ? 0 : 1);
}

}  // namespace dray::controller
