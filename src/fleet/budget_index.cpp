#include "fleet/budget_index.h"

#include <algorithm>
#include <ranges>

#include "base/lookup.h"

namespace dray::fleet {
namespace {

bool needs_a_value(const api::LabelRequirement& requirement) {
  return requirement.op == api::LabelRequirement::Operator::In;
}

}  // namespace

void BudgetIndex::add(const api::Budget& budget) {
  if (!budget.selector) return;
  const std::string& ns = budget.meta.ns;
  auto needed = *budget.selector | std::views::filter(needs_a_value);
  if (needed.empty()) {
    names_by_label_[{ns, "", ""}].insert(budget.meta.name);
    return;
  }
  // Any one of the labels would do, but the budgets of one chart share all of theirs except the release's name.
  const auto rarest = std::ranges::min_element(needed, {}, [&](const auto& each) { return count_under(ns, each); });
  for (const std::string& value : rarest->values) names_by_label_[{ns, rarest->key, value}].insert(budget.meta.name);
}

void BudgetIndex::remove(const api::Budget& budget) {
  if (!budget.selector) return;
  const api::Meta& meta = budget.meta;
  update_set_index(names_by_label_, {meta.ns, "", ""}, meta.name, false);
  for (const api::LabelRequirement& requirement : *budget.selector) {
    for (const std::string& value : requirement.values)
      update_set_index(names_by_label_, {meta.ns, requirement.key, value}, meta.name, false);
  }
}

std::set<std::string_view> BudgetIndex::near(const api::Pod& pod) const {
  std::set<std::string_view> names;
  const auto add_those_under = [&](std::string_view key, std::string_view value) {
    if (const auto* found = find_in(names_by_label_, LabelView(pod.meta.ns, key, value)))
      names.insert(found->begin(), found->end());
  };
  add_those_under("", "");
  for (const auto& [key, value] : pod.meta.labels) add_those_under(key, value);
  return names;
}

std::size_t BudgetIndex::count_under(const std::string& ns, const api::LabelRequirement& requirement) const {
  std::size_t count = 0;
  for (const std::string& value : requirement.values) {
    if (const auto* names = find_in(names_by_label_, LabelView(ns, requirement.key, value))) count += names->size();
  }
  return count;
}

}  // namespace dray::fleet
