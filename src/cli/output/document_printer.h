#pragma once

#include <span>
#include <variant>
#include <vector>

#include "api/jsonpath/syntax.h"
#include "cli/output/console.h"
#include "cli/output/format.h"

namespace dray::cli {

/// What follows -o jsonpath= or -o custom-columns=.
struct OutputTemplate {
  std::variant<api::jsonpath::Template, std::vector<api::jsonpath::Column>> parsed;
};

/// Prints JSON values as JSON, as YAML or through a template. A template that fails on a value ends the output with
/// `fail_output`.
class DocumentPrinter {
 public:
  explicit DocumentPrinter(Format format) : format_(format), awaits_header_(!format.no_headers) {}

  /// Prints a command's whole result. Custom columns make a row of each of its "items" or, if it has none, of itself.
  void print(const json::value& document);

  /// Prints the next items of a watch, each as a document or a row of its own.
  void print_each(std::span<const json::value> items);

 private:
  [[nodiscard]] const std::vector<api::jsonpath::Column>* columns() const;
  [[nodiscard]] Result<> print_text(const json::value& document) const;
  Result<> print_rows(std::span<const json::value> items);

  /// As in kubectl's tables.
  static constexpr std::size_t narrowest_column = 3;

  Format format_;
  bool awaits_header_;
  Table table_{narrowest_column};
};

}  // namespace dray::cli
