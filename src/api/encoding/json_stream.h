#pragma once

#include <cstddef>

#include "api/encoding/document_sink.h"
#include "api/encoding/text_window.h"

namespace dray::api {

/// Whether a second thread parses a list's next items while the sink works, which takes a few MiB.
enum class ParseAhead : bool { No, Yes };

/// Reads JSON documents that follow one another, whatever their layout.
///
/// simdjson parses the items of a list, many at a time. What surrounds them, and any item that simdjson refuses, goes
/// to `parse_value_at`, which is slower, but accepts all that Kubernetes does and says where an error is.
class JsonStream {
 public:
  JsonStream(TextWindow& text, std::size_t offset, ParseAhead ahead) : text_(text), at_(offset), ahead_(ahead) {}

  [[nodiscard]] Result<> read(const DocumentSink& sink);

  /// After an error: whether the text breaks JSON's grammar, as YAML's flow style does, and not merely ends too soon.
  [[nodiscard]] bool is_not_json() const { return is_not_json_; }

  /// The offset of the latest document that it has begun to read.
  [[nodiscard]] std::size_t document_start() const { return document_start_; }

 private:
  struct Batch;

  /// Skips white space; false if the text ends.
  [[nodiscard]] bool has_more();
  [[nodiscard]] bool skip(char symbol);
  [[nodiscard]] Result<> expect(char symbol);
  [[nodiscard]] Result<json::value> value();
  [[nodiscard]] Result<json::value> document(const DocumentSink& sink);
  /// Reads a list from after its opening bracket.
  [[nodiscard]] Result<json::array> items(const json::object* head, const DocumentSink& sink);
  [[nodiscard]] Result<> parse_next_items(Batch& batch);
  [[nodiscard]] std::unexpected<Error> refuse(json::error_code error);

  TextWindow& text_;
  std::size_t at_;
  std::size_t document_start_ = 0;
  ParseAhead ahead_;
  /// How much text the next batch is parsed from.
  std::size_t batch_bytes_ = 0;
  bool is_not_json_ = false;
};

}  // namespace dray::api
