#include "api/jsonpath/parser.h"

#include <array>

#include "api/jsonpath/scanner.h"
#include "api/jsonpath/value_text.h"
#include "base/text.h"

namespace dray::api::jsonpath {
namespace {

/// How many ranges and brackets may be open at once, which bounds the recursion of the parser and the evaluator.
constexpr int most_levels = 16;

// The characters that end a member's name, in each place where a path can stand.
constexpr std::string_view name_ends = " \t\r\n.,[]{}$@";
constexpr std::string_view name_ends_in_filter = " \t\r\n.,[]{}$@!<>=)";
constexpr std::string_view name_ends_in_quotes = " \t\r\n.,[]{}$@'";

/// An operator comes before those that it starts with.
constexpr auto relations = std::to_array<std::pair<std::string_view, Relation>>({{"==", Relation::Equal},
                                                                                 {"!=", Relation::NotEqual},
                                                                                 {"<=", Relation::LessOrEqual},
                                                                                 {">=", Relation::GreaterOrEqual},
                                                                                 {"<", Relation::Less},
                                                                                 {">", Relation::Greater}});

class Parser {
 public:
  explicit Parser(std::string_view text) : scanner_(text) {}

  /// The parts up to the {end} of the range that is open or, as in kubectl, up to the end of the text.
  Result<Template> parts(int level) {
    Template parts;
    while (!scanner_.at_end()) {
      if (!scanner_.skip("{")) {
        parts.push_back({std::string(scanner_.text_until('{'))});
        continue;
      }
      scanner_.skip_spaces();
      if (scanner_.skip_word("end")) {
        if (level == 0) return scanner_.refuse("this {end} has no {range}");
        DRAY_TRY(close("}"));
        break;
      }
      parts.push_back(DRAY_TRY(expression(level)));
    }
    return parts;
  }

  /// A text that is one path, and may leave out its first dot.
  Result<Path> bare_path() {
    Path path;
    if (!scanner_.sees_any_of(".[$@")) path.push_back(member(name_ends));
    DRAY_TRY(append_steps(path, name_ends, 0));
    if (!scanner_.at_end()) return scanner_.expected(". or [");
    return path;
  }

 private:
  Result<> close(std::string_view bracket) {
    scanner_.skip_spaces();
    return scanner_.expect(bracket);
  }

  [[nodiscard]] Result<> check_level(int level) const {
    if (level > most_levels) return scanner_.refuse("the ranges and brackets are nested too deeply");
    return {};
  }

  /// What follows an opening brace.
  Result<Part> expression(int level) {
    if (scanner_.skip_word("range")) return range(level + 1);
    Operand found = DRAY_TRY(operand(name_ends, level));
    DRAY_TRY(close("}"));
    const auto* constant = std::get_if<json::value>(&found);
    if (!constant) return Part{std::get<Path>(std::move(found))};
    return Part{constant->is_string() ? std::string(constant->get_string()) : template_text(*constant)};
  }

  Result<Part> range(int level) {
    Range range;
    DRAY_TRY(append_steps(range.path, name_ends, level));
    DRAY_TRY(close("}"));
    range.body = DRAY_TRY(parts(level));
    return Part{std::move(range)};
  }

  Result<Operand> operand(std::string_view ends, int level) {
    scanner_.skip_spaces();
    if (scanner_.sees_constant()) return Operand(std::in_place_type<json::value>, DRAY_TRY(scanner_.constant()));
    if (scanner_.sees_name()) return scanner_.expected("a path that starts with a dot, or a text in quotes");
    Path path;
    DRAY_TRY(append_steps(path, ends, level));
    return Operand(std::in_place_type<Path>, std::move(path));
  }

  Step member(std::string_view ends) {
    if (scanner_.skip("*")) return {Children{}};
    return {Member{scanner_.name_until(ends)}};
  }

  /// Reads for as long as a step follows. As in kubectl, both $ and @ stand for the current value.
  Result<> append_steps(Path& path, std::string_view ends, int level) {
    DRAY_TRY(check_level(level));
    while (scanner_.sees_any_of(" $@.[")) {
      if (scanner_.skip("..")) {
        if (!path.empty() && std::holds_alternative<Descent>(path.back().operation))
          return scanner_.refuse("one .. follows another");
        path.push_back({Descent{}});
        if (scanner_.sees_name()) path.push_back(member(ends));
      } else if (scanner_.skip(".")) {
        path.push_back(member(ends));
      } else if (scanner_.skip("[?(")) {
        path.push_back(DRAY_TRY(filter(level + 1)));
      } else if (scanner_.skip("[")) {
        path.push_back(DRAY_TRY(subscripts(level + 1)));
      } else if (!scanner_.skip("$") && !scanner_.skip("@")) {
        scanner_.skip_spaces();
      }
    }
    return {};
  }

