#pragma once

#include "explain/why/explanation.h"

namespace dray::explain {

/// Explains whether a pod, a claim or a claim template can get its devices, and what is in the way if it cannot.
[[nodiscard]] Result<Explanation> why(const fleet::Fleet& fleet, const api::Provenance& provenance,
                                      const api::ObjectId& subject, Time now);

}  // namespace dray::explain
