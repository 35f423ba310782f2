#include "fleet/holdings.h"

#include <algorithm>
#include <tuple>

#include "base/lookup.h"

namespace dray::fleet {
namespace {

auto order_of(const Holding& holding) {
  return std::tie(holding.allocation->device.name, holding.claim->meta.ns, holding.claim->meta.name);
}

}  // namespace

void Holdings::add(const api::Claim& claim) {
  for (const api::Allocation& allocation : claim.allocations) {
    const Holding holding{&claim, &allocation};
    std::vector<Holding>& holdings = by_pool_[allocation.device.pool];
    holdings.insert(std::ranges::upper_bound(holdings, order_of(holding), {}, order_of), holding);
  }
}

void Holdings::remove(const api::Claim& claim) {
  for (const api::Allocation& allocation : claim.allocations) {
    std::vector<Holding>& holdings = by_pool_.at(allocation.device.pool);
    std::erase_if(holdings, [&](const Holding& holding) { return holding.allocation == &allocation; });
    if (holdings.empty()) by_pool_.erase(allocation.device.pool);
  }
}

std::span<const Holding> Holdings::in(const api::PoolKey& pool) const {
  const auto* holdings = find_in(by_pool_, pool);
  return holdings ? *holdings : std::span<const Holding>();
}

std::span<const Holding> Holdings::on(const api::DeviceKey& device) const {
  const auto name_of = [](const Holding& holding) -> const std::string& { return holding.allocation->device.name; };
  return std::ranges::equal_range(in(device.pool), device.name, {}, name_of);
}

}  // namespace dray::fleet
