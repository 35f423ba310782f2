#pragma once

#include <cstddef>
#include <string_view>

#include "base/result.h"

namespace dray::api {

/// Whether the text starts as kubectl's errors do. kubectl prints them after the objects that it could list.
[[nodiscard]] bool is_kubectl_error(std::string_view text);

inline constexpr std::string_view kubectl_error_flaw = "is an error of kubectl, so the list is not complete";

/// Fails at the first shell prompt, Markdown fence, no-break space or the like, which come along when objects are
/// copied from a terminal or a web page. A parser often blames another line, so call this on a text that could not be
/// read.
[[nodiscard]] Result<> check_for_pasted_lines(std::string_view text, std::size_t first_line, bool is_json);

}  // namespace dray::api
