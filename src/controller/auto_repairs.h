#pragma once

#include <string>

#include "controller/runtime/keyed_controller.h"
#include "plan/repair/auto_repair.h"

namespace dray::controller {

/// Starts DeviceRepairs for the faults in each node's HealthReport.
class AutoRepairController final : public KeyedController<std::string> {
 public:
  AutoRepairController(const Runtime& runtime, plan::AutoRepairSettings settings)
      : KeyedController(runtime), settings_(std::move(settings)) {}

  void enqueue(const Changes& changes) override { queue().add(changes.objects.health_reports); }
  void measure() const override;

 private:
  [[nodiscard]] Actions reconcile(const std::string& node, Time now) override;

  plan::AutoRepairSettings settings_;
};

}  // namespace dray::controller
