#pragma once

// DeviceTaint, dray's resource for cordons and drains. deploy/crds/devicetaints.yaml describes each field.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/condition.h"
#include "api/dra.h"
#include "api/labels.h"
#include "base/pci_address.h"
#include "base/result.h"

namespace dray::api {

struct DeviceSelector {
  std::vector<std::string> ids;
  std::string node;
  /// The labels that a device's node must have.
  LabelSelector node_labels;
  DeviceFilter filter;
  bool all = false;

  /// Whether the selector can select some devices of a pool and not others.
  [[nodiscard]] bool picks_devices() const { return !ids.empty() || !filter.device.empty() || filter.needs_cel(); }
  /// Whether the selector is confined to named devices, pools or nodes.
  [[nodiscard]] bool is_local() const {
    return !ids.empty() || !filter.device.empty() || !node.empty() || !filter.pool.empty();
  }
  /// Whether the selector stands for all the GPUs of some nodes.
  [[nodiscard]] bool means_whole_nodes() const {
    return (!node.empty() || !node_labels.empty()) && ids.empty() && filter == DeviceFilter{};
  }
  /// A canonical form, such as "ids=GPU-20f3..., node=n1". The case and the order of the IDs do not affect it.
  [[nodiscard]] std::string text() const;
  bool operator==(const DeviceSelector&) const = default;
};

/// Fails for a selector that has no criterion, or an empty ID.
[[nodiscard]] Result<> check(const DeviceSelector& selector);

/// The risks that the user has accepted for a drain: the safety flags of `kubectl drain`, and one of dray's own.
struct Consent {
  bool force = false;
  bool delete_empty_dir_data = false;
  bool ignore_daemon_sets = false;
  /// The drain may finish while pods remain that dray does not evict, though they may have a card open.
  bool ignore_other_holders = false;
  bool operator==(const Consent&) const = default;
};

struct EvictionPolicy {
  Consent consent;
  std::optional<Duration> ignore_budgets_after;
  /// `ignore_budgets_after` counts from this time at the earliest, even for a pod that the drain reached before it.
  std::optional<Time> ignore_budgets_from;
  /// How long a pod that runs to completion may stay after the drain has reached it, but counted from no sooner than
  /// `wait_for_jobs_from`.
  Duration wait_for_jobs{};
  std::optional<Time> wait_for_jobs_from;
  /// A claim's tolerations neither keep its pod on the card nor let a new pod get it.
  bool evict_tolerating = false;
  bool operator==(const EvictionPolicy&) const = default;
};

struct DeviceTaintSpec {
  DeviceSelector selector;
  Taint taint;
  std::string reason;
  std::optional<Time> start_at;
  std::optional<Time> expires_at;
  bool override_limit = false;
  EvictionPolicy eviction;

  [[nodiscard]] bool expired(Time now) const { return expires_at && *expires_at <= now; }
  [[nodiscard]] bool is_planned(Time now) const { return start_at > now && !expired(now); }
  /// Whether the taint has started, and has not expired.
  [[nodiscard]] bool applies_at(Time now) const { return !is_planned(now) && !expired(now); }
  /// The next time after `now` at which the taint starts or expires.
  [[nodiscard]] std::optional<Time> next_change(Time now) const;
  [[nodiscard]] bool overrides_tolerations() const {
    return taint.effect == Effect::NoExecute && eviction.evict_tolerating;
  }
  bool operator==(const DeviceTaintSpec&) const = default;
};

/// What identifies a device. It is stored, so that the device can be recognised while its slice is missing.
struct DeviceIdentity {
  DeviceKey key;
  SharedString node;
  SharedString id;
  SharedString parent_id;
  /// The PCI address and the model are those of the physical card, also for a partition.
  std::optional<PciAddress> pci_address;
  SharedString model;

