#pragma once

// The resources that tell why pods or claims have not been created, or have not started. Only `dray why` reads them.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "api/core.h"

namespace dray::api {

/// The pods that a Job, a Deployment or a StatefulSet is to run.
struct Workload {
  enum class State : std::uint8_t { Active, Suspended, Succeeded, Failed };

  Kind kind = Kind::Deployment;
  Meta meta;
  /// A paused Deployment counts as suspended.
  State state = State::Active;
  /// How many pods should exist now, or once it is resumed.
  std::size_t wanted = 0;
  /// The controller creates a pod only once the one before it is ready.
  bool starts_in_order = false;
  /// The message of a Deployment's condition ReplicaFailure, while that holds.
  std::optional<std::string> creation_failure;
  /// The pod template, as a pending pod with the workload's name. Null if the input leaves the template out.
  std::shared_ptr<const Pod> pod_template;
};

/// A ResourceQuota.
struct Quota {
  static constexpr Kind kind = Kind::Quota;
  Meta meta;
  Entries<Quantity> hard;
  Entries<Quantity> used;
  /// The quota applies only to some pods, such as those of one priority class, and to no claim.
  bool has_scopes = false;
};

/// An Event of type Warning that another component has recorded. The events that dray writes are `Event`s.
struct Warning {
  static constexpr Kind kind = Kind::Warning;
  Meta meta;
  /// Nothing if the event is of another type, or about a kind that dray does not know.
  std::optional<Kind> about_kind;
  /// The name of the object, which is in the event's own namespace.
  std::string about;
  std::string about_uid;
  std::string reason;
  std::string message;
  std::optional<Time> last_seen;
};

/// The reasons of Kubernetes' own events.
namespace reasons {
inline constexpr std::string_view pod_not_created = "FailedCreate";
inline constexpr std::string_view claim_not_created = "FailedResourceClaimCreation";
inline constexpr std::string_view claim_not_prepared = "FailedPrepareDynamicResources";
}  // namespace reasons

/// Whether an error of the API server says that a ResourceQuota has refused the object.
[[nodiscard]] inline bool is_about_quota(std::string_view error) {
  return error.contains("exceeded quota: ") || error.contains("failed quota: ");
}

}  // namespace dray::api
