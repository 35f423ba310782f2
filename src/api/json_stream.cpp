#include "api/json_stream.h"

#include <vector>

#include <boost/json/monotonic_resource.hpp>

namespace dray::api {
namespace {

json::parse_options item_options() {
  json::parse_options options;
  options.max_depth = deepest_nesting;
  return options;
}

}  // namespace

JsonStream::JsonStream(std::string_view text) : text_(text), parser_({}, item_options()) {}

bool JsonStream::has_more() {
  at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
  return at_ < text_.size();
}

bool JsonStream::skip(char symbol) {
  if (!has_more() || text_[at_] != symbol) return false;
  ++at_;
  return true;
}

Result<> JsonStream::expect(char symbol) {
  if (skip(symbol)) return {};
  return refuse(has_more() ? json::error::syntax : json::error::incomplete);
}

std::unexpected<Error> JsonStream::refuse(json::error_code error) {
  is_not_json_ = error != json::error::incomplete;
  return syntax_error(text_, at_, error);
}

Result<json::value> JsonStream::value(json::storage_ptr storage) {
  json::error_code error;
  parser_.reset(std::move(storage));
  at_ += parser_.write_some(text_.substr(at_), error);
  if (!error && !parser_.done()) parser_.finish(error);
  Result<json::value> parsed = error ? Result<json::value>(refuse(error)) : parser_.release();
  parser_.reset();  // It must not outlive the storage of what it has half built.
  return parsed;
}

Result<json::array> JsonStream::elements(const json::object& head, const OnItem& on_item) {
  json::array left;
  std::vector<unsigned char> scratch(std::size_t{1} << 16U);
  do {
    const std::size_t start = has_more() ? at_ : text_.size();
    json::monotonic_resource arena(scratch.data(), scratch.size());
    const json::value item = DRAY_TRY(value(&arena));
    const bool taken = DRAY_TRY(on_item({.value = item, .head = head, .index = left.size(), .offset = start}));
    left.push_back(taken ? json::value() : item);
  } while (skip(','));
  return left;
}

Result<json::array> JsonStream::items(const json::object& head, const OnItem& on_item) {
  if (skip(']')) return json::array();
  json::array left = DRAY_TRY(elements(head, on_item));
  DRAY_TRY(expect(']'));
  return left;
}

Result<json::value> JsonStream::next(const OnItem& on_item) {
  if (!skip('{')) return value();
  json::object head;
  if (skip('}')) return head;
  do {
    const json::value key = DRAY_TRY(value());
    if (!key.is_string()) return refuse(json::error::syntax);
    DRAY_TRY(expect(':'));
    json::value member = key == "items" && skip('[') ? DRAY_TRY(items(head, on_item)) : DRAY_TRY(value());
    head[key.get_string()] = std::move(member);
  } while (skip(','));
  DRAY_TRY(expect('}'));
  return head;
}

}  // namespace dray::api
