#pragma once

#include <span>

#include "cel/program.h"
#include "cel/syntax.h"

namespace dray::cel {

/// Type-checks an expression. It sets each node's type, overloads and variable slot, and returns how many slots are
/// needed. The declared variables take the first slots. Throws SourceError.
std::size_t check(Node& root, std::span<const Declaration> variables);

}  // namespace dray::cel
