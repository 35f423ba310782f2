#pragma once

#include "explain/why/evidence.h"
#include "explain/why/explanation.h"
#include "scheduler/required_claims.h"

namespace dray::explain {

/// Tries the claims on every node, and fills in the answer with its funnels, nodes and obstacles. `pod` is a pod that
/// has no node yet, or null for a claim or a template by itself.
void explain_placement(const Evidence& evidence, const scheduler::RequiredClaims& claims, const api::Pod* pod,
                       Explanation& out);

}  // namespace dray::explain
