#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "api/encoding/json.h"

namespace dray::api {

/// One value of a Document. The values inside a list or an object follow it in memory.
struct JsonNode {
  /// Empty unless the value is a member of an object.
  std::string_view key;
  /// A string's content, and any other value's JSON.
  std::string_view text;
  /// How many nodes the value takes up, with this one.
  std::uint32_t size = 1;
  json::kind kind = json::kind::null;

  [[nodiscard]] const JsonNode* first_child() const { return this + 1; }
  /// The node after this value: its next sibling, if it has one.
  [[nodiscard]] const JsonNode* next() const { return this + size; }
};

/// JSON that simdjson has parsed, to be read through Field.
///
/// metadata.managedFields and status.images are half of a Pod and a Node, and dray seldom needs them. So they are
/// neither parsed nor checked: they have their text, and no children.
class Document {
 public:
  Document();
  explicit Document(const json::value& value);
  Document(Document&& other) noexcept;
  Document& operator=(Document&& other) noexcept;
  ~Document();

  /// Parses exactly one JSON value. An error names the line.
  [[nodiscard]] static Result<Document> parse(std::string_view text);

  /// Parses the objects, separated by commas, that a text starts with, up to the first one that is cut off or that
  /// simdjson refuses. They become the list that is the root. Returns how many bytes they take up.
  std::size_t parse_leading_objects(std::string_view text);
  /// Makes the root a list of this one value.
  void assign_list_of(const json::value& value);

  [[nodiscard]] const JsonNode& root() const { return nodes_.at(root_); }
  /// The text that the nodes were parsed from, up to one of the lists or objects.
  [[nodiscard]] std::string_view text_before(const JsonNode& node) const;

 private:
  struct Parser;

  /// On the heap, so that the nodes' views of its text survive a move.
  std::unique_ptr<Parser> parser_;
  std::vector<JsonNode> nodes_;
  std::size_t root_ = 0;
};

}  // namespace dray::api
