#include "base/lookup.h"
#include "base/text.h"
#include "base/time.h"
#include "cel/library/library.h"

namespace dray::cel {
namespace {

namespace chrono = std::chrono;
using Int = std::int64_t;

constexpr Int nanos_per_second = 1'000'000'000;
constexpr Int start_of_year_1 = -62'135'596'800;
constexpr Int start_of_year_10000 = 253'402'300'800;

Result<Timestamp> timestamp_at(Int128 nanos, chrono::minutes offset = {}) {
  if (nanos < Int128{start_of_year_1} * nanos_per_second || nanos >= Int128{start_of_year_10000} * nanos_per_second) {
    return refuse("the timestamp is out of range");
  }
  return Timestamp{nanos, offset};
}

Result<Nanoseconds> duration_of(Int128 nanos) {
  if (nanos != static_cast<Int>(nanos)) return refuse("the duration is out of range");
  return Nanoseconds(static_cast<Int>(nanos));
}

Int fraction_of(Timestamp time) {
  return static_cast<Int>(((time.nanos % nanos_per_second) + nanos_per_second) % nanos_per_second);
}
Int seconds_of(Timestamp time) { return static_cast<Int>((time.nanos - fraction_of(time)) / nanos_per_second); }

/// ".25" for a quarter of a second; empty for none.
std::string decimals(Int nanos) {
  const std::string digits = fmt::format(".{:09}", nanos);
  return nanos == 0 ? "" : digits.substr(0, digits.find_last_not_of('0') + 1);
}

/// Removes the leading digits of a text, and returns them.
std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

/// Removes a leading point and its digits, and returns that share of a unit.
Int128 take_fraction(std::string_view& text, Int unit) {
  if (!text.starts_with('.')) return 0;
  text.remove_prefix(1);
  std::string digits(take_digits(text));
  digits.resize(18, '0');
  return Int128{parse_integer(digits).value_or(0)} * unit / nanos_per_second / nanos_per_second;
}

/// Parses "UTC" or an offset such as "+02:00". Named zones are not supported, since they need the time zone database.
Result<chrono::minutes> parse_zone(std::string_view zone) {
  if (zone.empty() || zone == "UTC") return chrono::minutes{};
  const auto parts = split(zone.substr(zone.starts_with('+') || zone.starts_with('-') ? 1 : 0), ':');
  const Int hours = parse_integer(parts.front()).value_or(-1);
  const Int minutes = parse_integer(parts.back()).value_or(-1);
  if (parts.size() != 2 || hours < 0 || hours > 99 || minutes < 0 || minutes > 99) {
    return refuse("unsupported time zone \"{}\"; use UTC or an offset such as +02:00", truncate(zone, 100));
  }
  return chrono::minutes((zone.starts_with('-') ? -1 : 1) * ((hours * 60) + minutes));
}

Result<Timestamp> parse_timestamp(std::string_view text) {
  constexpr std::size_t up_to_seconds = 19;
  const auto time = parse_time(text);
  if (!time || text.find_first_of("tz") != std::string_view::npos || text.substr(up_to_seconds - 2, 2) == "60") {
    return refuse("\"{}\" is not a timestamp such as 2026-01-31T15:04:05Z", truncate(text, 100));
  }
  text.remove_prefix(up_to_seconds);
  const Int128 seconds = chrono::floor<chrono::seconds>(*time).time_since_epoch().count();
  const Int128 fraction = take_fraction(text, nanos_per_second);
  return timestamp_at((seconds * nanos_per_second) + fraction, parse_zone(text).value_or(chrono::minutes{}));
}

Result<Nanoseconds> parse_go_duration(std::string_view text) {
  using Unit = std::pair<std::string_view, Nanoseconds>;
  using namespace std::chrono_literals;
  constexpr auto units = std::to_array<Unit>(
      {{"ns", 1ns}, {"us", 1us}, {"\u00b5s", 1us}, {"\u03bcs", 1us}, {"ms", 1ms}, {"s", 1s}, {"m", 1min}, {"h", 1h}});
  const auto invalid = [&] { return refuse("\"{}\" is not a duration such as 1h30m", truncate(text, 100)); };
  std::string_view rest = text.substr(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
  if (rest.empty()) return invalid();
  Int128 total = 0;
  for (rest = rest == "0" ? "0s" : rest; !rest.empty() && duration_of(total / 2);) {
    std::string_view number = rest.substr(0, rest.find_first_not_of("0123456789."));
    const std::string_view suffix =
        rest.substr(number.size(), rest.find_first_of("0123456789.", number.size()) - number.size());
    rest.remove_prefix(number.size() + suffix.size());
    const Unit* unit = find_by(units, suffix, &Unit::first);
    if (!unit || number.empty() || number == ".") return invalid();
    const auto count = parse_integer("0" + std::string(take_digits(number)));
    total += (Int128{count.value_or(0)} * unit->second.count()) + take_fraction(number, unit->second.count());
    if (!count || !number.empty()) return invalid();
  }
  return duration_of(text.starts_with('-') ? -total : total);
}

struct CivilTime {
  chrono::sys_days day;
  chrono::year_month_day date;
  chrono::hh_mm_ss<Nanoseconds> clock;
};

CivilTime to_civil_time(Timestamp time, chrono::minutes offset) {
  const chrono::sys_seconds local{chrono::seconds(seconds_of(time)) + offset};
  const auto day = chrono::floor<chrono::days>(local);
  return {day, day, chrono::hh_mm_ss<Nanoseconds>(local - day + Nanoseconds(fraction_of(time)))};
}

void add_calendar_field(Library& library, const std::string& name, Int (*field)(const CivilTime&)) {
  const auto body = [field](Arguments arguments) {
    const auto offset = parse_zone(arguments.size() > 1 ? std::string_view(arguments[1].text()) : "");
    return offset ? Value(field(to_civil_time(arguments[0].as<Timestamp>(), *offset)))
                  : Failure{offset.error().message};
  };
  library.method(name, Overload{{{Kind::Timestamp}}, {Kind::Int}, body});
  library.method(name, Overload{{{Kind::Timestamp}, {Kind::String}}, {Kind::Int}, body});
}

void add_fields(Library& library) {
  add_calendar_field(library, "getFullYear", [](const CivilTime& t) -> Int { return static_cast<int>(t.date.year()); });
  add_calendar_field(library, "getMonth",
                     [](const CivilTime& t) -> Int { return static_cast<unsigned>(t.date.month()) - 1; });
  add_calendar_field(library, "getDate", [](const CivilTime& t) -> Int { return static_cast<unsigned>(t.date.day()); });
  add_calendar_field(library, "getDayOfMonth",
                     [](const CivilTime& t) -> Int { return static_cast<unsigned>(t.date.day()) - 1; });
  add_calendar_field(library, "getDayOfWeek",
                     [](const CivilTime& t) -> Int { return chrono::weekday(t.day).c_encoding(); });
  add_calendar_field(library, "getDayOfYear", [](const CivilTime& t) -> Int {
    return (t.day - chrono::sys_days(t.date.year() / 1 / 1)).count();
  });
  add_calendar_field(library, "getHours", [](const CivilTime& t) -> Int { return t.clock.hours().count(); });
  add_calendar_field(library, "getMinutes", [](const CivilTime& t) -> Int { return t.clock.minutes().count(); });
  add_calendar_field(library, "getSeconds", [](const CivilTime& t) -> Int { return t.clock.seconds().count(); });
  add_calendar_field(library, "getMilliseconds",
                     [](const CivilTime& t) -> Int { return t.clock.subseconds() / chrono::milliseconds(1); });
  library.method("getHours", [](Nanoseconds span) -> Int { return span / chrono::hours(1); });
  library.method("getMinutes", [](Nanoseconds span) -> Int { return span / chrono::minutes(1); });
  library.method("getSeconds", [](Nanoseconds span) -> Int { return span / chrono::seconds(1); });
  library.method("getMilliseconds", [](Nanoseconds span) -> Int { return span / chrono::milliseconds(1); });
}

}  // namespace

std::string timestamp_text(Timestamp time) {
  std::string text = format_time(Time(chrono::seconds(seconds_of(time)) + time.offset));
  const auto minutes = time.offset.count();
  if (minutes != 0)
    text.replace(text.size() - 1, 1,
                 fmt::format("{}{:02}:{:02}", minutes < 0 ? '-' : '+', std::abs(minutes) / 60, std::abs(minutes) % 60));
  return text.insert(text.find(':') + std::string_view(":00:00").size(), decimals(fraction_of(time)));
}

std::string duration_text(Nanoseconds span) {
  const Int nanos = span.count();
  return fmt::format("{}{}{}s", nanos < 0 ? "-" : "", std::abs(nanos / nanos_per_second),
                     decimals(std::abs(nanos % nanos_per_second)));
}

void add_times(Library& library) {
  library.function("timestamp", parse_timestamp);
  library.function("timestamp", [](Int seconds) { return timestamp_at(Int128{seconds} * nanos_per_second); });
  library.function("timestamp", [](Timestamp time) { return time; });
  library.function("duration", parse_go_duration);
  library.function("duration", [](Nanoseconds span) { return span; });
  library.function("int", seconds_of);
  library.function("int", [](Nanoseconds span) -> Int { return span.count(); });
  library.function(
      "+", [](Timestamp time, Nanoseconds span) { return timestamp_at(time.nanos + span.count(), time.offset); });
  library.function(
      "+", [](Nanoseconds span, Timestamp time) { return timestamp_at(time.nanos + span.count(), time.offset); });
  library.function("+", [](Nanoseconds a, Nanoseconds b) { return duration_of(Int128{a.count()} + b.count()); });
  library.function(
      "-", [](Timestamp time, Nanoseconds span) { return timestamp_at(time.nanos - span.count(), time.offset); });
  library.function("-", [](Timestamp a, Timestamp b) { return duration_of(a.nanos - b.nanos); });
  library.function("-", [](Nanoseconds a, Nanoseconds b) { return duration_of(Int128{a.count()} - b.count()); });
  add_fields(library);
}

}  // namespace dray::cel
