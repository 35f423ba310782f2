#include "api/encoding/field.h"

#include <algorithm>
#include <charconv>

#include "api/encoding/lenient_json.h"
#include "base/lookup.h"

namespace dray::api {
namespace {

/// The Document has checked that the text is such a number.
template <class Number>
Number number_in(const JsonNode& node) {
  Number number = 0;
  std::from_chars(node.text.data(), node.text.data() + node.text.size(), number);
  return number;
}

/// Most keys of one length differ in their first letter, which saves the call of memcmp.
bool is_same_key(std::string_view a, std::string_view b) {
  return a.size() == b.size() && (a.empty() || a.front() == b.front()) && a == b;
}

/// Of a key that repeats, the last counts, as in kubectl.
const JsonNode* find_member(const JsonNode& object, std::string_view key) {
  const JsonNode* found = nullptr;
  for (const JsonNode* member = object.first_child(); member != object.next(); member = member->next()) {
    if (is_same_key(member->key, key)) found = member;
  }
  return found;
}

}  // namespace

std::string FieldError::path_in(const Field& root) const {
  std::string path;
  const JsonNode* node = root.node();
  if (!node || std::less()(at_, node) || !std::less()(at_, node->next())) return path;
  while (node != at_) {
    const JsonNode* child = node->first_child();
    std::size_t index = 0;
    for (; child->next() <= at_; child = child->next()) ++index;
    path += node->kind == json::kind::array ? fmt::format("[{}]", index)
                                            : fmt::format("{}{}", path.empty() ? "" : ".", child->key);
    node = child;
  }
  return path;
}

Error FieldError::explain(std::string_view path) const {
  return {.fault = Fault::BadInput, .message = path.empty() ? what() : fmt::format("{}: {}", path, what())};
}

void Field::refuse_type(std::string_view expected) const {
  const bool is_number = node_->kind == json::kind::int64 || node_->kind == json::kind::double_;
  refuse(fmt::format("expected {}, found {}", expected, is_number ? "number" : json::to_string(node_->kind)));
}

std::size_t Field::count_children() const {
  std::size_t children = 0;
  for (const JsonNode* child = node_->first_child(); child != node_->next(); child = child->next()) ++children;
  return children;
}

Field Field::operator[](std::string_view key) const {
  if (!node_) return {};
  expect(json::kind::object, "an object");
  const JsonNode* member = find_member(*node_, key);
  return member ? Field(*member) : Field();
}

bool Field::has(std::string_view key) const {
  if (!node_) return false;
  expect(json::kind::object, "an object");
  return find_member(*node_, key) != nullptr;
}

json::value Field::to_value() const {
  if (!node_) return nullptr;
  if (node_->kind == json::kind::string) return json::string(node_->text);
  Result<json::value> value = parse_json(node_->text);
  if (!value) refuse("it has a value that cannot be represented");
  return *std::move(value);
}

std::string_view Field::view() const {
  if (!node_) return {};
  expect(json::kind::string, "a string");
  return node_->text;
}

std::string Field::loose_text() const {
  if (!node_) return {};
  if (node_->kind == json::kind::double_) return fmt::format("{}", number_in<double>(*node_));
  return std::string(node_->kind == json::kind::int64 || node_->kind == json::kind::bool_ ? node_->text : view());
}

SharedString Field::loose_shared() const {
  return node_ && node_->kind == json::kind::string ? shared() : SharedString(loose_text());
}

std::string_view Field::required_view(std::string_view key) const {
  const std::string_view found = (*this)[key].view();
  if (found.empty()) refuse(fmt::format("{} is missing", key));
  return found;
}

std::int64_t Field::integer(std::int64_t otherwise) const {
  if (!node_) return otherwise;
  expect(json::kind::int64, "an integer");
  return number_in<std::int64_t>(*node_);
}

std::size_t Field::count() const { return static_cast<std::size_t>(std::max<std::int64_t>(integer(), 0)); }

bool Field::flag() const {
  if (!node_) return false;
  expect(json::kind::bool_, "true or false");
  return node_->text == "true";
}

std::optional<Time> Field::time() const {
  if (!node_) return std::nullopt;
  return unwrap(parse_time(view()));
}

std::vector<Field> Field::items() const {
  return list([](const Field& item) { return item; });
}

std::vector<std::pair<std::string_view, Field>> Field::members() const {
  std::vector<std::pair<std::string_view, Field>> fields;
  if (!node_) return fields;
  expect(json::kind::object, "an object");
  fields.reserve(count_children());
  for (const JsonNode* member = node_->first_child(); member != node_->next(); member = member->next())
    fields.emplace_back(member->key, Field(*member));
  return fields;
}

UnknownFields Field::rest(std::initializer_list<std::string_view> modelled) const {
  if (!node_) return {};
  expect(json::kind::object, "an object");
  json::object others;
  for (const JsonNode* member = node_->first_child(); member != node_->next(); member = member->next()) {
    if (member->kind != json::kind::null && !contains(modelled, member->key))
      others[member->key] = Field(*member).to_value();
  }
  if (others.empty()) return {};
  UnknownFields rest{to_compact_json(others)};
  // These members are kept in order to be written back, which must never change them.
  if (rest.json.contains(unrepresentable_value)) refuse("an unknown field has a value that cannot be represented");
  return rest;
}

}  // namespace dray::api
