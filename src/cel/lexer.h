#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "cel/value.h"

namespace dray::cel {

struct Token {
  enum class Type : std::uint8_t { Word, Symbol, Literal, Integer, End };

  Type type = Type::End;
  std::size_t offset = 0;
  std::string_view text;
  /// An Integer holds its magnitude as a uint, since only the parser knows whether a minus belongs to it.
  Value value;
};

/// Splits an expression into tokens, the last of which is End. Throws SourceError.
[[nodiscard]] std::vector<Token> tokenize(std::string_view source);

}  // namespace dray::cel
