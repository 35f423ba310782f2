#pragma once

#include <map>

#include "controller/overlay_churn.h"
#include "controller/runtime/keyed_controller.h"

namespace dray::controller {

/// Keeps each pool's overlay in line with the taints and patches on that pool.
class OverlayController final : public KeyedController<api::PoolKey> {
 public:
  explicit OverlayController(const Runtime& runtime) : KeyedController(runtime) {}

  void enqueue(const Changes& changes) override;
  void measure() const override;

  /// The pools whose patched overlay the server has refused. `on_error_change` also reports changes to these.
  [[nodiscard]] const plan::RefusedPatches& refused_patches() const { return refused_patches_; }

 private:
  [[nodiscard]] Actions reconcile(const api::PoolKey& pool, Time now) override;
  void on_rejected(const api::PoolKey& pool, const Error& error);

  OverlayChurn churn_;
  plan::RefusedPatches refused_patches_;
};

}  // namespace dray::controller