  /// The ID of the physical card: a partition's parent, or the device itself.
  [[nodiscard]] const SharedString& card() const { return parent_id.empty() ? id : parent_id; }
  bool operator==(const DeviceIdentity&) const = default;
};

/// Why a pod, or a claim without one, is still on a card or node that is being drained. Reports are sorted
/// by this, so the reasons that need a person come first.
enum class HoldReason : std::uint8_t {
  NoController,
  FailsJob,
  EmptyDir,
  DaemonSet,
  DevicePlugin,
  DirectAccess,
  UnknownResource,
  Tolerates,
  Unreadable,
  Budget,
  Refused,
  Stuck,
  SharedClaim,
  NotEnforced,
  Planned,
  Finishing,
  Toleration,
  Evicting,
  Terminating,
  Releasing,
  Arriving,
  Exempt,
};

inline constexpr auto hold_names = std::to_array<std::string_view>(
    {"NoController", "FailsJob",   "EmptyDir",         "DaemonSet", "DevicePlugin", "DirectAccess", "UnknownResource",
     "Tolerates",    "Unreadable", "DisruptionBudget", "Refused",   "Stuck",        "SharedClaim",  "NotEnforced",
     "Planned",      "Finishing",  "Toleration",       "Evicting",  "Terminating",  "Releasing",    "Arriving",
     "Exempt"});

[[nodiscard]] inline std::string_view name_of(HoldReason hold) { return hold_names.at(std::to_underlying(hold)); }
/// Whether the pod can be evicted, or left in place, only if the user gives a flag such as --force.
[[nodiscard]] bool needs_consent(HoldReason hold);
/// Whether the drain will never evict this pod, or cannot read it, so that waiting is of no use.
[[nodiscard]] bool is_immovable(HoldReason hold);
/// Whether the pod stays until a person steps in.
[[nodiscard]] inline bool needs_a_person(HoldReason hold) { return needs_consent(hold) || is_immovable(hold); }
/// Whether the drain evicts this pod, now or once nothing holds it back.
[[nodiscard]] bool is_to_be_evicted(HoldReason hold);
/// Whether this reason blocks the drain, as opposed to being a normal stage of an eviction.
[[nodiscard]] bool is_obstacle(HoldReason hold);

/// A pod that is still on a card or node that is being drained, or a claim there that no pod uses.
struct HolderStatus {
  std::string ns;
  std::string pod;  ///< Empty for a claim that no pod uses.
  std::string uid;
  std::string claim;
  DeviceKey device;
  HoldReason hold = HoldReason::Evicting;
  std::string message;
  /// When the wait ends, for a pod that may finish or tolerates the taint for a time, or whose budget is to be ignored.
  std::optional<Time> deadline;

  /// "pod ml/train-0" or "claim ml/shared".
  [[nodiscard]] std::string text() const;
  bool operator==(const HolderStatus&) const = default;
};

/// The record that a taint has passed the fleet's safety limit, and of the selector with which it passed.
struct Admission {
  std::string selector_digest;
  std::size_t nodes = 0;
  /// False for a taint that release 0.1 admitted. If such a taint selects a partition, it does not cover the rest of
  /// the card.
  bool covers_whole_cards = true;
  bool operator==(const Admission&) const = default;
};

/// A card that a drain began to cover after its evictions had started, so that the card has a start time of its own.
struct LateCard {
  /// DRIVER/POOL/ID or, for a card without an ID, DRIVER/POOL/DEVICE.
  std::string card;
  Time evicting_since;
  bool operator==(const LateCard&) const = default;
};

struct DeviceTaintStatus : CommonStatus {
  /// The devices that the taint covers if it is `admitted`, and else the devices that it would cover.
  std::vector<DeviceIdentity> devices;
  std::size_t pods_left = 0;
  std::vector<HolderStatus> pods;
  std::optional<Admission> admitted;
  /// Since when rules or overlays have been in place for all of `devices`.
  std::optional<Time> in_force_since;
  std::optional<Time> evicting_since;
  std::vector<LateCard> late_cards;
  /// The spec's expiry when this status was written. It shows whether a drain expired and was renewed, or never
  /// stopped.
  std::optional<Time> expires_at;
  /// A device was allocated in spite of this taint, so overlays now leave devices out instead of tainting them.
  bool scheduler_ignores_taints = false;
  /// Some of the devices are hidden or withheld rather than tainted, so no toleration lets a new pod get them.
  bool ignores_tolerations = false;
  bool operator==(const DeviceTaintStatus&) const = default;
};

struct DeviceTaint {
  static constexpr Kind kind = Kind::DeviceTaint;
  Meta meta;
  DeviceTaintSpec spec;
  DeviceTaintStatus status;
};

}  // namespace dray::api
