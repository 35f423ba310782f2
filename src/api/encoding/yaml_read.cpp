#include <charconv>
#include <map>
#include <span>
#include <tuple>

#include <yaml.h>

#include "api/encoding/lenient_json.h"
#include "api/encoding/yaml.h"
#include "base/encoding.h"
#include "base/lookup.h"
#include "base/text.h"

namespace dray::api {
namespace {

/// How many values and bytes of text aliases may add to one stream.
constexpr std::size_t most_alias_expansion = 20'000'000;

/// The API server accepts no deeper value.
constexpr int deepest_skipped_nesting = 10'000;

constexpr auto null_spellings = std::to_array<std::string_view>({"", "~", "null", "Null", "NULL"});
constexpr auto true_spellings =
    std::to_array<std::string_view>({"true", "True", "TRUE", "yes", "Yes", "YES", "y", "Y", "on", "On", "ON"});
constexpr auto false_spellings =
    std::to_array<std::string_view>({"false", "False", "FALSE", "no", "No", "NO", "n", "N", "off", "Off", "OFF"});

std::optional<json::value> resolve_number(std::string_view text) {
  if (text.find_first_of("+-.0123456789") != 0) return std::nullopt;
  std::string digits = to_lower(text);
  const bool negative = digits.starts_with('-');
  if (negative || digits.starts_with('+')) digits.erase(0, 1);
  if (digits.empty() || (!is_digit(digits.front()) && digits.front() != '.')) return std::nullopt;
  std::erase(digits, '_');
  const char* const end = digits.data() + digits.size();

  int base = digits.starts_with('0') ? 8 : 10;
  if (digits.starts_with("0x")) base = 16;
  if (digits.starts_with("0b")) base = 2;
  const std::size_t prefix = base == 16 || base == 2 || digits.starts_with("0o") ? 2 : 0;
  std::int64_t integer = 0;
  if (const auto read = std::from_chars(digits.data() + prefix, end, integer, base);
      read.ec == std::errc{} && read.ptr == end && integer >= 0) {
    return json::value(negative ? -integer : integer);
  }
  double real = 0;
  if (const auto read = std::from_chars(digits.data(), end, real); read.ec == std::errc{} && read.ptr == end) {
    return json::value(negative ? -real : real);
  }
  return std::nullopt;
}

std::string_view view_of(const yaml_char_t* text) { return text ? reinterpret_cast<const char*>(text) : ""; }

/// Where a value starts. A document's marks are in the order of its text.
struct LineMark {
  std::size_t depth = 0;
  /// The value's key, or its index as "[2]".
  std::string step;
  std::size_t line = 1;
};

/// The line of the deepest field on a path that starts at the first of these marks.
std::size_t line_among(std::span<const LineMark> marks, std::string_view path) {
  if (marks.empty()) return 1;
  const LineMark* found = &marks.front();
  for (const LineMark& mark : marks.subspan(1)) {
    if (mark.depth <= found->depth) break;
    const bool is_next = path == mark.step || path.starts_with(mark.step + ".") || path.starts_with(mark.step + "[");
    if (mark.depth != found->depth + 1 || !is_next) continue;
    path.remove_prefix(mark.step.size() + (path.starts_with(mark.step + ".") ? 1 : 0));
    found = &mark;
  }
  return found->line;
}

/// Builds values from libyaml's events by recursive descent.
class YamlReader {
 public:
  /// The items of a document's list go to the sink, if there is one.
  explicit YamlReader(TextWindow& text, const DocumentSink* sink = nullptr) : text_(text), sink_(sink) {
    yaml_parser_initialize(&parser_);
    yaml_parser_set_input(&parser_, read_input, this);
  }
  YamlReader(const YamlReader&) = delete;
  YamlReader& operator=(const YamlReader&) = delete;
  ~YamlReader() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  /// Nothing at the end of the text.
  Result<std::optional<json::value>> next_document() {
    marks_.clear();
    while (DRAY_TRY(next()) != YAML_STREAM_END_EVENT) {
      if (event_.type != YAML_DOCUMENT_START_EVENT) continue;
      DRAY_TRY(next());
      return DRAY_TRY(node(0, ""));
    }
    return std::nullopt;
  }

  /// The line of a field in the latest document.
  [[nodiscard]] std::size_t line_of(std::string_view path) const { return line_among(marks_, path); }

