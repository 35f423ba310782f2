// string.format(), in the older form that Kubernetes has: numbers are written for the locale en-US.

#include <algorithm>
#include <cmath>

#include "base/encoding.h"
#include "base/text.h"
#include "cel/library/library.h"

namespace dray::cel {
namespace {

constexpr std::int64_t default_precision = 6;
constexpr std::int64_t most_precision = 1000;

Result<std::string> text_of(const Value& value) {
  const Value text = to_text(value);
  if (text.is(Kind::Error)) return refuse("{}", text.failure().message);
  return text.text();
}

Result<std::string> as_string(const Value& value);

/// Formats an item of a list or a map, which looks more like a literal than a value on its own does.
Result<std::string> as_member(const Value& value) {
  if (value.is(Kind::Double) && std::isfinite(value.as<double>())) return fmt::format("{:.6f}", value.as<double>());
  std::string text = DRAY_TRY(as_string(value));
  if (value.is(Kind::String) || value.is(Kind::Double)) return quote(text);
  if (value.is(Kind::Bytes)) return "b" + quote(text);
  if (value.is(Kind::Timestamp)) return fmt::format("timestamp({})", quote(text));
  if (value.is(Kind::Duration)) return fmt::format("duration({})", quote(text));
  return text;
}

Result<std::string> as_string(const Value& value) {
  std::vector<std::string> members;
  if (value.is(Kind::List)) {
    for (const Value& item : value.list()) members.push_back(DRAY_TRY(as_member(item)));
    return "[" + join(members, ", ") + "]";
  }
  if (value.is(Kind::Map)) {
    for (const Value& key : value.map().keys()) {
      const std::string name = DRAY_TRY(as_member(key));
      members.push_back(name + ":" + DRAY_TRY(as_member(value.map().find(key).value_or(Value()))));
    }
    std::ranges::sort(members);
    return "{" + join(members, ", ") + "}";
  }
  if (value.is(Kind::Null)) return "null";
  if (value.is(Kind::Type)) return std::string(value.as<TypeName>().name);
  return text_of(value);
}

std::string fixed(double number, std::int64_t precision) {
  std::string text = fmt::format("{:.{}f}", std::abs(number), precision);
  for (std::size_t at = std::min(text.find('.'), text.size()); at > 3; at -= 3) text.insert(at - 3, ",");
  return (number < 0 ? "-" : "") + text;
}

std::string scientific(double number) {
  constexpr std::array<std::string_view, 10> raised{"⁰", "¹", "²", "³", "⁴", "⁵", "⁶", "⁷", "⁸", "⁹"};
  const std::string plain = fmt::format("{:.6e}", number);
  std::string text = plain.substr(0, plain.find('e')) + "×10";
  for (const char c : plain.substr(plain.find('e') + 1)) {
    if (c == '-') text += "⁻";
    if (is_digit(c)) text += raised.at(static_cast<std::size_t>(c - '0'));
  }
  return text;
}

std::string real_clause(char verb, std::int64_t precision, double number) {
  std::string text = std::isnan(number) ? "NaN" : "∞";
  if (std::isinf(number) && number < 0) text.insert(0, "-");
  if (std::isfinite(number)) text = verb == 'f' ? fixed(number, precision) : scientific(number);
  // For %e, Kubernetes takes the precision for a width.
  const auto padding = verb == 'e' ? precision - static_cast<std::int64_t>(count_characters(text)) : 0;
  return text.insert(0, static_cast<std::size_t>(std::max<std::int64_t>(padding, 0)), ' ');
}

template <class Integer>
std::string in_base(char verb, Integer number) {
  return fmt::format(fmt::runtime(fmt::format("{{:{}}}", verb)), number);
}

Result<std::string> clause(char verb, std::int64_t precision, const Value& value) {
  if (verb == 's') return as_string(value);
  if (!std::string_view("dboxXfe").contains(verb)) return refuse("unknown formatting clause");
  const bool real = verb == 'f' || verb == 'e';
  if (real && value.is(Kind::Double)) return real_clause(verb, precision, value.as<double>());
  if (!real && value.is(Kind::Int)) return in_base(verb, value.as<std::int64_t>());
  if (!real && value.is(Kind::Uint)) return in_base(verb, value.as<std::uint64_t>());
  if (verb == 'b' && value.is(Kind::Bool)) return value.is(true) ? "1" : "0";
  if ((verb == 'x' || verb == 'X') && (value.is(Kind::String) || value.is(Kind::Bytes))) {
    const std::string_view digits = verb == 'x' ? "0123456789abcdef" : "0123456789ABCDEF";
    return join(value.text(), "",
                [&](unsigned char byte) { return std::string{digits[byte / 16], digits[byte % 16]}; });
  }
  return refuse("%{} does not take {}", verb, value.type_name());
}

Result<std::string> format(std::string_view pattern, Arguments values) {
  std::string text;
  for (auto at = pattern.find('%'); at != std::string_view::npos; at = pattern.find('%')) {
    text += pattern.substr(0, at);
    pattern.remove_prefix(at + 1);
    if (pattern.starts_with('%')) {
      text += '%';
      pattern.remove_prefix(1);
      continue;
    }
    const std::size_t verb = pattern.starts_with('.') ? pattern.find_first_not_of("0123456789", 1) : 0;
    if (verb >= pattern.size()) return refuse("the format ends in the middle of a clause");
    const auto precision = verb == 0 ? default_precision : parse_integer(pattern.substr(1, verb - 1)).value_or(-1);
    if (precision < 0 || precision > most_precision) return refuse("invalid precision");
    if (values.empty()) return refuse("the format has more clauses than arguments");
    text += DRAY_TRY(clause(pattern[verb], precision, values.front()));
    if (text.size() > max_value_weight) return refuse("the result is too long");
    values = values.subspan(1);
    pattern.remove_prefix(verb + 1);
  }
  if (!values.empty()) return refuse("the format has more arguments than clauses");
  return text.append(pattern);
}

}  // namespace

void add_formatting(Library& library) {
  library.method("format", Overload{{{Kind::String}, list_of({})}, {Kind::String}, [](Arguments a) {
                                      return to_value(format(a[0].text(), a[1].list()));
                                    }});
}

}  // namespace dray::cel
