#include "plan/patch/coverage.h"

#include <algorithm>

#include "base/lookup.h"
#include "fleet/patching.h"

namespace dray::plan {

void PatchCoverage::refresh(const fleet::Fleet& fleet, const fleet::Changes& changes, StaleKeys& stale) {
  stale.patches.insert(changes.patches.begin(), changes.patches.end());
  for (const api::PoolKey& key : changes.pools) update(key, find_in(fleet.pools(), key), stale);
  if (changes.pools.empty()) return;

  const std::size_t room = std::min(max_overlays_ - std::min(overlaid_.size(), max_overlays_), waiting_.size());
  std::set<api::PoolKey> admitted(waiting_.begin(), std::next(waiting_.begin(), static_cast<std::ptrdiff_t>(room)));
  std::vector<api::PoolKey> changed;
  std::ranges::set_symmetric_difference(admitted, admitted_, std::back_inserter(changed));
  admitted_ = std::move(admitted);
  for (const api::PoolKey& key : changed) {
    stale.pools.insert(key);
    stale.patches.merge(patches_on(key));
  }
}

void PatchCoverage::update(const api::PoolKey& key, const fleet::Pool* pool, StaleKeys& stale) {
  for (const std::string& patch : patches_on(key)) {
    stale.patches.insert(patch);
    update_set_index(pools_by_patch_, patch, key, false);
  }
  patches_by_pool_.erase(key);
  overlaid_.erase(key);
  waiting_.erase(key);
  if (!pool) return;

  if (!pool->overlay.empty()) overlaid_.insert(key);
  if (pool->overlay.empty() && pool->complete && !pool->node.empty() && pool->is_patched()) waiting_.insert(key);
  for (const fleet::Device& device : pool->devices) {
    if (!device.patching) continue;
    for (const std::string& patch : device.patching->involved()) {
      stale.patches.insert(patch);
      pools_by_patch_[patch].insert(key);
      patches_by_pool_[key].insert(patch);
    }
  }
}

std::set<api::PoolKey> PatchCoverage::pools_of(const std::string& patch) const {
  const auto* pools = find_in(pools_by_patch_, patch);
  return pools ? *pools : std::set<api::PoolKey>{};
}

std::set<std::string> PatchCoverage::patches_on(const api::PoolKey& pool) const {
  const auto* patches = find_in(patches_by_pool_, pool);
  return patches ? *patches : std::set<std::string>{};
}

}  // namespace dray::plan
