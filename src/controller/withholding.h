#pragma once

#include <string>

#include "controller/runtime/keyed_controller.h"

namespace dray::controller {

/// Has each node's agent withhold the tainted cards behind a device plugin, and closes the node while that takes hold.
class WithholdingController final : public KeyedController<std::string> {
 public:
  explicit WithholdingController(const Runtime& runtime) : KeyedController(runtime) {}

  void enqueue(const Changes& changes) override;

 private:
  [[nodiscard]] Actions reconcile(const std::string& node, Time now) override;
};

}  // namespace dray::controller
