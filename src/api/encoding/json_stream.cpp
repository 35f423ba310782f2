#include "api/encoding/json_stream.h"

#include <algorithm>
#include <string>

#include "api/encoding/lenient_json.h"
#include "api/encoding/yaml.h"
#include "base/prefetcher.h"

namespace dray::api {
namespace {

constexpr std::size_t kibibyte = 1024;
/// No object of Kubernetes is longer than this, even when it is indented.
constexpr std::size_t longest_object = 8192 * kibibyte;
constexpr std::size_t first_batch_bytes = 16 * kibibyte;
/// A list that has no batch of this length is not worth a thread.
constexpr std::size_t threaded_batch_bytes = 256 * kibibyte;

/// A batch costs time for all of its text, however few items that yields. So batches grow only as they are used.
std::size_t next_batch_bytes(std::size_t used_bytes, std::size_t items, ParseAhead ahead) {
  const std::size_t usual = ahead == ParseAhead::Yes ? threaded_batch_bytes : 64 * kibibyte;
  // The item that is cut off at the end is parsed twice, so a batch should have several.
  const std::size_t for_several = 8 * used_bytes / items;
  return std::clamp(std::max(for_several, std::min(4 * used_bytes, usual)), kibibyte, longest_object);
}

}  // namespace

/// Some items of a list. It does not refer to the stream, which may meanwhile be parsing the next ones.
struct JsonStream::Batch {
  Result<> outcome;
  Document items;
  std::size_t first_line = 0;
  /// The text of the one item, if `parse_value_at` has had to read it.
  std::string original;
  bool is_last = false;

  [[nodiscard]] std::size_t line_of(const Field& item, std::string_view path) const {
    if (!original.empty()) return first_line + line_in_document(original, path) - 1;
    return first_line + count_line_feeds(items.text_before(*item.node())) + line_in_document(item.node()->text, path) -
           1;
  }
};

Result<> JsonStream::read(const DocumentSink& sink) {
  while (has_more()) {
    text_.release(at_);
    document_start_ = at_;
    const std::size_t start = at_;
    const std::size_t first_line = text_.line_at(start);
    const Document parsed(DRAY_TRY(document(sink)));
    const auto line_of = [&](std::string_view path) {
      return start < text_.start() ? first_line
                                   : first_line + line_in_document(text_.read(start, at_ - start), path) - 1;
    };
    DRAY_TRY(sink.on_document({Field(parsed), line_of}));
  }
  return {};
}

bool JsonStream::has_more() {
  for (;;) {
    const std::string_view ahead = text_.read(at_, kibibyte);
    const std::size_t spaces = std::min(ahead.find_first_not_of(" \t\r\n"), ahead.size());
    at_ += spaces;
    if (ahead.empty() || spaces < ahead.size()) return !ahead.empty();
  }
}

bool JsonStream::skip(char symbol) {
  if (!has_more() || !text_.read(at_, 1).starts_with(symbol)) return false;
  ++at_;
  return true;
}

Result<> JsonStream::expect(char symbol) {
  if (skip(symbol)) return {};
  return refuse(has_more() ? json::error::syntax : json::error::incomplete);
}

std::unexpected<Error> JsonStream::refuse(json::error_code error) {
  is_not_json_ = error != json::error::incomplete;
  return syntax_error(text_.line_at(at_), error);
}

Result<json::value> JsonStream::value() {
  for (std::size_t wanted = 64 * kibibyte;; wanted *= 4) {
    const std::string_view ahead = text_.read(at_, wanted);
    std::size_t length = 0;
    json::error_code error;
    json::value parsed = parse_value_at(ahead, length, error);
    // What the parser refuses can be replaced only once the whole value is at hand.
    const bool needs_more = error == json::error::incomplete || length == wanted || (error && wanted < longest_object);
    if (needs_more && ahead.size() == wanted) continue;
    at_ += length;
    if (error) return refuse(error);
    return parsed;
  }
}

Result<json::value> JsonStream::document(const DocumentSink& sink) {
  if (skip('[')) return DRAY_TRY(items(nullptr, sink));
  if (!skip('{')) return value();
  json::object head;
  if (skip('}')) return head;
  do {
    const json::value key = DRAY_TRY(value());
    if (!key.is_string()) return refuse(json::error::syntax);
    DRAY_TRY(expect(':'));
    json::value member = key == "items" && skip('[') ? DRAY_TRY(items(&head, sink)) : DRAY_TRY(value());
    head[key.get_string()] = std::move(member);
  } while (skip(','));
  DRAY_TRY(expect('}'));
  return head;
}

Result<json::array> JsonStream::items(const json::object* head, const DocumentSink& sink) {
  json::array left;
  if (skip(']')) return left;
  batch_bytes_ = first_batch_bytes;
  Prefetcher<Batch> batches([this](Batch& batch) {
    batch.outcome = parse_next_items(batch);
    return batch.outcome && !batch.is_last;
  });
  for (;;) {
    const Batch& batch = batches.next();
    DRAY_TRY(batch.outcome);
    if (ahead_ == ParseAhead::Yes && !batch.is_last && !batches.is_started() && batch_bytes_ >= threaded_batch_bytes)
      batches.start_thread();
    for (const Field& item : Field(batch.items).items()) {
      const auto line_of = [&](std::string_view path) { return batch.line_of(item, path); };
      const bool is_consumed = DRAY_TRY(sink.on_item({{item, line_of}, head, left.size()}));
      left.push_back(is_consumed ? json::value() : DRAY_TRY(read_fields(item, std::mem_fn(&Field::to_value))));
    }
    if (batch.is_last) break;
  }
  DRAY_TRY(expect(']'));
  return left;
}

Result<> JsonStream::parse_next_items(Batch& batch) {
  if (!has_more()) return refuse(json::error::incomplete);
  text_.release(at_);
  const std::size_t start = at_;
  batch.first_line = text_.line_at(start);
  batch.original.clear();
  at_ += batch.items.parse_leading_objects(text_.read(start, batch_bytes_));
  if (at_ == start) {
    batch.items.assign_list_of(DRAY_TRY(value()));
    batch.original = text_.read(start, at_ - start);
  }
  batch_bytes_ = next_batch_bytes(at_ - start, Field(batch.items).items().size(), ahead_);
  batch.is_last = !skip(',');
  return {};
}

}  // namespace dray::api
