#include "api/labels.h"

#include <algorithm>
#include <set>

#include "base/lookup.h"
#include "base/text.h"

namespace dray::api {
namespace {

using Operator = LabelRequirement::Operator;

constexpr bool is_lower_or_digit(char c) { return is_digit(c) || (c >= 'a' && c <= 'z'); }
constexpr bool is_alphanumeric(char c) { return is_lower_or_digit(c) || (c >= 'A' && c <= 'Z'); }

/// Whether the text is not empty, starts and ends with a `plain` character, and has only those or `punctuation` in
/// between.
bool is_word(std::string_view text, bool (*plain)(char), std::string_view punctuation) {
  return !text.empty() && plain(text.front()) && plain(text.back()) &&
         std::ranges::all_of(text, [&](char c) { return plain(c) || punctuation.contains(c); });
}

bool is_name(std::string_view text) { return text.size() <= 63 && is_word(text, is_alphanumeric, "-_."); }

bool is_domain(std::string_view text) {
  return text.size() <= 253 &&
         std::ranges::all_of(split(text, '.'), [](auto part) { return is_word(part, is_lower_or_digit, "-"); });
}

/// Splits at the commas that are outside parentheses.
std::vector<std::string_view> terms_of(std::string_view text) {
  std::vector<std::string_view> terms;
  std::size_t start = 0;
  bool in_list = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '(' || text[at] == ')') in_list = text[at] == '(';
    if (text[at] != ',' || in_list) continue;
    terms.push_back(text.substr(start, at - start));
    start = at + 1;
  }
  terms.push_back(text.substr(start));
  return terms;
}

Result<LabelRequirement> parse_requirement(std::string_view term) {
  if (term.starts_with('!')) return LabelRequirement{std::string(trim(term.substr(1))), Operator::DoesNotExist};
  LabelRequirement requirement{.key = std::string(term.substr(0, term.find_first_of("!= \t")))};
  const std::string_view rest = trim(term.substr(requirement.key.size()));
  const std::string_view word = trim(rest.substr(0, rest.find('(')));
  if (rest.empty()) {
    requirement.op = Operator::Exists;
  } else if (rest.starts_with('=') || rest.starts_with("!=")) {
    requirement.op = rest.starts_with('!') ? Operator::NotIn : Operator::In;
    requirement.values.emplace_back(trim(rest.substr(rest.substr(1).starts_with('=') ? 2 : 1)));
  } else if ((word == "in" || word == "notin") && rest.ends_with(')')) {
    requirement.op = word == "in" ? Operator::In : Operator::NotIn;
    const std::string_view list = rest.substr(rest.find('(') + 1);
    for (const auto value : split(list.substr(0, list.size() - 1), ',')) requirement.values.emplace_back(trim(value));
  } else {
    return fail(Fault::BadInput, "\"{}\" is none of KEY, !KEY, KEY=VALUE, KEY!=VALUE, KEY in (A,B), KEY notin (A,B)",
                term);
  }
  return requirement;
}

bool holds(const LabelRequirement& requirement, const Labels& labels) {
  const SharedString* value = find_in(labels, requirement.key);
  switch (requirement.op) {
    case Operator::In:
      return value && contains(requirement.values, *value);
    case Operator::NotIn:
      return !value || !contains(requirement.values, *value);
    case Operator::Exists:
      return value != nullptr;
    case Operator::DoesNotExist:
      return value == nullptr;
    case Operator::Gt:
    case Operator::Lt: {
      const auto number = value ? parse_integer(*value) : std::nullopt;
      const auto bound = requirement.values.size() == 1 ? parse_integer(requirement.values.front()) : std::nullopt;
      return number && bound && (requirement.op == Operator::Gt ? *number > *bound : *number < *bound);
    }
  }
  std::unreachable();
}

std::string requirement_text(const LabelRequirement& each) {
  using enum LabelRequirement::Operator;
  const std::string values = join(std::set(each.values.begin(), each.values.end()), ",");
  switch (each.op) {
    case In:
      return each.is_equality() ? each.key + "=" + values : fmt::format("{} in ({})", each.key, values);
    case NotIn:
      return each.values.size() == 1 ? each.key + "!=" + values : fmt::format("{} notin ({})", each.key, values);
    case Exists:
      return each.key;
    case DoesNotExist:
      return "!" + each.key;
    case Gt:
      return each.key + ">" + values;
    case Lt:
      return each.key + "<" + values;
  }
  std::unreachable();
}

}  // namespace

std::string text_of(const LabelSelector& selector) {
  std::set<std::string> terms;
  for (const LabelRequirement& each : selector) terms.insert(requirement_text(each));
  return join(terms, ",");
}

bool matches(const LabelSelector& selector, const Labels& labels) {
  return std::ranges::all_of(selector, [&](const auto& requirement) { return holds(requirement, labels); });
}

bool matches(const NodeSelector& selector, const Meta& node) {
  return std::ranges::any_of(selector, [&](const NodeSelectorTerm& term) {
    if (term.fields.empty()) return !term.labels.empty() && matches(term.labels, node.labels);
    return matches(term.labels, node.labels) && matches(term.fields, {{"metadata.name", node.name}});
  });
}

Result<LabelSelector> parse_label_selector(std::string_view text) {
  LabelSelector selector;
  for (const std::string_view term : terms_of(text)) {
    LabelRequirement requirement = DRAY_TRY(parse_requirement(trim(term)));
    DRAY_TRY(check_key(requirement.key));
    for (const auto& value : requirement.values) DRAY_TRY(check_value(value));
    selector.push_back(std::move(requirement));
  }
  return selector;
}

Result<> check_key(std::string_view key) {
  const auto parts = split(key, '/');
  if (is_name(parts.back()) && (parts.size() == 1 || (parts.size() == 2 && is_domain(parts.front())))) return {};
  return fail(Fault::BadInput,
              "invalid key \"{}\": use an optional lower-case domain and a name of up to 63 letters, digits, '-', '_' "
              "or '.' that starts and ends with a letter or digit, such as example.com/ecc",
              key);
}

Result<> check_value(std::string_view value) {
  if (value.empty() || is_name(value)) return {};
  return fail(Fault::BadInput,
              "invalid value \"{}\": use up to 63 letters, digits, '-', '_' or '.', starting and ending with a letter "
              "or digit",
              value);
}

}  // namespace dray::api
