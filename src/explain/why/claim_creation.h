#pragma once

#include "explain/why/evidence.h"
#include "explain/why/explanation.h"
#include "scheduler/required_claims.h"

namespace dray::explain {

/// Corrects an explanation if a claim that is yet to be made from a template is, or may be, refused. `pod` is null for
/// a template by itself.
void weigh_claim_creation(const Evidence& evidence, const scheduler::RequiredClaims& claims, const api::Pod* pod,
                          Explanation& out);

/// Where a pod's explanation has the command that retries the creation of its claim, makes that command name all these
/// pods, which are of its namespace.
void extend_retry_to(std::span<const api::ObjectRef> pods, Explanation& out);

}  // namespace dray::explain
