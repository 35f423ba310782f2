#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/encoding/document_sink.h"
#include "api/encoding/text_window.h"

namespace dray::api {

/// Every document of a YAML stream, with YAML 1.1 scalars as kubectl reads them. Errors name the line.
[[nodiscard]] Result<std::vector<json::value>> parse_yaml(std::string_view text);

/// Like `parse_yaml`, but hands the documents and their items over as they are read.
[[nodiscard]] Result<> read_yaml_stream(TextWindow& text, const DocumentSink& sink);

/// The line, from 1, of a field such as "spec.devices[2]" in the JSON or YAML document that a text starts with, or of
/// the nearest field above it.
[[nodiscard]] std::size_t line_in_document(std::string_view text, std::string_view path);

[[nodiscard]] std::string to_yaml(const json::value& value);

/// The non-empty documents of a JSON or YAML file in UTF-8 or UTF-16.
[[nodiscard]] Result<std::vector<json::value>> parse_documents(std::string bytes);

/// What an unquoted YAML scalar means.
[[nodiscard]] json::value resolve_plain_scalar(std::string_view text);

}  // namespace dray::api
