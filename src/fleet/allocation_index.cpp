#include "fleet/allocation_index.h"

#include <algorithm>
#include <tuple>

#include "base/lookup.h"

namespace dray::fleet {
namespace {

auto order_of(const ClaimAllocation& entry) {
  return std::tie(entry.allocation->device.name, entry.claim->meta.ns, entry.claim->meta.name);
}

}  // namespace

void AllocationIndex::add(const api::Claim& claim) {
  for (const api::Allocation& allocation : claim.allocations) {
    const ClaimAllocation entry{&claim, &allocation};
    std::vector<ClaimAllocation>& entries = by_pool_[allocation.device.pool];
    entries.insert(std::ranges::upper_bound(entries, order_of(entry), {}, order_of), entry);
  }
}

void AllocationIndex::remove(const api::Claim& claim) {
  for (const api::Allocation& allocation : claim.allocations) {
    std::vector<ClaimAllocation>& entries = by_pool_.at(allocation.device.pool);
    std::erase_if(entries, [&](const ClaimAllocation& entry) { return entry.allocation == &allocation; });
    if (entries.empty()) by_pool_.erase(allocation.device.pool);
  }
}

std::span<const ClaimAllocation> AllocationIndex::in(const api::PoolKey& pool) const {
  const auto* entries = find_in(by_pool_, pool);
  return entries ? *entries : std::span<const ClaimAllocation>();
}

std::span<const ClaimAllocation> AllocationIndex::on(const api::DeviceKey& device) const {
  const auto name_of = [](const ClaimAllocation& entry) -> const SharedString& {
    return entry.allocation->device.name;
  };
  return std::ranges::equal_range(in(device.pool), device.name, {}, name_of);
}

}  // namespace dray::fleet
