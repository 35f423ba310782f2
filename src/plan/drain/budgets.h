#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>

#include "fleet/fleet.h"

namespace dray::plan {

/// Predicts the Eviction API's answers, so that dray can name the budget in the way and need not poll the server. The
/// server may still refuse.
class BudgetTracker {
 public:
  explicit BudgetTracker(const fleet::Fleet& fleet) : fleet_(fleet) {}

  /// Takes disruptions from the budgets of all these pods and returns an empty text, or takes none and says why not.
  [[nodiscard]] std::string spend(std::span<const api::Pod* const> pods);

 private:
  const fleet::Fleet& fleet_;
  std::map<const api::Budget*, std::int64_t> spent_;
};

}  // namespace dray::plan
