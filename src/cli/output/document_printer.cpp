#include "cli/output/document_printer.h"

#include "api/encoding/yaml.h"
#include "api/jsonpath/evaluator.h"

namespace dray::cli {
namespace {

void end_output_unless(const Result<>& printed) {
  if (!printed)
    fail_output("the template of -o does not fit the output: " + printed.error().message + " (see: -o json)");
}

std::span<const json::value> items_of(const json::value& document) {
  const json::value* items = document.is_object() ? document.get_object().if_contains("items") : nullptr;
  if (!items || !items->is_array()) return {&document, 1};
  return {items->get_array().data(), items->get_array().size()};
}

}  // namespace

void DocumentPrinter::print(const json::value& document) {
  end_output_unless(columns() ? print_rows(items_of(document)) : print_text(document));
}

void DocumentPrinter::print_each(std::span<const json::value> items) {
  if (columns()) return end_output_unless(print_rows(items));
  for (const json::value& item : items) {
    if (format_ == Format::Yaml) print_document("---\n");
    end_output_unless(print_text(item));
  }
}

const std::vector<api::jsonpath::Column>* DocumentPrinter::columns() const {
  if (format_ != Format::Template) return nullptr;
  return std::get_if<std::vector<api::jsonpath::Column>>(&format_.output_template->parsed);
}

Result<> DocumentPrinter::print_text(const json::value& document) const {
  if (format_ == Format::Template) {
    const auto& parts = std::get<api::jsonpath::Template>(format_.output_template->parsed);
    print_document(DRAY_TRY(api::jsonpath::render(parts, document)));
  } else {
    print_document(format_ == Format::Yaml ? api::to_yaml(document) : api::to_pretty_json(document));
  }
  return {};
}

Result<> DocumentPrinter::print_rows(std::span<const json::value> items) {
  std::vector<Row> rows;
  if (awaits_header_) {
    Row& header = rows.emplace_back();
    for (const api::jsonpath::Column& column : *columns()) header.emplace_back(column.header);
  }
  awaits_header_ = false;
  for (const json::value& item : items) {
    Row& row = rows.emplace_back();
    for (const api::jsonpath::Column& column : *columns())
      row.emplace_back(DRAY_TRY(api::jsonpath::render(column, item)));
  }
  table_.print(rows);
  return {};
}

}  // namespace dray::cli
