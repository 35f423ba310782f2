#pragma once

#include <map>
#include <optional>
#include <span>

#include "api/write.h"

namespace dray::controller {

/// Notices that something keeps deleting a pool's overlay, and slows down the fight over it.
class OverlayChurn {
 public:
  /// When these writes may start, if not yet.
  [[nodiscard]] std::optional<Time> postponed_until(const api::PoolKey& pool, std::span<const api::Write> writes,
                                                    Time now) const;

  /// Call it for writes that have succeeded.
  void record(const api::PoolKey& pool, std::span<const api::Write> writes, Time now);

 private:
  struct History {
    /// Since dray last removed a slice itself.
    unsigned creations = 0;
    Time latest;
  };

  std::map<api::PoolKey, History> histories_;
};

}  // namespace dray::controller
