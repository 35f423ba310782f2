#pragma once

#include "cel/syntax.h"

namespace dray::cel {

/// Turns a call that is a macro, such as has(a.b) or list.all(x, p), into its own kind of node. Throws SourceError.
[[nodiscard]] Node expand_macro(Node call);

}  // namespace dray::cel
