#pragma once

#include <set>
#include <string>
#include <utility>

#include "controller/runtime/keyed_controller.h"
#include "plan/recovery/watchdog.h"

namespace dray::controller {

/// Keeps each node's NodeInventory, and restarts the plugin of a pool that has been lost.
class WatchdogController final : public KeyedController<std::string> {
 public:
  WatchdogController(const Runtime& runtime, plan::WatchdogSettings settings, bool is_enabled);

  void enqueue(const Changes& changes) override;
  void measure() const override;

 private:
  [[nodiscard]] Actions reconcile(const std::string& node, Time now) override;

  plan::WatchdogSettings settings_;
  /// While it is off, the controller only exports what the inventories say.
  bool is_enabled_;
  /// When and on which node each recent restart was: those on record, and those that are being written.
  std::set<std::pair<Time, std::string>> restarts_;
};

}  // namespace dray::controller
