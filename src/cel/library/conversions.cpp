#include <charconv>
#include <cmath>

#include "base/encoding.h"
#include "base/lookup.h"
#include "base/text.h"
#include "cel/library/library.h"

namespace dray::cel {
namespace {

using Int = std::int64_t;
using Uint = std::uint64_t;

template <class Number>
Result<Number> parse_number(std::string_view text) {
  const bool plus = std::is_signed_v<Number> && text.starts_with('+') && !text.starts_with("+-");
  const std::string_view digits = text.substr(plus ? 1 : 0);
  Number number{};
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  if (error == std::errc{} && end == digits.data() + digits.size()) return number;
  return refuse("cannot convert \"{}\" to {}", truncate(text, 100), type_of<Number>().text());
}

template <class To, class From>
Result<To> convert(From number) {
  bool fits = false;
  if constexpr (std::is_floating_point_v<From>) {
    fits = std::is_signed_v<To> ? std::abs(number) < 0x1p63 : number >= 0 && number < 0x1p64;
  } else {
    fits = std::in_range<To>(number);
  }
  if (!fits) return refuse("{} is out of range for {}", number, type_of<To>().text());
  return static_cast<To>(number);
}

/// As Go's %g has it: the shortest digits, with an exponent from a million up.
std::string double_text(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "+Inf" : "-Inf";
  const bool plain = number == 0 || (std::abs(number) >= 1e-4 && std::abs(number) < 1e6);
  std::array<char, 32> buffer{};
  return {buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), number,
                                       plain ? std::chars_format::fixed : std::chars_format::scientific)
                             .ptr};
}

Result<bool> parse_bool(std::string_view text) {
  if (contains(std::array{"1", "t", "T", "true", "TRUE", "True"}, text)) return true;
  if (contains(std::array{"0", "f", "F", "false", "FALSE", "False"}, text)) return false;
  return refuse("cannot convert \"{}\" to bool", truncate(text, 100));
}

Value same(Arguments arguments) { return arguments[0]; }

}  // namespace

Value to_text(const Value& value) {
  switch (value.kind()) {
    case Kind::String:
      return value;
    case Kind::Bytes:
      return is_utf8(value.text()) ? Value(value.text()) : Failure{"the bytes are not valid UTF-8"};
    case Kind::Bool:
    case Kind::Int:
    case Kind::Uint:
      return show(value);
    case Kind::Double:
      return double_text(value.as<double>());
    case Kind::Timestamp:
      return timestamp_text(value.as<Timestamp>());
    case Kind::Duration:
      return duration_text(value.as<Nanoseconds>());
    default:
      return Failure{fmt::format("cannot convert {} to string", value.type_name())};
  }
}

void add_conversions(Library& library) {
  for (const Kind kind : {Kind::Bool, Kind::Int, Kind::Uint, Kind::Double, Kind::Bytes}) {
    library.function(std::string(name_of(kind)), Overload{{{kind}}, {kind}, same, Cost::Constant});
  }
  for (const Kind kind :
       {Kind::String, Kind::Bool, Kind::Int, Kind::Uint, Kind::Double, Kind::Bytes, Kind::Timestamp, Kind::Duration}) {
    library.function("string", Overload{{{kind}}, {Kind::String}, [](Arguments a) { return to_text(a[0]); }});
  }
  library.function("int", convert<Int, Uint>);
  library.function("int", convert<Int, double>);
  library.function("int", parse_number<Int>);
  library.function("uint", convert<Uint, Int>);
  library.function("uint", convert<Uint, double>);
  library.function("uint", parse_number<Uint>);
  library.function("double", [](Int number) { return static_cast<double>(number); });
  library.function("double", [](Uint number) { return static_cast<double>(number); });
  library.function("double", parse_number<double>);
  library.function("bool", parse_bool);
  library.function("bytes", [](std::string_view text) { return Bytes(std::string(text)); });
  library.function("dyn", Overload{{variable("T")}, {}, same, Cost::Constant});
  library.function(
      "type",
      Overload{{variable("T")}, {Kind::Type}, [](Arguments a) { return TypeName{a[0].type_name()}; }, Cost::Constant});
}

}  // namespace dray::cel
