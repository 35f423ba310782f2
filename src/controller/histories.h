#pragma once

#include <set>
#include <string>

#include "controller/runtime/keyed_controller.h"
#include "plan/history/sources.h"

namespace dray::controller {

/// Keeps a CardHistory for each card that has had a fault, a cordon, a drain or a repair.
class HistoryController final : public KeyedController<std::string> {
 public:
  explicit HistoryController(const Runtime& runtime);

  void enqueue(const Changes& changes) override;

 private:
  [[nodiscard]] Actions reconcile(const std::string& name, Time now) override;

  [[nodiscard]] std::set<api::Kind> unusable_kinds() const;
  /// When this history may have a routine write. It keeps its turn until it is erased from `turns_`.
  [[nodiscard]] Time reserve_turn(const std::string& name, Time now);

  plan::HistorySources sources_;
  std::set<api::Kind> last_unusable_kinds_;
  api::Named<Time> turns_;
  Time last_turn_;
};

}  // namespace dray::controller
