#pragma once

// What `dray why` says without a subject.

#include <string>
#include <vector>

#include "explain/why/workload.h"

namespace dray::explain {

struct Overview {
  /// Empty for all namespaces.
  std::string ns;
  std::size_t pending = 0;
  /// The pending GPU pods.
  std::vector<CauseGroup> causes;
  /// The GPU workloads that lack pods, as when they are suspended or over a quota.
  std::vector<WorkloadExplanation> workloads;
  std::vector<std::string> notes;
};

/// Fails if dray may not list the pods.
[[nodiscard]] Result<Overview> explain_all_pending(const Evidence& evidence, const std::string& ns);

}  // namespace dray::explain
