#pragma once

// dray's own resource. deploy/crds/devicetaints.yaml describes each field.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/condition.h"
#include "api/dra.h"
#include "base/result.h"

namespace dray::api {

struct DeviceSelector {
  std::vector<std::string> ids;
  std::string node;
  DeviceFilter filter;
  bool all = false;

  /// Whether it tells the devices of one pool apart.
  [[nodiscard]] bool picks_devices() const { return !ids.empty() || !filter.device.empty() || filter.needs_cel(); }
  /// Whether it is confined to named devices, pools or nodes.
  [[nodiscard]] bool is_local() const {
    return !ids.empty() || !filter.device.empty() || !node.empty() || !filter.pool.empty();
  }
  /// "ids=GPU-20f3..., node=n1": equal for selectors that differ only in the case or order of their IDs.
  [[nodiscard]] std::string text() const;
  bool operator==(const DeviceSelector&) const = default;
};

/// Refuses a selector that is empty.
[[nodiscard]] Result<> check(const DeviceSelector& selector);

/// The safety flags of `kubectl drain`.
struct Consent {
  bool force = false;
  bool delete_empty_dir_data = false;
  bool ignore_daemon_sets = false;
  bool operator==(const Consent&) const = default;
};

struct EvictionPolicy {
  Consent consent;
  std::optional<Duration> ignore_budgets_after;
  bool operator==(const EvictionPolicy&) const = default;
};

struct DeviceTaintSpec {
  DeviceSelector selector;
  Taint taint;
  std::string reason;
  std::optional<Time> expires_at;
  bool override_limit = false;
  EvictionPolicy eviction;

  [[nodiscard]] bool expired(Time now) const { return expires_at && *expires_at <= now; }
  bool operator==(const DeviceTaintSpec&) const = default;
};

/// Who a device is, which is all that is left of it while its slice is missing.
struct DeviceIdentity {
  DeviceKey key;
  std::string node;
  std::string id;
  std::string parent_id;

  /// The ID of the physical card: a partition's parent, or the device itself.
  [[nodiscard]] const std::string& card() const { return parent_id.empty() ? id : parent_id; }
  bool operator==(const DeviceIdentity&) const = default;
};

/// Why a pod, or a claim without one, is still on a drained device. Those that need a person come first.
enum class Hold : std::uint8_t {
  NoController,
  EmptyDir,
  DaemonSet,
  Budget,
  Refused,
  Stuck,
  SharedClaim,
  NotEnforced,
  Toleration,
  Evicting,
  Terminating,
  Releasing,
  Exempt,
};
inline constexpr std::array<std::string_view, 13> hold_names{
    "NoController", "EmptyDir",   "DaemonSet", "DisruptionBudget", "Refused",   "Stuck", "SharedClaim",
    "NotEnforced",  "Toleration", "Evicting",  "Terminating",      "Releasing", "Exempt"};
[[nodiscard]] inline std::string_view name_of(Hold hold) { return hold_names.at(std::to_underlying(hold)); }
/// Whether only a flag of the drain lets this pod be evicted or left.
[[nodiscard]] constexpr bool needs_consent(Hold hold) { return hold <= Hold::DaemonSet; }
/// Whether the drain is stuck on this, and not merely under way.
[[nodiscard]] constexpr bool is_obstacle(Hold hold) { return hold <= Hold::SharedClaim; }

struct Occupant {
  std::string ns;
  std::string pod;  ///< Empty for a claim that no pod uses.
  std::string uid;
  std::string claim;
  DeviceKey device;
  Hold hold = Hold::Evicting;
  std::string message;

  /// "pod ml/train-0" or "claim ml/shared".
  [[nodiscard]] std::string text() const;
  bool operator==(const Occupant&) const = default;
};

/// That the taint passed the fleet's limit, and in what shape.
struct Admission {
  std::string selector_digest;
  std::size_t nodes = 0;
  bool operator==(const Admission&) const = default;
};

struct DeviceTaintStatus : Report {
  std::vector<DeviceIdentity> devices;
  std::size_t pods_left = 0;
  std::vector<Occupant> pods;
  std::optional<Admission> admitted;
  std::optional<Time> evicting_since;
  /// A device was allocated in spite of this taint, so devices are now left out instead of tainted.
  bool scheduler_ignores_taints = false;
  bool operator==(const DeviceTaintStatus&) const = default;
};

struct DeviceTaint {
  static constexpr Kind kind = Kind::DeviceTaint;
  Meta meta;
  DeviceTaintSpec spec;
  DeviceTaintStatus status;
};

}  // namespace dray::api
