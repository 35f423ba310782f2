#pragma once

// XIDs, the error codes of NVIDIA's driver.

#include <string_view>

#include "gpu/fault.h"

namespace dray::gpu {

using Xid = unsigned;

/// An XID that the catalogue does not have is Suspect.
[[nodiscard]] FaultEvent classify_xid(Xid xid);
/// What an XID means, in a few words.
[[nodiscard]] std::string_view xid_meaning(Xid xid);

}  // namespace dray::gpu
