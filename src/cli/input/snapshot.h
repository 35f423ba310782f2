#pragma once

#include <array>
#include <span>
#include <string>
#include <tuple>

#include "api/files/reader.h"
#include "base/result.h"
#include "cli/input/global_flags.h"
#include "fleet/view.h"
#include "os/clock.h"

namespace dray::cli {

/// The fleet as it was at one moment, read from a cluster or from files.
struct Snapshot {
  fleet::Fleet fleet;
  api::Provenance provenance;
  /// The namespace of -n or of the kubeconfig's context; empty for files without -n.
  std::string ns;
  Time read_at = os::now();

  /// The moment that the snapshot describes: for a dump, when the dump was taken.
  [[nodiscard]] Time time() const { return provenance.taken.value_or(read_at); }

  [[nodiscard]] fleet::DeviceView view_of(fleet::Device device) const {
    return fleet::view_of(fleet, provenance, std::move(device), time());
  }

  /// Fails if the server would not list this kind.
  [[nodiscard]] Result<> require(api::Kind kind) const;

  /// Call once all objects are staged: indexes them, and warns of those that could not be decoded.
  void finish_reading();
};

template <std::size_t Size, class... Kinds>
[[nodiscard]] constexpr auto with_kinds(const std::array<api::Kind, Size>& kinds, Kinds... more) {
  return std::apply([&](auto... given) { return std::array{given..., more...}; }, kinds);
}

/// The kinds that tell which devices there are, and how they are described and tainted.
inline constexpr std::array inventory_kinds{api::Kind::Node,        api::Kind::DeviceClass, api::Kind::Slice,
                                            api::Kind::Rule,        api::Kind::DeviceTaint, api::Kind::Patch,
                                            api::Kind::PluginReport};
/// The devices, and who uses them.
inline constexpr auto fleet_kinds = with_kinds(inventory_kinds, api::Kind::Claim, api::Kind::Pod, api::Kind::Budget);
/// The devices, who uses them, and which of them are idle.
inline constexpr auto activity_kinds = with_kinds(fleet_kinds, api::Kind::HealthReport);
/// The devices, their pods, and what evicting those would cost.
inline constexpr auto eviction_kinds = with_kinds(fleet_kinds, api::Kind::Job);
/// A drain also needs to know which pods may still be scheduled to the devices, and which cards are absent.
inline constexpr auto drain_kinds = with_kinds(eviction_kinds, api::Kind::VolumeClaim, api::Kind::Inventory);
/// The kinds that bear on scheduling.
inline constexpr auto scheduling_kinds = with_kinds(fleet_kinds, api::Kind::ClaimTemplate);
/// The kinds that tell why a pod or a claim has not been created, or has not started. Only `why` reads them.
inline constexpr std::array workload_kinds{api::Kind::Quota, api::Kind::Warning, api::Kind::Deployment,
                                           api::Kind::StatefulSet};

/// What a command needs to have in its snapshot.
struct ReadScope {
  std::span<const api::Kind> kinds = fleet_kinds;
  /// Also keep the pods that use no device.
  bool all_pods = false;
  /// Those of `kinds` that are needed only in the user's namespace.
  std::span<const api::Kind> local_kinds;
};

/// Reads the files of --from or, if there are none, as much of the cluster as the user may.
[[nodiscard]] Result<Snapshot> read_snapshot(const GlobalFlags& global, std::span<const std::string> from,
                                             ReadScope scope = {});

[[nodiscard]] std::unexpected<Error> listing_forbidden(api::Kind kind);

/// Warns of the kinds that the server refused to list, if any.
void warn_if_partial(const api::Provenance& provenance);

/// Keeps a command's data until the program ends, since freeing a large fleet costs a tenth of the run.
template <class T>
[[nodiscard]] T& keep_until_exit(T value) {
  static T* volatile kept = nullptr;  // Still reachable, as far as a leak checker can tell.
  kept = new T(std::move(value));
  return *kept;
}

}  // namespace dray::cli
