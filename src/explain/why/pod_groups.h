#pragma once

// Explains many pods at once, grouped by what is in their way.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "explain/why/evidence.h"
#include "explain/why/explanation.h"

namespace dray::explain {

/// Pods that have the same explanation.
struct SimilarPods {
  std::vector<api::ObjectRef> pods;
  /// That of the first pod, but with commands that serve all of them.
  Explanation explanation;
};

struct CauseGroup {
  /// The name of the cause of the pods' first obstacle or, if they have none, of their answer.
  std::string_view cause;
  /// The largest first.
  std::vector<SimilarPods> cases;

  [[nodiscard]] std::size_t pod_count() const;
};

/// Whether the pod waits for a node, or has one and has not started.
[[nodiscard]] bool is_pending(const api::Pod& pod);
/// Whether the pod has a claim, or asks for an extended resource that is, or may be, an accelerator.
[[nodiscard]] bool may_want_gpus(const api::Pod& pod);

/// The groups, the largest first.
[[nodiscard]] std::vector<CauseGroup> group_by_cause(const Evidence& evidence, std::span<const api::Pod* const> pods);

}  // namespace dray::explain
