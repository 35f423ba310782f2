#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <boost/container/flat_map.hpp>

#include "base/time.h"

namespace dray::api {

template <class T>
using Named = std::map<std::string, T, std::less<>>;
/// The few named values of one object, in one allocation. Adding or removing one moves the others.
template <class T>
using Entries = boost::container::flat_map<std::string, T, std::less<>>;
using Labels = Entries<std::string>;

/// Frees the room of the other entries too.
template <class T, class Predicate>
void keep_if(Entries<T>& entries, Predicate is_kept) {
  for (auto entry = entries.begin(); entry != entries.end();)
    entry = is_kept(*entry) ? std::next(entry) : entries.erase(entry);
  entries.shrink_to_fit();
}

/// The fields of an object that dray does not model, kept so that a copy loses nothing.
struct Unmodelled {
  std::string json;
  bool operator==(const Unmodelled&) const = default;
};

/// What dray has read out of an Unmodelled. It is never written back, and so takes no part in comparisons.
template <class T>
struct Reading {
  std::shared_ptr<const T> value;

  bool operator==(const Reading& /*other*/) const { return true; }
};

struct ObjectRef {
  std::string ns;  ///< Empty for a cluster-scoped object.
  std::string name;

  [[nodiscard]] std::string text() const { return ns.empty() ? name : ns + "/" + name; }
  auto operator<=>(const ObjectRef&) const = default;
};

struct Owner {
  std::string api_version;
  std::string kind;
  std::string name;
  std::string uid;
  bool controller = false;
  bool operator==(const Owner&) const = default;
};

/// The labels, annotations and taint keys that dray writes. Stored objects depend on them.
namespace keys {
inline constexpr std::string_view prefix = "dray.dev/";
inline constexpr std::string_view managed_by = "app.kubernetes.io/managed-by";
inline constexpr std::string_view cordoned = "dray.dev/cordoned";
/// On a node, while the pods of a shared claim leave it together.
inline constexpr std::string_view fence = "dray.dev/releasing-shared-claim";
/// On a rule or an overlay: the DeviceTaints that it enforces, separated by commas.
inline constexpr std::string_view enforces = "dray.dev/device-taints";
/// On an overlay: the ResourceSlicePatches that it applies, separated by commas.
inline constexpr std::string_view applies = "dray.dev/slice-patches";
inline constexpr std::string_view reason = "dray.dev/reason";
/// On an overlay: the node whose pool it replaces.
inline constexpr std::string_view overlay_node = "dray.dev/overlay-of-node";
/// On a node that dray has cordoned: for whom, a user or "DriverUpgrade/NAME".
inline constexpr std::string_view cordoned_by = "dray.dev/cordoned-by";
/// On a node: how far a DriverUpgrade has got with it, and what it has changed.
inline constexpr std::string_view upgrade = "dray.dev/upgrade";
/// On a node that dray has cordoned in order to drain it.
inline constexpr std::string_view draining = "dray.dev/draining";
/// The key of the taints that agents set.
inline constexpr std::string_view unhealthy = "dray.dev/unhealthy";
/// A label on an agent's DeviceTaints: a digest of its node's name.
inline constexpr std::string_view agent_node = "dray.dev/agent-node";
/// On such a DeviceTaint: what the agent knows of the fault.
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
  std::string ns;
  std::string name;
  std::string uid;
  std::string resource_version;
  std::int64_t generation = 0;
  std::optional<Time> created;
  /// Set once it is being deleted; for a pod, the end of its grace period.
  std::optional<Time> deleting;
  Labels labels;
  Labels annotations;  ///< Only dray's own.
  std::vector<Owner> owners;

  [[nodiscard]] ObjectRef ref() const { return {.ns = ns, .name = name}; }
  [[nodiscard]] const Owner* controller() const;
  /// Empty if absent.
  [[nodiscard]] std::string_view annotation(std::string_view key) const;
  /// Likewise.
  [[nodiscard]] std::string_view label(std::string_view key) const;
  [[nodiscard]] bool made_by_dray() const { return label(keys::managed_by) == "dray"; }
};

/// Metadata that says dray made the object. The name is made valid and unique by a digest of `identity`.
[[nodiscard]] Meta own_meta(std::string_view readable_name, std::string_view identity);

/// Hand-written files often leave UIDs out; an absent one matches any.
[[nodiscard]] inline bool same_uid(std::string_view a, std::string_view b) { return a.empty() || b.empty() || a == b; }

}  // namespace dray::api