  /// What follows "[".
  Result<Step> subscripts(int level) {
    Union all;
    do {
      scanner_.skip_spaces();
      all.paths.push_back(DRAY_TRY(subscript(level)));
      scanner_.skip_spaces();
    } while (scanner_.skip(","));
    DRAY_TRY(scanner_.expect("]"));
    return Step{std::move(all)};
  }

  Result<Path> subscript(int level) {
    if (scanner_.skip("*")) return Path{{Slice{}}};
    if (scanner_.skip("'")) {
      // As in kubectl, the quotes hold a path and not one name, so a dot in a name needs its backslash here too.
      Path path{member(name_ends_in_quotes)};
      DRAY_TRY(append_steps(path, name_ends_in_quotes, level));
      DRAY_TRY(scanner_.expect("'"));
      return path;
    }
    const std::optional<std::int64_t> start = scanner_.integer();
    if (!scanner_.skip(":")) {
      if (start || scanner_.sees("]")) return Path{{Index{start.value_or(0)}}};
      return scanner_.expected("an index, *, a 'name' in single quotes or a ?(filter)");
    }
    Slice slice{.start = start, .end = scanner_.integer()};
    if (scanner_.skip(":")) slice.stride = scanner_.integer().value_or(1);
    if (slice.stride < 1) return scanner_.refuse("the step of a slice must be at least 1");
    return Path{{slice}};
  }

  std::optional<Relation> relation() {
    scanner_.skip_spaces();
    for (const auto& [symbol, meaning] : relations) {
      if (scanner_.skip(symbol)) return meaning;
    }
    return std::nullopt;
  }

  Result<Operand> filter_operand(int level) {
    scanner_.skip_spaces();
    if (scanner_.sees_any_of(")!<>=")) return scanner_.expected("a path such as @.name, or a value");
    return operand(name_ends_in_filter, level);
  }

  /// What follows "[?(".
  Result<Step> filter(int level) {
    Operand left = DRAY_TRY(filter_operand(level));
    if (const std::optional<Relation> found = relation()) {
      Operand right = DRAY_TRY(filter_operand(level));
      DRAY_TRY(close(")]"));
      return Step{Comparison{.left = std::move(left), .relation = *found, .right = std::move(right)}};
    }
    Path* path = std::get_if<Path>(&left);
    if (!path || !scanner_.skip(")]")) return scanner_.expected(path ? "==, !=, <, <=, >, >= or )]" : "a comparison");
    return Step{Existence{std::move(*path)}};
  }

  Scanner scanner_;
};

Result<Column> parse_column(std::string_view header, std::string_view path) {
  if (path.starts_with('{') && path.ends_with('}')) path = path.substr(1, path.size() - 2);
  if (path.empty()) return fail(Fault::BadInput, "column \"{}\" has no path", header);
  Path steps = DRAY_TRY(within(fmt::format("in the path {}", path), Parser(path).bare_path()));
  return Column{.header = std::string(header), .path = std::move(steps)};
}

std::vector<std::string> words_of(std::string_view line) {
  std::vector<std::string> words;
  for (const std::string_view between_tabs : split(trim(line), '\t')) {
    for (const std::string_view word : split(between_tabs, ' ')) {
      if (!word.empty()) words.emplace_back(word);
    }
  }
  return words;
}

}  // namespace

Result<Template> parse_template(std::string_view text) {
  if (text.empty()) return fail(Fault::BadInput, "the template is empty");
  return Parser(text).parts(0);
}

Result<std::vector<Column>> parse_columns(std::string_view text) {
  if (text.empty()) return fail(Fault::BadInput, "there are no columns");
  std::vector<Column> columns;
  for (const std::string_view column : split(text, ',')) {
    const std::size_t colon = column.find(':');
    if (colon == std::string_view::npos) return fail(Fault::BadInput, "\"{}\" is not HEADER:PATH", column);
    columns.push_back(DRAY_TRY(parse_column(column.substr(0, colon), column.substr(colon + 1))));
  }
  return columns;
}

Result<std::vector<Column>> parse_columns_file(std::string_view text) {
  const std::vector<std::string_view> lines = split(trim(text), '\n');
  if (lines.size() != 2) return fail(Fault::BadInput, "the file must have a line of headers and a line of paths");
  const std::vector<std::string> headers = words_of(lines.front());
  const std::vector<std::string> paths = words_of(lines.back());
  if (headers.size() != paths.size())
    return fail(Fault::BadInput, "the file has {} and {}", counted(headers.size(), "header"),
                counted(paths.size(), "path"));
  std::vector<Column> columns;
  columns.reserve(headers.size());
  for (std::size_t at = 0; at < headers.size(); ++at) columns.push_back(DRAY_TRY(parse_column(headers[at], paths[at])));
  return columns;
}

}  // namespace dray::api::jsonpath
