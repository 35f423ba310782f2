#pragma once

// XIDs and SXids, the error codes of NVIDIA's drivers for GPUs and for NVSwitches.

#include <string_view>

#include "gpu/fault.h"

namespace dray::gpu {

using Xid = unsigned;

inline constexpr Xid fallen_off_bus_xid = 79;

/// An XID that the catalogue does not have is Suspect. `details` is what follows the number in the kernel's line, which
/// decides for the errors of NVLink 5 and for a change of the recovery action.
[[nodiscard]] FaultEvent classify_xid(Xid xid, std::string_view details = "");
/// What an XID means, in a few words.
[[nodiscard]] std::string_view xid_meaning(Xid xid);
/// Fatal if the error takes the whole fabric down. Any other that harms a card also gives that card an XID.
[[nodiscard]] FaultEvent classify_sxid(unsigned sxid);

}  // namespace dray::gpu
