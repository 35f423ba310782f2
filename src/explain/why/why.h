#pragma once

#include "explain/why/evidence.h"
#include "explain/why/explanation.h"

namespace dray::explain {

/// Explains whether a pod, a claim or a claim template can get its devices, and what is in the way if it cannot.
[[nodiscard]] Result<Explanation> why(const fleet::Fleet& fleet, const api::Provenance& provenance,
                                      const api::ObjectId& subject, Time now);

[[nodiscard]] Explanation explain_pod(const Evidence& evidence, const api::Pod& pod);
/// Explains one pod of a workload's template, as if it and its claims had been created.
[[nodiscard]] Explanation explain_pod_template(const Evidence& evidence, const api::Pod& pod);

}  // namespace dray::explain
