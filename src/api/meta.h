#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <boost/container/flat_map.hpp>

#include "base/shared_string.h"
#include "base/time.h"

namespace dray::api {

template <class T>
using Named = std::map<std::string, T, std::less<>>;
/// A small sorted map in one allocation, such as an object's labels. Adding or removing an entry invalidates pointers
/// to the others.
template <class T>
using Entries = boost::container::flat_map<SharedString, T, std::less<>>;
using Labels = Entries<SharedString>;

/// Removes the entries for which `is_kept` is false, and frees their memory.
template <class T, class Predicate>
void keep_if(Entries<T>& entries, Predicate is_kept) {
  for (auto entry = entries.begin(); entry != entries.end();)
    entry = is_kept(*entry) ? std::next(entry) : entries.erase(entry);
  entries.shrink_to_fit();
}

/// The fields of an object that dray does not model, kept so that a copy loses nothing.
struct UnknownFields {
  SharedString json;
  bool operator==(const UnknownFields&) const = default;
};

/// A parsed copy of a field that is kept in UnknownFields. Only the original is written back, so comparisons ignore the
/// copy.
template <class T>
struct ParsedCopy {
  std::shared_ptr<const T> value;

  bool operator==(const ParsedCopy& /*other*/) const { return true; }
};

struct ObjectRef {
  SharedString ns;  ///< Empty for a cluster-scoped object.
  SharedString name;

  [[nodiscard]] std::string text() const { return ns.empty() ? name.str() : ns + "/" + name; }
  auto operator<=>(const ObjectRef&) const = default;
};

struct Owner {
  SharedString api_version;
  SharedString kind;
  SharedString name;
  std::string uid;
  bool controller = false;
  bool operator==(const Owner&) const = default;
};

/// The labels, annotations and taint keys that dray writes. Stored objects depend on them.
namespace keys {
inline constexpr std::string_view prefix = "dray.dev/";
inline constexpr std::string_view managed_by = "app.kubernetes.io/managed-by";
inline constexpr std::string_view cordoned = "dray.dev/cordoned";
/// The key of a node taint that keeps new pods away while the pods of a shared claim leave the node together.
inline constexpr std::string_view fence = "dray.dev/releasing-shared-claim";
/// The key of a node taint that keeps new pods away until the node's allocatable shows that a card is withheld.
inline constexpr std::string_view withholding = "dray.dev/withholding-gpu";
/// On a rule or an overlay: the DeviceTaints that it enforces, separated by commas.
inline constexpr std::string_view enforces = "dray.dev/device-taints";
/// On an overlay: the ResourceSlicePatches that it applies, separated by commas.
inline constexpr std::string_view applies = "dray.dev/slice-patches";
inline constexpr std::string_view reason = "dray.dev/reason";
/// On a driver's slice that dray has put back after a kubelet restart: when that kubelet started.
inline constexpr std::string_view restored = "dray.dev/restored-after";
/// On an overlay: the node whose pool it replaces.
inline constexpr std::string_view overlay_node = "dray.dev/overlay-of-node";
/// On a node that dray has cordoned: who asked for that, a user or "DriverUpgrade/NAME".
inline constexpr std::string_view cordoned_by = "dray.dev/cordoned-by";
/// On a node: which step a DriverUpgrade has reached there, and what it has changed.
inline constexpr std::string_view upgrade = "dray.dev/upgrade";
/// On a node: the same for a DeviceRepair. It is also the key of the taint with which a repair closes its card.
inline constexpr std::string_view repair = "dray.dev/repair";
/// On a repair's DeviceTaint, until the repair has ended: the DeviceRepair's name.
inline constexpr std::string_view repaired_by = "dray.dev/repaired-by";
/// On a node that dray has cordoned in order to drain it.
inline constexpr std::string_view draining = "dray.dev/draining";
/// On a node: the NodeOrder that is in force, and the one that is to start later.
inline constexpr std::string_view order = "dray.dev/order";
inline constexpr std::string_view planned_order = "dray.dev/planned-order";
/// On a pod that a drain lets finish: when it will be evicted if it has not.
inline constexpr std::string_view eviction_deadline = "dray.dev/eviction-deadline";
/// On the controller's Lease: its --max-unavailable.
inline constexpr std::string_view max_unavailable = "dray.dev/max-unavailable";
/// The key of the taints that agents set.
inline constexpr std::string_view unhealthy = "dray.dev/unhealthy";
/// A label on an agent's DeviceTaints: a digest of its node's name.
inline constexpr std::string_view agent_node = "dray.dev/agent-node";
/// On an agent's DeviceTaint: the agent's record of the card's fault.
inline constexpr std::string_view health = "dray.dev/health";
/// A label, "true" on the agent's pods.
inline constexpr std::string_view agent = "dray.dev/agent";
/// A label, "true" on an agent's pod that runs the restart guard, or on a node where that runs outside Kubernetes.
inline constexpr std::string_view restart_guard = "dray.dev/restart-guard";
inline constexpr std::string_view requested_by = "dray.dev/requested-by";
inline constexpr std::string_view requested_at = "dray.dev/requested-at";
inline constexpr std::string_view changed_by = "dray.dev/changed-by";
inline constexpr std::string_view changed_at = "dray.dev/changed-at";
}  // namespace keys

struct Meta {
  SharedString ns;
  SharedString name;
  std::string uid;
  std::string resource_version;
  std::int64_t generation = 0;
  std::optional<Time> created;
  /// The deletionTimestamp. For a pod, that is the end of its grace period.
  std::optional<Time> deleting;
  Labels labels;
  Labels annotations;  ///< Only those under dray.dev/.
  std::vector<Owner> owners;

  [[nodiscard]] ObjectRef ref() const { return {.ns = ns, .name = name}; }
  [[nodiscard]] const Owner* controller() const;
  /// The value of an annotation; empty if it is absent.
  [[nodiscard]] std::string_view annotation(std::string_view key) const;
  /// The value of a label; empty if it is absent.
  [[nodiscard]] std::string_view label(std::string_view key) const;
  [[nodiscard]] bool made_by_dray() const { return label(keys::managed_by) == "dray"; }
};

/// Metadata for a new object that is labelled as managed by dray. Its name is a valid form of `readable_name`, followed
/// by a digest of `identity` that makes it unique.
[[nodiscard]] Meta managed_meta(std::string_view readable_name, std::string_view identity);

/// Whether two UIDs may be of the same object. Hand-written files often leave UIDs out, so an empty one matches any.
[[nodiscard]] inline bool same_uid(std::string_view a, std::string_view b) { return a.empty() || b.empty() || a == b; }

}  // namespace dray::api
