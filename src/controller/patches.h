#pragma once

#include <string>

#include "controller/overlays.h"
#include "plan/patch/status.h"

namespace dray::controller {

/// Reports on each ResourceSlicePatch in its status. The OverlayController puts patches in force.
class PatchController final : public KeyedController<std::string> {
 public:
  PatchController(const Runtime& runtime, OverlayController& overlays);

  void enqueue(const Changes& changes) override;
  void measure() const override;

 private:
  [[nodiscard]] Actions reconcile(const std::string& name, Time now) override;

  plan::PatchFailures failures_;
};

}  // namespace dray::controller
