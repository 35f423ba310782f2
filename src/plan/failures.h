#pragma once

// Requests that have failed. The cluster's state does not show them, so plans are told of them separately.

#include <map>
#include <string>

#include "api/dra.h"

namespace dray::plan {

/// A request that the server turned down.
struct Refusal {
  std::string message;
  Time retry_at;
};

/// How long after a refusal an eviction is tried again.
inline constexpr Duration eviction_retry = std::chrono::seconds(3);

/// The evictions that the server has refused, by the pod's UID.
using EvictionRefusals = api::Named<Refusal>;

/// The pools whose patched overlay the server has refused. They go without patches, so that their taints still hold.
using RefusedPatches = std::map<api::PoolKey, Refusal>;

/// For each key whose writes keep failing, the latest error.
template <class Key>
using WriteErrors = std::map<Key, std::string>;

}  // namespace dray::plan
