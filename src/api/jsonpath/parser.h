#pragma once

// All of these fail with Fault::BadInput, and say where the text goes wrong.

#include <string_view>
#include <vector>

#include "api/jsonpath/syntax.h"
#include "base/result.h"

namespace dray::api::jsonpath {

/// Text with expressions in braces: {range .items[*]}{.name}{"\n"}{end}
[[nodiscard]] Result<Template> parse_template(std::string_view text);

/// HEADER:PATH,HEADER:PATH. A path may leave out its braces and its first dot.
[[nodiscard]] Result<std::vector<Column>> parse_columns(std::string_view text);

/// A line of headers and a line of paths, each separated by blanks.
[[nodiscard]] Result<std::vector<Column>> parse_columns_file(std::string_view text);

}  // namespace dray::api::jsonpath
