#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <tuple>

#include "api/core.h"

namespace dray::fleet {

/// Finds the PodDisruptionBudgets that may select a pod, without a pass over all those of its namespace.
class BudgetIndex {
 public:
  void add(const api::Budget& budget);
  void remove(const api::Budget& budget);

  /// The names of all the budgets that select the pod, and perhaps of others in its namespace.
  [[nodiscard]] std::set<std::string_view> near(const api::Pod& pod) const;

 private:
  /// A namespace, and a label's key and value. The last two are empty for a budget that needs no particular label.
  using Label = std::tuple<std::string, std::string, std::string>;
  using LabelView = std::tuple<std::string_view, std::string_view, std::string_view>;

  [[nodiscard]] std::size_t count_under(const std::string& ns, const api::LabelRequirement& requirement) const;

  std::map<Label, std::set<std::string>, std::less<>> names_by_label_;
};

}  // namespace dray::fleet