 private:
  struct Anchored {
    json::value value;
    std::size_t size = 0;
    std::size_t depth = 0;
  };

  static int read_input(void* reader, unsigned char* buffer, std::size_t capacity, std::size_t* length) {
    YamlReader& self = *static_cast<YamlReader*>(reader);
    self.text_.release(self.offset_);
    *length = self.text_.read(self.offset_, capacity).copy(reinterpret_cast<char*>(buffer), capacity);
    self.offset_ += *length;
    return 1;
  }

  Result<yaml_event_type_t> next() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) != 0) return event_.type;
    const std::string_view problem = parser_.problem ? parser_.problem : "out of memory";
    if (parser_.error == YAML_READER_ERROR) {
      return fail(Fault::BadInput, "byte {}: not text ({})", parser_.problem_offset, problem);
    }
    return fail(Fault::BadInput, "line {}: invalid YAML ({})", parser_.problem_mark.line + 1, problem);
  }

  [[nodiscard]] std::unexpected<Error> refuse(std::string_view problem) const {
    return fail(Fault::BadInput, "line {}: {}", event_.start_mark.line + 1, problem);
  }

  [[nodiscard]] std::string_view scalar_text() const {
    return {reinterpret_cast<const char*>(event_.data.scalar.value), event_.data.scalar.length};
  }

  Result<> skip_value() {
    for (int open = 0;; DRAY_TRY(next())) {
      if (event_.type == YAML_SEQUENCE_START_EVENT || event_.type == YAML_MAPPING_START_EVENT) ++open;
      if (event_.type == YAML_SEQUENCE_END_EVENT || event_.type == YAML_MAPPING_END_EVENT) --open;
      if (open == 0) return {};
      if (open > deepest_skipped_nesting) return refuse("nested too deeply");
    }
  }

  /// Skips a value that is nested too deeply. Only drivers' opaque parameters are, and dray does not need them.
  Result<json::value> skip_too_deep() {
    const std::unexpected<Error> refusal = refuse("nested too deeply");
    if (!skip_value()) return refusal;
    return json::string(unrepresentable_value);
  }

  /// The value that starts at the current event. `parent` is the mapping that it is a member of, if any.
  Result<json::value> node(std::size_t depth, const std::string& step, const json::object* parent = nullptr) {
    marks_.push_back({depth, step, event_.start_mark.line + 1});
    if (depth > deepest_nesting) return skip_too_deep();
    if (event_.type == YAML_ALIAS_EVENT) return alias(depth);
    const std::size_t size_before = size_++;
    const std::size_t deepest_before = std::exchange(deepest_, depth);
    std::string anchor;
    json::value value;
    if (event_.type == YAML_SCALAR_EVENT) {
      anchor = view_of(event_.data.scalar.anchor);
      size_ += scalar_text().size();
      const bool plain =
          event_.data.scalar.style == YAML_PLAIN_SCALAR_STYLE && view_of(event_.data.scalar.tag) != YAML_STR_TAG;
      value = plain ? resolve_plain_scalar(scalar_text()) : json::value(scalar_text());
    } else if (event_.type == YAML_SEQUENCE_START_EVENT) {
      anchor = view_of(event_.data.sequence_start.anchor);
      const bool is_list_of_items = sink_ && anchor.empty() && (depth == 0 || (depth == 1 && step == "items"));
      value = DRAY_TRY(elements(depth + 1, is_list_of_items, parent));
    } else {
      anchor = view_of(event_.data.mapping_start.anchor);
      json::object& object = value.emplace_object();
      while (DRAY_TRY(next()) != YAML_MAPPING_END_EVENT) DRAY_TRY(member(object, depth + 1));
    }
    if (!anchor.empty()) anchors_[anchor] = {.value = value, .size = size_ - size_before, .depth = deepest_ - depth};
    deepest_ = std::max(deepest_, deepest_before);
    return value;
  }

  Result<json::array> elements(std::size_t depth, bool are_for_sink, const json::object* head) {
    json::array array;
    while (DRAY_TRY(next()) != YAML_SEQUENCE_END_EVENT) {
      const std::size_t first_mark = marks_.size();
      array.push_back(DRAY_TRY(node(depth, fmt::format("[{}]", array.size()))));
      if (are_for_sink) offer_last_item(array, head, first_mark);
    }
    return array;
  }

  /// An item that the sink refuses stays in its document, which may show a better reason: that it is cut short, say.
  void offer_last_item(json::array& items, const json::object* head, std::size_t first_mark) {
    item_.assign_list_of(items.back());
    const auto line_in_item = [&](std::string_view path) {
      return line_among(std::span(marks_).subspan(first_mark), path);
    };
    const Result<bool> is_consumed =
        sink_->on_item({{Field(*item_.root().first_child()), line_in_item}, head, items.size() - 1});
    if (!is_consumed.value_or(false)) return;
    items.back() = nullptr;
    marks_.resize(first_mark);
  }

  Result<json::value> alias(std::size_t depth) {
    const Anchored* anchored = find_in(anchors_, view_of(event_.data.alias.anchor));
    if (!anchored) return refuse(fmt::format("unknown anchor \"{}\"", view_of(event_.data.alias.anchor)));
    size_ += anchored->size;
    expansion_ += anchored->size;
    deepest_ = std::max(deepest_, depth + anchored->depth);
    if (expansion_ > most_alias_expansion || deepest_ > deepest_nesting) return refuse("aliases expand too far");
    return anchored->value;
  }

  Result<> member(json::object& object, std::size_t depth) {
    if (event_.type != YAML_SCALAR_EVENT) return refuse("a key must be text");
    const std::string key(scalar_text());
    // Concatenating two files without "---" repeats keys; keeping the last would silently lose the first file.
    if (depth == 1 && object.contains(key) && (key == "items" || key == "kind")) {
      return refuse(fmt::format("\"{}\" appears twice; separate documents with a line of ---", key));
    }
    size_ += key.size();
    DRAY_TRY(next());
    json::value value = DRAY_TRY(node(depth, key, &object));
    if (key != "<<") {
      object[key] = std::move(value);
      return {};
    }
    for (const json::value& source : value.is_array() ? value.get_array() : json::array(1, value)) {
      if (!source.is_object()) return refuse("<< can merge only mappings");
      for (const auto& merged : source.get_object()) object.emplace(merged.key(), merged.value());
    }
    return {};
  }

  TextWindow& text_;
  std::size_t offset_ = 0;
  const DocumentSink* sink_;
  Document item_;
  std::vector<LineMark> marks_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  std::map<std::string, Anchored, std::less<>> anchors_;
  std::size_t size_ = 0;
  std::size_t expansion_ = 0;
  std::size_t deepest_ = 0;
};

}  // namespace

