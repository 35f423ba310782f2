#pragma once

// The ordinary reasons why devices are not published, which a check must not take for a mistake.

#include <string>

#include "fleet/fleet.h"

namespace dray::explain {

/// Whether the pool lists the card, in any form.
[[nodiscard]] bool is_published(const fleet::Pool& pool, const api::DeviceIdentity& card);

/// Why devices that the selector would pick may be unpublished for a while, such as "pool gpu.nvidia.com/n1 is
/// missing"; empty if nothing suggests so.
[[nodiscard]] std::string why_devices_may_be_absent(const fleet::Fleet& fleet, const api::DeviceSelector& selector);

/// Whether the cluster has nodes and a DeviceClass for GPUs, but neither a GPU nor any sign that a node should have
/// one.
[[nodiscard]] bool looks_scaled_to_zero(const fleet::Fleet& fleet);

}  // namespace dray::explain
