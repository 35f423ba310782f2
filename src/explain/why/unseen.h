#pragma once

#include "explain/why/evidence.h"
#include "explain/why/explanation.h"

namespace dray::explain {

/// Takes back what an explanation of a placement says on the strength of objects that dray could not list or read, and
/// notes what dray had to assume. `pod` is null for a claim or a template by itself.
void allow_for_unseen_objects(const Evidence& evidence, const api::Pod* pod, Explanation& out);

}  // namespace dray::explain
