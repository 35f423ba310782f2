#pragma once

#include <map>
#include <set>
#include <string>

#include "fleet/fleet.h"
#include "plan/stale_keys.h"

namespace dray::plan {

inline constexpr std::size_t default_max_overlays = 100;

/// Which patches apply to which pools, and which of those pools must wait for an overlay.
class PatchCoverage {
 public:
  explicit PatchCoverage(std::size_t max_overlays) : max_overlays_(max_overlays) {}

  void refresh(const fleet::Fleet& fleet, const fleet::Changes& changes, StaleKeys& stale);

  [[nodiscard]] std::set<api::PoolKey> pools_of(const std::string& patch) const;
  [[nodiscard]] std::set<std::string> patches_on(const api::PoolKey& pool) const;
  /// Whether there are too many overlays for this pool to get one for patches alone. A pool that has one keeps it.
  [[nodiscard]] bool is_deferred(const api::PoolKey& pool) const {
    return waiting_.contains(pool) && !admitted_.contains(pool);
  }
  [[nodiscard]] std::size_t max_overlays() const { return max_overlays_; }

 private:
  void update(const api::PoolKey& key, const fleet::Pool* pool, StaleKeys& stale);

  std::size_t max_overlays_;
  api::Named<std::set<api::PoolKey>> pools_by_patch_;
  std::map<api::PoolKey, std::set<std::string>> patches_by_pool_;
  std::set<api::PoolKey> overlaid_;
  /// `waiting_` has the pools that need an overlay for their patches and have none. `admitted_` has the first of them,
  /// as many as `max_overlays_` leaves room for.
  std::set<api::PoolKey> waiting_;
  std::set<api::PoolKey> admitted_;
};

}  // namespace dray::plan
