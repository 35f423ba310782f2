#pragma once

#include <functional>
#include <string_view>

#include <boost/json/stream_parser.hpp>

#include "api/json.h"

namespace dray::api {

/// Parses a text of JSON documents. The items of a list are handed over one by one, so that a large one is never in
/// memory whole.
class JsonStream {
 public:
  struct Item {
    /// Valid only during the call.
    const json::value& value;
    /// The members of the list that come before "items".
    const json::object& head;
    std::size_t index;
    std::size_t offset;
  };

  /// Returns whether it has dealt with the item. The document gets a null in place of one that it has.
  using OnItem = std::function<Result<bool>(const Item&)>;

  explicit JsonStream(std::string_view text);

  /// Skips to the next document; false if there is none.
  [[nodiscard]] bool has_more();
  [[nodiscard]] std::size_t offset() const { return at_; }
  [[nodiscard]] Result<json::value> next(const OnItem& on_item);

  /// Values with commas between them, as inside a list.
  [[nodiscard]] Result<json::array> elements(const json::object& head, const OnItem& on_item);

  /// After an error: whether the text breaks JSON's grammar, as YAML's flow style does, and not merely ends too soon.
  [[nodiscard]] bool is_not_json() const { return is_not_json_; }

 private:
  [[nodiscard]] bool skip(char symbol);
  [[nodiscard]] Result<> expect(char symbol);
  [[nodiscard]] Result<json::value> value(json::storage_ptr storage = {});
  [[nodiscard]] Result<json::array> items(const json::object& head, const OnItem& on_item);
  [[nodiscard]] std::unexpected<Error> refuse(json::error_code error);

  std::string_view text_;
  std::size_t at_ = 0;
  bool is_not_json_ = false;
  json::stream_parser parser_;
};

}  // namespace dray::api
