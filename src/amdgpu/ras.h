#pragma once

// The errors and bad pages in a card's folder ras/.

#include "amdgpu/sysfs.h"
#include "gpu/card.h"

namespace dray::amdgpu {

/// For a file BLOCK_err_count. Nothing if it has no counts, as while the driver recovers from an error.
[[nodiscard]] std::optional<gpu::EccCounts> parse_error_counts(std::string_view text);

struct BadPages {
  unsigned retired = 0;
  /// These are retired once nothing uses them.
  unsigned pending = 0;
  /// These have the flag of a failed retirement, which some kernels also give to retired pages.
  unsigned doubtful = 0;

  bool operator==(const BadPages&) const = default;
};

/// For the file gpu_vram_bad_pages. A line of any other form is not counted.
[[nodiscard]] BadPages parse_bad_pages(std::string_view text);

/// This queries the hardware.
void add_error_counts(const Path& ras, gpu::Card& card);
/// This reads only the driver's own list, and so does not wake the card.
void add_bad_pages(const Path& ras, gpu::Card& card);

}  // namespace dray::amdgpu
