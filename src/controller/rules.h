#pragma once

#include <string>

#include "controller/runtime/keyed_controller.h"

namespace dray::controller {

/// Keeps the DeviceTaintRules of each DeviceTaint in line with it, and removes those of a taint that is gone.
class RuleController final : public KeyedController<std::string> {
 public:
  explicit RuleController(const Runtime& runtime) : KeyedController(runtime) {}

  void enqueue(const Changes& changes) override;
  void measure() const override;

 private:
  [[nodiscard]] Actions reconcile(const std::string& taint, Time now) override;
};

}  // namespace dray::controller
