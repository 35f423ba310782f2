#pragma once

#include <functional>
#include <string_view>

#include <boost/json/stream_parser.hpp>

#include "api/encoding/json.h"

namespace dray::api {

/// The string that `parse_value_at` and the YAML reader put in place of a value that they cannot represent.
inline constexpr std::string_view unrepresentable_value = "dray: a value that cannot be represented";

/// Parses the value that starts at `at`, and moves `at` past it or to the error.
///
/// Kubernetes passes drivers' opaque parameters on as a tenant wrote them, and accepts more than this parser does. So
/// `unrepresentable_value` replaces what is nested too deeply or has a vast exponent, and U+FFFD what is not Unicode.
[[nodiscard]] json::value parse_value_at(json::stream_parser& parser, std::string_view text, std::size_t& at,
                                         json::error_code& error, const json::storage_ptr& storage = {});

/// Parses a text of JSON documents. The items of a list are handed over one by one, so that a large one is never in
/// memory whole.
class JsonStream {
 public:
  struct Item {
    /// The item itself. It is valid only during the call of OnItem.
    const json::value& value;
    /// The members of the list that come before "items".
    const json::object& head;
    std::size_t index;
    std::size_t offset;
  };

  /// Receives one item, and returns whether it has consumed it. A consumed item is null in the returned document.
  using OnItem = std::function<Result<bool>(const Item&)>;

  explicit JsonStream(std::string_view text);

  /// Skips to the next document; false if there is none.
  [[nodiscard]] bool has_more();
  [[nodiscard]] std::size_t offset() const { return at_; }
  [[nodiscard]] Result<json::value> next(const OnItem& on_item);

  /// Parses values that are separated by commas, as inside a list but without the brackets.
  [[nodiscard]] Result<json::array> elements(const json::object& head, const OnItem& on_item);

  /// After an error: whether the text breaks JSON's grammar, as YAML's flow style does, and not merely ends too soon.
  [[nodiscard]] bool is_not_json() const { return is_not_json_; }

 private:
  [[nodiscard]] bool skip(char symbol);
  [[nodiscard]] Result<> expect(char symbol);
  [[nodiscard]] Result<json::value> value(const json::storage_ptr& storage = {});
  [[nodiscard]] Result<json::array> items(const json::object& head, const OnItem& on_item);
  [[nodiscard]] std::unexpected<Error> refuse(json::error_code error);

  std::string_view text_;
  std::size_t at_ = 0;
  bool is_not_json_ = false;
  json::stream_parser parser_;
};

}  // namespace dray::api