json::value resolve_plain_scalar(std::string_view text) {
  if (contains(null_spellings, text)) return nullptr;
  if (contains(true_spellings, text)) return true;
  if (contains(false_spellings, text)) return false;
  if (auto number = resolve_number(text)) return *std::move(number);
  return json::string(text);
}

Result<std::vector<json::value>> parse_yaml(std::string_view text) {
  TextWindow window(text);
  YamlReader reader(window);
  std::vector<json::value> documents;
  while (auto document = DRAY_TRY(reader.next_document())) documents.push_back(*std::move(document));
  return documents;
}

Result<> read_yaml_stream(TextWindow& text, const DocumentSink& sink) {
  YamlReader reader(text, &sink);
  while (const auto value = DRAY_TRY(reader.next_document())) {
    const Document document(*value);
    DRAY_TRY(sink.on_document({Field(document), [&](std::string_view path) { return reader.line_of(path); }}));
  }
  return {};
}

std::size_t line_in_document(std::string_view text, std::string_view path) {
  TextWindow window(text);
  YamlReader reader(window);
  std::ignore = reader.next_document();
  return reader.line_of(path);
}

Result<std::vector<json::value>> parse_documents(std::string bytes) {
  const std::string text = DRAY_TRY(to_utf8(std::move(bytes)));
  const bool looks_like_json = trim(text).starts_with('{') || trim(text).starts_with('[');
  auto documents = looks_like_json ? parse_json_sequence(text) : parse_yaml(text);
  if (!documents && looks_like_json) {
    if (auto flow_style = parse_yaml(text)) documents = std::move(flow_style);
  }
  if (documents) std::erase(*documents, json::value());
  return documents;
}

}  // namespace dray::api
