#pragma once

// Reading the values of flags, for the command lines of both dray and dray-agent.

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "base/result.h"

namespace dray {

/// Parses and stores one value of a flag.
using FlagReader = std::function<Result<>(const std::string&)>;

/// A FlagReader that parses the value with `parse` and stores the result in `field`.
template <class Field, class Parse>
[[nodiscard]] FlagReader into(Field& field, Parse parse) {
  return [&field, parse](const std::string& text) -> Result<> {
    field = DRAY_TRY(parse(text));
    return {};
  };
}

/// Makes CLI11's callback for a flag whose `names` are such as "-o,--output". The first value that cannot be read, of
/// any flag, sets `problem`.
[[nodiscard]] inline auto flag_callback(const std::string& names, FlagReader read, Result<>& problem) {
  return [&problem, name = names.substr(names.rfind(',') + 1),
          read = std::move(read)](const std::vector<std::string>& values) {
    for (const std::string& text : values) {
      if (problem) problem = within(name, read(text));
    }
    return true;
  };
}

}  // namespace dray
