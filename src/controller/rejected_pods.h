#pragma once

#include "controller/runtime/keyed_controller.h"

namespace dray::controller {

/// Deletes the pods that kubelet has rejected, where an owner replaces them.
class RejectedPodController final : public KeyedController<api::ObjectRef> {
 public:
  explicit RejectedPodController(const Runtime& runtime);

  void enqueue(const Changes& changes) override;

 private:
  [[nodiscard]] Actions reconcile(const api::ObjectRef& ref, Time now) override;
};

}  // namespace dray::controller
