#pragma once

// An overlay is a copy of a pool's slices with a far higher generation, which the scheduler therefore uses instead.
// It has no spec.nodeName, so the node's driver and kubelet never see it.

#include <span>
#include <vector>

#include "plan/situation.h"
#include "plan/write.h"

namespace dray::plan {

inline constexpr std::int64_t first_overlay_generation = std::int64_t{1} << 40U;

/// The writes that bring a pool's overlay in line with its taints and patches, or take the next step in removing it.
[[nodiscard]] std::vector<Write> plan_overlay(const Situation& situation, const api::PoolKey& key);

/// The next step in removing an overlay. It is first made equal to the driver's slices, since an update wakes the
/// pods that wait for a device and a deletion does not.
[[nodiscard]] std::vector<Write> plan_overlay_removal(const fleet::Fleet& fleet, const fleet::Pool& pool);

/// Whether the pool's overlay keeps the scheduler from all of these devices, on behalf of this taint.
[[nodiscard]] bool overlay_covers(const fleet::Pool& pool, const api::DeviceTaint& taint,
                                  std::span<const fleet::Device> devices, Features features);

/// The DeviceTaints and patches that a pool's overlay was written for.
[[nodiscard]] std::set<api::ObjectId> purposes_of_overlay(const fleet::Pool& pool);

}  // namespace dray::plan
