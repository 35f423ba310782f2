#include "base/time.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/lookup.h"
#include "base/text.h"

namespace dray {
namespace {

using namespace std::chrono_literals;
namespace chrono = std::chrono;

struct Unit {
  std::string_view suffix;
  Duration length;
};

constexpr std::array<Unit, 5> units{{{"d", 24h}, {"h", 1h}, {"m", 1min}, {"s", 1s}, {"ms", 1ms}}};

/// Whether the text has a digit wherever the shape has a 0, and the shape's characters elsewhere.
bool has_shape(std::string_view text, std::string_view shape) {
  return std::ranges::equal(text, shape, [](char c, char wanted) { return wanted == '0' ? is_digit(c) : c == wanted; });
}

/// `has_shape` must have found digits there.
int number_at(std::string_view text, std::size_t at, std::size_t digits) {
  int number = 0;
  for (const char digit : text.substr(at, digits)) number = (10 * number) + (digit - '0');
  return number;
}

/// Removes and returns the longest prefix made of these characters.
std::string_view take_prefix(std::string_view& text, std::string_view characters) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(taken.size());
  return taken;
}

std::optional<Duration> parse_offset(std::string_view zone) {
  if (zone == "z") return Duration{};
  if (!has_shape(zone, "+00:00") && !has_shape(zone, "-00:00")) return std::nullopt;
  const Duration offset = chrono::hours(number_at(zone, 1, 2)) + chrono::minutes(number_at(zone, 4, 2));
  return zone.front() == '-' ? -offset : offset;
}

std::string format_without_zone(Time time) {
  const auto midnight = chrono::floor<chrono::days>(time);
  const chrono::year_month_day date{midnight};
  const chrono::hh_mm_ss clock{time - midnight};
  return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), clock.hours().count(),
                     clock.minutes().count(), clock.seconds().count());
}

}  // namespace

Result<Time> parse_time(std::string_view text) {
  const auto invalid = [&] { return fail(Fault::BadInput, "\"{}\" is not a time such as 2026-01-31T15:04:05Z", text); };
  constexpr std::string_view shape = "0000-00-00t00:00:00";
  const std::string lowered = to_lower(text);
  std::string_view rest = lowered;
  if (!has_shape(rest.substr(0, shape.size()), shape)) return invalid();
  rest.remove_prefix(shape.size());

  std::string fraction;
  if (rest.starts_with('.')) {
    rest.remove_prefix(1);
    fraction = take_prefix(rest, "0123456789");
  }
  fraction.resize(3, '0');
  const auto date = chrono::year(number_at(text, 0, 4)) / number_at(text, 5, 2) / number_at(text, 8, 2);
  const chrono::hours hour(number_at(text, 11, 2));
  const chrono::minutes minute(number_at(text, 14, 2));
  const chrono::seconds second(number_at(text, 17, 2));
  const auto offset = parse_offset(rest);
  if (!offset || !date.ok() || hour > 23h || minute > 59min || second > 60s) return invalid();
  return chrono::sys_days(date) + hour + minute + second + Duration(number_at(fraction, 0, 3)) - *offset;
}

std::string format_time(Time time) { return format_without_zone(time) + "Z"; }

std::string format_micro_time(Time time) {
  return fmt::format("{}.{:03}000Z", format_without_zone(time), (time - whole_seconds(time)).count());
}

Time whole_seconds(Time time) { return chrono::floor<chrono::seconds>(time); }

Result<Duration> parse_duration(std::string_view text) {
  const auto invalid = [&] {
    return fail(Fault::BadInput, "\"{}\" is not a duration such as 90s, 10m or 1h30m", text);
  };
  const std::string lowered = to_lower(trim(text));
  if (lowered.empty()) return invalid();
  if (lowered == "0") return Duration{};
  double total = 0;
  for (std::string_view rest = lowered; !rest.empty();) {
    const std::string_view digits = take_prefix(rest, "0123456789.");
    const Unit* unit = find_by(units, take_prefix(rest, "dhms"), &Unit::suffix);
    double number = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    if (!unit || error != std::errc{} || end != digits.data() + digits.size()) return invalid();
    total += number * static_cast<double>(unit->length.count());
  }
  return Duration(std::llround(std::min(total, static_cast<double>(Duration(longest_duration).count()))));
}

std::string format_duration(Duration duration) {
  std::string text;
  for (const Unit& unit : units) {
    if (unit.suffix == "d" || duration < unit.length) continue;
    text += fmt::format("{}{}", duration / unit.length, unit.suffix);
    duration %= unit.length;
  }
  return text.empty() ? "0s" : text;
}

std::string format_age(Duration age) {
  for (const Unit& unit : units) {
    if (unit.length > 1s && age >= 2 * unit.length) return fmt::format("{}{}", age / unit.length, unit.suffix);
  }
  return fmt::format("{}s", std::max(age, Duration{}) / 1s);
}

std::string format_time_from(Time time, Time now) {
  if (time <= now) return fmt::format("{} ({} ago)", format_time(time), format_age(now - time));
  // A deadline of 6h that was set a moment ago is not "in 5h".
  const Duration slack = time - now > 2min ? std::min<Duration>((time - now) / 200, 10min) : Duration{};
  return fmt::format("{} (in {})", format_time(time), format_age(time - now + slack));
}

void keep_earliest(std::optional<Time>& earliest, std::optional<Time> time) {
  if (time && (!earliest || *time < *earliest)) earliest = time;
}

}  // namespace dray
