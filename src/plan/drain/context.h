#pragma once

#include "api/labels.h"
#include "plan/drain/drain.h"

namespace dray::plan {

/// The inputs of one call of `plan_drain`, which all of its stages read.
struct DrainContext {
  const fleet::Fleet& fleet;
  /// Exactly one of `cards` and `node` is set.
  const CardScope* cards;
  const NodeScope* node;
  const api::Consent& consent;
  const EvictionRefusals& refusals;
  Time now;

  /// Whether the pod matches the drain's pod selector. Only a node's drain has one.
  [[nodiscard]] bool selects(const api::Pod& pod) const {
    return !node || api::matches(node->pod_selector, pod.meta.labels);
  }
};

}  // namespace dray::plan
