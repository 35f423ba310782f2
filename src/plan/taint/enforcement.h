#pragma once

// How far a DeviceTaint is in force: through rules, overlays or the agents.

#include <optional>
#include <set>

#include "plan/conditions.h"
#include "plan/taint/status.h"

namespace dray::plan {

struct Enforcement {
  /// The pools on which the taint is not in force.
  std::set<api::PoolKey> unenforced;
  /// Whether a write that is under way will put the taint in force on some of those pools.
  bool pending = false;
  std::optional<ConditionValue> failure;
  /// Whether an overlay has to leave devices out, rather than taint them.
  bool hides = false;
  /// Which kinds of pool the taint covers.
  bool has_dra = false;
  bool has_device_plugin = false;

  void add_unenforced(const api::PoolKey& pool, std::optional<ConditionValue> cause) {
    unenforced.insert(pool);
    pending = pending || !cause;
    if (!failure) failure = std::move(cause);
  }
};

[[nodiscard]] Enforcement enforcement_of(const Context& context, const api::DeviceTaint& taint,
                                         const TaintCoverage& coverage, const TaintFailures& failures);

/// The condition Enforced of an active taint that selects `matched` devices.
[[nodiscard]] ConditionValue enforced_condition(const Enforcement& enforcement, api::Features features,
                                                std::size_t matched);

}  // namespace dray::plan
