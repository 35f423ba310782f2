#pragma once

// As in kubectl, a key that is missing finds nothing and is no error. An index past the end of a list is an error, and
// so is comparing values of different types. The results are safe for a terminal, apart from a template's own text.

#include <string>

#include "api/jsonpath/syntax.h"
#include "base/result.h"

namespace dray::api::jsonpath {

/// The template's text, with what each of its paths finds in the document, separated by spaces.
[[nodiscard]] Result<std::string> render(const Template& parts, const json::value& document);

/// What the column's path finds in one item, separated by commas; "<none>" if it finds nothing.
[[nodiscard]] Result<std::string> render(const Column& column, const json::value& item);

}  // namespace dray::api::jsonpath
