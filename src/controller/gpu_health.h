#pragma once

#include <string>

#include "controller/runtime/keyed_controller.h"

namespace dray::controller {

/// Sets each Node's condition GPUUnhealthy from its HealthReport, for the tools that act on conditions.
class GpuHealthController final : public KeyedController<std::string> {
 public:
  explicit GpuHealthController(const Runtime& runtime);

  void enqueue(const Changes& changes) override;

 private:
  [[nodiscard]] Actions reconcile(const std::string& name, Time now) override;

  bool were_reports_forbidden_ = false;
};

}  // namespace dray::controller
