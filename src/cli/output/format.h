#pragma once

#include <cstdint>

namespace dray::cli {

struct OutputTemplate;

/// How a command prints, as -o and --no-headers say. It is cheap to copy, and compares with `Format::Json` and the
/// like.
struct Format {
  enum class Type : std::uint8_t {
    Table,
    Wide,
    Json,
    Yaml,
    Name,
    Html,
    Template,  ///< jsonpath or custom-columns, which pick from what Json would print.
  };
  using enum Type;

  constexpr Format(Type chosen = Table) : type(chosen) {}
  constexpr bool operator==(Type other) const { return type == other; }

  Type type;
  bool no_headers = false;
  /// Set for Template. It belongs to the FlagSet that declares -o.
  const OutputTemplate* output_template = nullptr;
};

/// Whether the command is to pass its result to `print_json`, which also applies a template.
[[nodiscard]] constexpr bool is_json_or_yaml(Format format) {
  return format == Format::Json || format == Format::Yaml || format == Format::Template;
}

/// How a command that lists devices prints them.
struct ListStyle {
  Format format;

  [[nodiscard]] bool is_wide() const { return format == Format::Wide; }
  [[nodiscard]] bool has_header() const { return !format.no_headers; }
};

}  // namespace dray::cli
