#include <charconv>
#include <map>
#include <tuple>

#include <yaml.h>

#include "api/encoding/json_stream.h"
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

/// Builds values from libyaml's events by recursive descent.
class YamlReader {
 public:
  explicit YamlReader(std::string_view text) {
    yaml_parser_initialize(&parser_);
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const yaml_char_t*>(text.data()), text.size());
  }
  YamlReader(const YamlReader&) = delete;
  YamlReader& operator=(const YamlReader&) = delete;
  ~YamlReader() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  Result<std::vector<json::value>> documents() {
    std::vector<json::value> values;
    while (DRAY_TRY(next()) != YAML_STREAM_END_EVENT) {
      if (event_.type != YAML_DOCUMENT_START_EVENT) continue;
      DRAY_TRY(next());
      values.push_back(DRAY_TRY(node(0)));
    }
    return values;
  }

  /// Follows a path into a document, and sets `line` to that of the deepest field on the path that exists.
  Result<> locate(std::size_t document, std::string_view path, std::size_t& line) {
    for (std::size_t seen = 0; seen <= document; seen += event_.type == YAML_DOCUMENT_START_EVENT ? 1 : 0) {
      if (DRAY_TRY(next()) == YAML_STREAM_END_EVENT) return {};
    }
    DRAY_TRY(next());
    do {
      line = event_.start_mark.line + 1;
    } while (DRAY_TRY(step_into(path)));
    return {};
  }

 private:
  struct Anchored {
    json::value value;
    std::size_t size = 0;
    std::size_t depth = 0;
  };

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

  /// Moves from the start of a collection to the start of the value that `path` begins with, and drops that part of it.
  Result<bool> step_into(std::string_view& path) {
    const bool is_list = event_.type == YAML_SEQUENCE_START_EVENT;
    if (path.empty() || (!is_list && event_.type != YAML_MAPPING_START_EVENT)) return false;
    for (std::size_t index = 0; DRAY_TRY(next()) != (is_list ? YAML_SEQUENCE_END_EVENT : YAML_MAPPING_END_EVENT);
         ++index) {
      if (!is_list && event_.type != YAML_SCALAR_EVENT) return false;
      const std::string step = is_list ? fmt::format("[{}]", index) : std::string(scalar_text());
      if (!is_list) DRAY_TRY(next());
      if (path == step || path.starts_with(step + ".") || path.starts_with(step + "[")) {
        path.remove_prefix(step.size() + (path.starts_with(step + ".") ? 1 : 0));
        return true;
      }
      DRAY_TRY(skip_value());
    }
    return false;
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

  /// The value that starts at the current event.
  Result<json::value> node(std::size_t depth) {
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
      json::array& array = value.emplace_array();
      while (DRAY_TRY(next()) != YAML_SEQUENCE_END_EVENT) array.push_back(DRAY_TRY(node(depth + 1)));
    } else {
      anchor = view_of(event_.data.mapping_start.anchor);
      json::object& object = value.emplace_object();
      while (DRAY_TRY(next()) != YAML_MAPPING_END_EVENT) DRAY_TRY(member(object, depth + 1));
    }
    if (!anchor.empty()) anchors_[anchor] = {.value = value, .size = size_ - size_before, .depth = deepest_ - depth};
    deepest_ = std::max(deepest_, deepest_before);
    return value;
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
    json::value value = DRAY_TRY(node(depth));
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

Result<std::vector<json::value>> parse_yaml(std::string_view text) { return YamlReader(text).documents(); }

std::size_t line_of(std::string_view text, std::size_t document, std::string_view path) {
  std::size_t line = 1;
  std::ignore = YamlReader(text).locate(document, path, line);
  return line;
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
