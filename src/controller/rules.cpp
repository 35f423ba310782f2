#include "controller/rules.h"

#include <algorithm>

#include "plan/taint/rules.h"

namespace dray::controller {
namespace {

constexpr telemetry::Gauge rules_gauge{"dray_rules", "DeviceTaintRules that dray made."};

}  // namespace

void RuleController::enqueue(const Changes& changes) { queue().add(changes.stale.taints); }

Actions RuleController::reconcile(const std::string& taint, Time now) {
  return {.writes = plan::plan_rules(state().at(now), taint)};
}

void RuleController::measure() const {
  const auto is_own = [](const auto& entry) { return !entry.second.made_for().empty(); };
  runtime().metrics.set(rules_gauge, {}, static_cast<double>(std::ranges::count_if(state().fleet.rules(), is_own)));
}

}  // namespace dray::controller
