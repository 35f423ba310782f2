#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "api/dra.h"

namespace dray::fleet {

/// The allocation of one device to one claim.
struct ClaimAllocation {
  const api::Claim* claim;
  const api::Allocation* allocation;
};

/// Finds allocations by device. A claim must stay where it is from `add` to `remove`.
class AllocationIndex {
 public:
  void add(const api::Claim& claim);
  void remove(const api::Claim& claim);

  /// The allocations in a pool, sorted by device and then by claim.
  [[nodiscard]] std::span<const ClaimAllocation> in(const api::PoolKey& pool) const;
  [[nodiscard]] std::span<const ClaimAllocation> on(const api::DeviceKey& device) const;

 private:
  struct Hash {
    std::size_t operator()(const api::PoolKey& key) const { return std::hash<std::string>()(key.name); }
  };

  std::unordered_map<api::PoolKey, std::vector<ClaimAllocation>, Hash> by_pool_;
};

}  // namespace dray::fleet
