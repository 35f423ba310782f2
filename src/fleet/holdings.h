#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "api/dra.h"

namespace dray::fleet {

/// One claim's hold on one device.
struct Holding {
  const api::Claim* claim;
  const api::Allocation* allocation;
};

/// Finds allocations by device. A claim must stay where it is from `add` to `remove`.
class Holdings {
 public:
  void add(const api::Claim& claim);
  void remove(const api::Claim& claim);

  /// By device, and then by claim.
  [[nodiscard]] std::span<const Holding> in(const api::PoolKey& pool) const;
  [[nodiscard]] std::span<const Holding> on(const api::DeviceKey& device) const;

 private:
  struct Hash {
    std::size_t operator()(const api::PoolKey& key) const { return std::hash<std::string>()(key.name); }
  };

  std::unordered_map<api::PoolKey, std::vector<Holding>, Hash> by_pool_;
};

}  // namespace dray::fleet
