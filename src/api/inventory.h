#pragma once

// NodeInventory: the slice watchdog's record of a node's pools. deploy/crds/nodeinventories.yaml describes each field.

#include "api/device_taint.h"
#include "api/dra.h"

namespace dray::api {

enum class PoolState : std::uint8_t {
  Present,
  /// The pool is missing, incomplete or empty, but not for longer than a kubelet restart would explain.
  Gap,
  NodeNotReady,
  Upgrading,
  Missing,
  Incomplete,
  Empty,
};
inline constexpr std::array<std::string_view, 7> pool_state_names{"Present", "Gap",        "NodeNotReady", "Upgrading",
                                                                  "Missing", "Incomplete", "Empty"};
[[nodiscard]] inline std::string_view name_of(PoolState state) {
  return pool_state_names.at(std::to_underlying(state));
}
/// Whether the pool's devices count as lost, with nothing to explain their absence.
[[nodiscard]] constexpr bool is_loss(PoolState state) {
  return state == PoolState::Missing || state == PoolState::Incomplete || state == PoolState::Empty;
}

/// A taint that a driver has put on a device in its own slice, and may forget when its plugin restarts.
struct DriverTaint {
  /// The ID of the device's card; empty if it has none.
  std::string card;
  /// The device's name; set only if its card has no ID.
  std::string device;
  std::string key;
  std::string value;

  auto operator<=>(const DriverTaint&) const = default;
};

struct PoolRecord {
  PoolKey pool;
  /// How many devices the pool had when it was last present.
  std::size_t devices = 0;
  PoolState state = PoolState::Present;
  /// When the state Gap began. It is kept if the gap turns into a loss.
  std::optional<Time> since;
  /// The driver's DaemonSet and DeviceClass, which show that it is still installed. Either may be unknown.
  ObjectRef daemon_set;
  std::string device_class;
  /// When the watchdog tried to make the driver publish again, without a restart, during this loss.
  std::optional<Time> woken_at;
  /// How often in a row the watchdog has restarted the driver's pod, and when it last did.
  std::size_t repairs = 0;
  std::optional<Time> repaired_at;
  /// Why the driver's pod is not restarted although that is due; empty if nothing prevents it.
  std::string repair_blocked;

  /// One device of each card that has an ID, so that a card can be cordoned by its ID while it is not published.
  std::vector<DeviceIdentity> cards;
  /// The driver's taints that kept new pods off a device when the pool was last published. Sorted.
  std::vector<DriverTaint> driver_taints;

  bool operator==(const PoolRecord&) const = default;
};

/// A NodeInventory. It has the name of its node.
struct Inventory {
  static constexpr Kind kind = Kind::Inventory;
  Meta meta;
  std::vector<PoolRecord> pools;
};

}  // namespace dray::api
