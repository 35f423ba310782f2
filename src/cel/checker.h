#pragma once

#include <span>

#include "cel/program.h"
#include "cel/syntax.h"

namespace dray::cel {

/// Gives each node its type, overloads and slot, and returns how many slots there are. The declared variables take the
/// first ones. Throws SourceError.
std::size_t check(Node& root, std::span<const Declaration> variables);

}  // namespace dray::cel
