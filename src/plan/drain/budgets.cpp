#include "plan/drain/budgets.h"

#include "base/lookup.h"
#include "base/text.h"

namespace dray::plan {
namespace {

bool costs_a_disruption(const api::Pod& pod, const api::Budget& budget) {
  if (contains(budget.disrupted_pods, pod.meta.name)) return false;
  const bool workload_is_healthy = budget.desired_healthy > 0 && budget.current_healthy >= budget.desired_healthy;
  return pod.ready || !(budget.always_allows_unhealthy || workload_is_healthy);
}

std::string name_of(const api::Budget* budget) { return budget->meta.ref().text(); }

}  // namespace

std::string BudgetTracker::spend(std::span<const api::Pod* const> pods) {
  std::map<api::ObjectRef, std::pair<const api::Budget*, std::int64_t>> costs;
  for (const api::Pod* pod : pods) {
    if (pod->phase != api::Phase::Running) continue;
    const auto budgets = fleet_.budgets_of(*pod);
    if (budgets.size() > 1) {
      return fmt::format("Kubernetes evicts no pod that several PodDisruptionBudgets select ({}); remove all but one",
                         join(budgets, ", ", name_of));
    }
    if (budgets.empty() || !costs_a_disruption(*pod, *budgets.front())) continue;
    ++costs.try_emplace(budgets.front()->meta.ref(), budgets.front(), 0).first->second.second;
  }
  for (const auto& [ref, cost] : costs) {
    const auto [budget, disruptions] = cost;
    const std::int64_t left = std::max<std::int64_t>(budget->disruptions_allowed - spent_[budget], 0);
    if (disruptions <= left) continue;
    return fmt::format(
        "PodDisruptionBudget {} allows {}{}", ref.text(), counted(static_cast<std::size_t>(left), "disruption"),
        disruptions > 1 ? fmt::format(", and {} pods that share a claim must leave together", disruptions) : "");
  }
  for (const auto& [ref, cost] : costs) spent_[cost.first] += cost.second;
  return "";
}

}  // namespace dray::plan
