#pragma once

// An overlay is a copy of a pool's slices with a far higher generation, which the scheduler therefore uses instead.
// It has no spec.nodeName, so the node's driver and kubelet never see it. It has no owner either: Kubernetes
// would delete it with a Node that is about to be registered anew.

#include <span>
#include <vector>

#include "api/write.h"
#include "plan/context.h"
#include "plan/failures.h"

namespace dray::plan {

/// The lowest generation of an overlay. Some drivers use a clock as their generation, and Unix time in nanoseconds
/// reaches this value only in the year 2116.
inline constexpr std::int64_t first_overlay_generation = std::int64_t{1} << 62U;

/// Whether the taint needs an overlay that leaves its devices out, whatever features the cluster has. Otherwise the
/// replacement of a pod that was evicted in spite of its toleration could get the same card.
[[nodiscard]] bool must_hide(const api::DeviceTaint& taint, const fleet::Pool& pool);

/// The writes that bring a pool's overlay in line with its taints and patches, or take the next step in removing it.
/// Until a `patch_refusal` may be retried, the overlay goes without patches.
[[nodiscard]] std::vector<api::Write> plan_overlay(const Context& context, const api::PoolKey& key,
                                                   const Refusal* patch_refusal = nullptr);

/// The next step in removing an overlay. An update first offers the driver's devices again, since an update wakes the
/// pods that wait for a device and a deletion does not.
[[nodiscard]] std::vector<api::Write> plan_overlay_removal(const fleet::Pool& pool);

/// Whether the pool's overlay keeps the scheduler from all of these devices, on behalf of this taint.
[[nodiscard]] bool overlay_covers(const fleet::Pool& pool, const api::DeviceTaint& taint,
                                  std::span<const fleet::Device> devices, api::Features features);

/// The DeviceTaints and patches that a pool's overlay was written for.
[[nodiscard]] std::set<api::ObjectId> overlay_sources_of(const fleet::Pool& pool);

}  // namespace dray::plan
