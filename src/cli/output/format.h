#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <utility>

namespace dray::cli {

/// The values of --output.
enum class Format : std::uint8_t { Table, Wide, Json, Yaml, Name, Html };
inline constexpr std::array<std::string_view, 6> format_names{"table", "wide", "json", "yaml", "name", "html"};

[[nodiscard]] inline std::string_view name_of(Format format) { return format_names.at(std::to_underlying(format)); }
[[nodiscard]] constexpr bool is_json_or_yaml(Format format) { return format == Format::Json || format == Format::Yaml; }

/// How a command that lists devices prints them.
struct ListStyle {
  Format format = Format::Table;
  bool no_headers = false;
};

}  // namespace dray::cli
