#include "controller/patches.h"

#include <algorithm>

#include "base/lookup.h"
#include "plan/conditions.h"
#include "plan/events.h"

namespace dray::controller {
namespace {

constexpr telemetry::Gauge patches_gauge{"dray_patches", "ResourceSlicePatches, by whether they are in force."};

}  // namespace

PatchController::PatchController(const Runtime& runtime, OverlayController& overlays)
    : KeyedController(runtime), failures_{.overlays = overlays.errors(), .refused = overlays.refused_patches()} {
  overlays.on_error_change(
      [this](const api::PoolKey& pool) { queue().add(state().coverage.patches().patches_on(pool)); });
}

void PatchController::enqueue(const Changes& changes) { queue().add(changes.stale.patches); }

Actions PatchController::reconcile(const std::string& name, Time now) {
  const api::Patch* patch = find_in(state().fleet.patches(), name);
  if (!patch) return {};
  const api::PatchStatus status = plan::plan_patch(state().at(now), *patch, failures_);
  if (status == patch->status) return {};
  return {.writes = {api::SetStatus{patch->meta, status}},
          .can_wait = plan::same_conditions(status, patch->status),
          .events = plan::events_for(*patch, status, now)};
}

void PatchController::measure() const {
  const auto& patches = state().fleet.patches();
  const auto in_force = std::ranges::count_if(
      patches, [](const auto& entry) { return entry.second.status.is(api::conditions::enforced); });
  runtime().metrics.set(patches_gauge, {{"enforced", "true"}}, static_cast<double>(in_force));
  runtime().metrics.set(patches_gauge, {{"enforced", "false"}}, static_cast<double>(std::ssize(patches) - in_force));
}

}  // namespace dray::controller
