#include "api/encoding/document.h"

#include <stdexcept>
#include <string>

#include <simdjson.h>

#include "base/text.h"

namespace dray::api {
namespace {

namespace ondemand = simdjson::ondemand;

bool is_seldom_needed(std::string_view parent, std::string_view key) {
  return (key == "managedFields" && parent == "metadata") || (key == "images" && parent == "status");
}

/// Appends the nodes of simdjson's values. Each function returns false for JSON that is faulty or cut off.
class NodeBuilder {
 public:
  NodeBuilder(ondemand::document& document, std::vector<JsonNode>& nodes) : document_(document), nodes_(nodes) {}

  [[nodiscard]] bool add(ondemand::value value, std::string_view key, std::string_view parent, std::size_t depth) {
    const std::string_view token = value.raw_json_token();
    const std::size_t index = nodes_.size();
    JsonNode& node = nodes_.emplace_back(key, token);
    if (token.starts_with('"')) {
      node.kind = json::kind::string;
      return !value.get_string().get(node.text);
    }
    if (!token.starts_with('{') && !token.starts_with('[')) return read_scalar(value, node);
    // The other readers allow `deepest_nesting` for each item of a list, and must be able to hand over such a list.
    if (depth > 2 * deepest_nesting) return false;

    const bool is_object = token.starts_with('{');
    node.kind = is_object ? json::kind::object : json::kind::array;
    if (!(is_object ? add_members(value, key, depth) : add_elements(value, is_seldom_needed(parent, key), depth)))
      return false;
    const char* end = nullptr;
    if (document_.current_location().get(end)) return false;
    nodes_[index].text = {token.begin(), end};
    nodes_[index].size = static_cast<std::uint32_t>(nodes_.size() - index);
    return true;
  }

 private:
  static bool read_scalar(ondemand::value value, JsonNode& node) {
    node.text = trim(node.text);
    if (node.text == "null") return true;
    node.kind = json::kind::bool_;
    if (node.text == "true" || node.text == "false") return true;
    node.kind = json::kind::int64;
    if (!value.get_int64().error()) return true;
    node.kind = json::kind::double_;
    return !value.get_double().error();
  }

  bool add_members(ondemand::value value, std::string_view own_key, std::size_t depth) {
    ondemand::object object;
    if (value.get_object().get(object)) return false;
    for (auto member : object) {
      std::string_view key;
      ondemand::value content;
      if (member.unescaped_key().get(key) || member.value().get(content) || !add(content, key, own_key, depth + 1))
        return false;
    }
    return true;
  }

  bool add_elements(ondemand::value value, bool is_skipped, std::size_t depth) {
    ondemand::array array;
    if (value.get_array().get(array)) return false;
    if (is_skipped) return !array.raw_json().error();
    for (auto element : array) {
      ondemand::value content;
      if (element.get(content) || !add(content, {}, {}, depth + 1)) return false;
    }
    return true;
  }

  ondemand::document& document_;
  std::vector<JsonNode>& nodes_;
};

}  // namespace

struct Document::Parser {
  /// Parses `[`, the elements and `ending`, and keeps the elements before the first faulty one.
  simdjson::error_code parse_list(std::string_view elements, std::string_view ending, std::vector<JsonNode>& nodes) {
    text.assign("[").append(elements).append(ending).append(simdjson::SIMDJSON_PADDING, '\0');
    nodes.assign(1, {.kind = json::kind::array});
    ondemand::document document;
    ondemand::array list;
    const std::size_t length = text.size() - simdjson::SIMDJSON_PADDING;
    if (const auto error = parser.iterate(text.data(), length, text.size()).get(document)) return error;
    if (const auto error = document.get_array().get(list)) return error;
    NodeBuilder builder(document, nodes);
    for (auto element : list) {
      ondemand::value value;
      if (element.get(value) || !builder.add(value, {}, {}, 1)) break;
      nodes.front().size = static_cast<std::uint32_t>(nodes.size());
    }
    return simdjson::SUCCESS;
  }

  std::string text;
  /// It holds the content of the strings.
  ondemand::parser parser;
};

Document::Document() : parser_(std::make_unique<Parser>()) {}

Document::Document(const json::value& value) : Document() {
  assign_list_of(value);
  root_ = 1;
}

Document::Document(Document&& other) noexcept = default;
Document& Document::operator=(Document&& other) noexcept = default;
Document::~Document() = default;

Result<Document> Document::parse(std::string_view text) {
  Document document;
  const std::size_t parsed = document.parse_leading_objects(text);
  document.root_ = 1;
  if (parsed > 0 && trim(text.substr(parsed)).empty() && document.root().next() == document.nodes_.front().next())
    return document;
  return Document(DRAY_TRY(parse_json(text)));
}

std::size_t Document::parse_leading_objects(std::string_view text) {
  // simdjson reads an object only when asked to, so it does not mind that the last one is cut off, unless that is
  // inside a string. A brace is seldom in one.
  const std::string_view elements = text.substr(0, text.rfind('}') + 1);
  if (parser_->parse_list(elements, "]", nodes_) == simdjson::UNCLOSED_STRING)
    parser_->parse_list(elements, "\"]", nodes_);

  JsonNode& list = nodes_.front();
  const JsonNode* last = nullptr;
  for (const JsonNode* node = list.first_child(); node != list.next() && node->kind == json::kind::object;
       node = node->next())
    last = node;
  list.size = last ? static_cast<std::uint32_t>(last->next() - &list) : 1;
  return last ? text_before(*last).size() + last->text.size() : 0;
}

void Document::assign_list_of(const json::value& value) {
  parser_->parse_list(to_compact_json(value), "]", nodes_);
  if (nodes_.front().size == 1) throw std::logic_error("a parser has produced a value that is not JSON");
}

std::string_view Document::text_before(const JsonNode& node) const {
  return {parser_->text.data() + 1, node.text.begin()};
}

}  // namespace dray::api
