#include "controller/overlays.h"

#include <algorithm>

#include "base/lookup.h"
#include "plan/overlay/overlay.h"

namespace dray::controller {
namespace {

constexpr Duration refused_patch_retry = std::chrono::seconds(30);
constexpr telemetry::Gauge overlays_gauge{"dray_overlays", "Pools that have an overlay."};

}  // namespace

void OverlayController::enqueue(const Changes& changes) {
  queue().add(changes.stale.pools);
  // A patch that has been edited or removed may be the one that the server refused.
  const auto is_edited = [&](const std::string& name) {
    const api::Patch* patch = find_in(state().fleet.patches(), name);
    return !patch || !patch->status.describes_current_spec(patch->meta);
  };
  if (std::ranges::none_of(changes.objects.patches, is_edited)) return;
  for (const auto& [pool, refusal] : refused_patches_) {
    queue().add(pool);
    notify_error_change(pool);
  }
  refused_patches_.clear();
}

Actions OverlayController::reconcile(const api::PoolKey& pool, Time now) {
  const plan::Refusal* refusal = find_in(refused_patches_, pool);
  const bool leaves_out_patches = refusal && refusal->retry_at > now;
  Actions actions{.writes = plan::plan_overlay(state().at(now), pool, refusal)};
  if (leaves_out_patches) {
    actions.requeue_at = refusal->retry_at;
  } else if (refusal && actions.writes.empty()) {
    refused_patches_.erase(pool);
    notify_error_change(pool);
  }
  if (const auto until = churn_.postponed_until(pool, actions.writes, now)) {
    keep_earliest(actions.requeue_at, until);
    actions.error = fmt::format("something keeps deleting the overlay of pool {}; backing off", pool.text());
  }
  actions.on_success = [this, pool, writes = actions.writes] { churn_.record(pool, writes, runtime().clock()); };
  actions.on_failure = [this, pool](const Error& error) {
    if (error.fault == Fault::Rejected) on_rejected(pool, error);
  };
  return actions;
}

/// Either the server's features have changed, or it does not accept a patched value.
void OverlayController::on_rejected(const api::PoolKey& pool, const Error& error) {
  runtime().recheck_features();
  if (state().coverage.patches().patches_on(pool).empty()) return;
  refused_patches_[pool] = {.message = error.message, .retry_at = runtime().clock() + refused_patch_retry};
  notify_error_change(pool);
}

void OverlayController::measure() const {
  const auto has_overlay = [](const auto& entry) { return !entry.second.overlay.empty(); };
  runtime().metrics.set(overlays_gauge, {},
                        static_cast<double>(std::ranges::count_if(state().fleet.pools(), has_overlay)));
}

}  // namespace dray::controller
