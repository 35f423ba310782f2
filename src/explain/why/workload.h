#pragma once

// What `dray why` says of a Job, a Deployment or a StatefulSet.

#include <vector>

#include "explain/why/pod_groups.h"

namespace dray::explain {

struct PodCounts {
  std::size_t wanted = 0;
  std::size_t started = 0;
  std::size_t pending = 0;
  /// Pods that should exist and do not.
  std::size_t missing = 0;
};

struct WorkloadExplanation {
  /// The answer is the least hopeful one of any of its pods. The funnels and obstacles are those of the missing pods.
  Explanation overall;
  PodCounts pods;
  /// The pods that are pending, have a container that cannot start, or run on an unhealthy device.
  std::vector<CauseGroup> causes;
};

[[nodiscard]] bool is_workload(api::Kind kind);

[[nodiscard]] WorkloadExplanation explain_workload(const Evidence& evidence, const api::Workload& workload);
[[nodiscard]] Result<WorkloadExplanation> explain_workload(const Evidence& evidence, const api::ObjectId& subject);

}  // namespace dray::explain
