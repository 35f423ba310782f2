#pragma once

// What the slice watchdog remembers. deploy/crds/nodeinventories.yaml describes each field.

#include "api/dra.h"

namespace dray::api {

enum class PoolState : std::uint8_t {
  Present,
  /// It is amiss, but no longer than a kubelet restart explains.
  Gap,
  NodeNotReady,
  Upgrading,
  // The losses:
  Missing,
  Incomplete,
  Empty,
};
inline constexpr std::array<std::string_view, 7> pool_state_names{"Present", "Gap",        "NodeNotReady", "Upgrading",
                                                                  "Missing", "Incomplete", "Empty"};
[[nodiscard]] inline std::string_view name_of(PoolState state) {
  return pool_state_names.at(std::to_underlying(state));
}
[[nodiscard]] constexpr bool is_loss(PoolState state) { return state >= PoolState::Missing; }

struct PoolRecord {
  PoolKey pool;
  /// As it last had them.
  std::size_t devices = 0;
  PoolState state = PoolState::Present;
  /// When the gap began that this is, or has grown from.
  std::optional<Time> since;
  /// Signs that the driver is installed; either may be unknown.
  ObjectRef daemon_set;
  std::string device_class;
  /// The latest run of restarts of the driver's pod.
  std::size_t repairs = 0;
  std::optional<Time> repaired_at;

  bool operator==(const PoolRecord&) const = default;
};

/// A NodeInventory. It has the name of its node.
struct Inventory {
  static constexpr Kind kind = Kind::Inventory;
  Meta meta;
  std::vector<PoolRecord> pools;
};

}  // namespace dray::api
