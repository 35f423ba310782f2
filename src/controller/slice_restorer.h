#pragma once

#include <string>

#include "controller/runtime/keyed_controller.h"
#include "plan/recovery/restore.h"

namespace dray::controller {

/// Puts back the slices that a starting kubelet has deleted. Its keys are nodes.
class SliceRestorer final : public KeyedController<std::string> {
 public:
  SliceRestorer(const Runtime& runtime, plan::WatchdogSettings settings);

  void enqueue(const Changes& changes) override;

 private:
  void on_suspend() override;
  [[nodiscard]] Actions reconcile(const std::string& name, Time now) override;

  void log_new_obstacles(const std::string& node, plan::RestoreObstacles obstacles);

  plan::WatchdogSettings settings_;
  api::Named<plan::SliceMemory> memories_;
  api::Named<plan::RestoreObstacles> logged_obstacles_;
};

}  // namespace dray::controller
