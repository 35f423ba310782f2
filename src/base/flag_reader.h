#pragma once

// What the command lines of both programs share.

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "base/result.h"

namespace dray {

/// Takes one value of a flag.
using FlagReader = std::function<Result<>(const std::string&)>;

/// A reader that stores the result of a parse.
template <class Field, class Parse>
[[nodiscard]] FlagReader into(Field& field, Parse parse) {
  return [&field, parse](const std::string& text) -> Result<> {
    field = DRAY_TRY(parse(text));
    return {};
  };
}

/// CLI11's callback for the flag of these `names`. The first value of any flag that cannot be read sets `problem`.
[[nodiscard]] inline auto reading_each(const std::string& names, FlagReader read, Result<>& problem) {
  return [&problem, name = names.substr(names.rfind(',') + 1),
          read = std::move(read)](const std::vector<std::string>& values) {
    for (const std::string& text : values) {
      if (problem) problem = within(name, read(text));
    }
    return true;
  };
}

}  // namespace dray
