#include "calendar/start_time.h"

#include <string>

#include "base/text.h"
#include "calendar/time_zone.h"
#include "calendar/words.h"

namespace dray::calendar {
namespace {

using std::chrono::days;
using std::chrono::local_days;

/// Puts spaces between the date, the time and the zone where they are joined as in RFC 3339.
std::string with_parts_apart(std::string text) {
  constexpr std::size_t date_size = std::string_view("2027-01-09").size();
  if (text.size() > date_size && is_digit(text.front()) && text[4] == '-') text[date_size] = ' ';
  const std::size_t end_of_time = text.find_first_not_of("0123456789:", text.find(':'));
  if (end_of_time != std::string::npos) text.insert(end_of_time, " ");
  return text;
}

/// The first time after `now` that the clocks show `time_of_day`, on that weekday if one is given.
Time next_occurrence(std::optional<std::chrono::weekday> weekday, Duration time_of_day, const TimeZone& zone,
                     Time now) {
  for (local_days day = std::chrono::floor<days>(zone.to_local(now));; day += days(1)) {
    const Time time = zone.to_utc(day + time_of_day);
    if (time > now && (!weekday || weekday == std::chrono::weekday(day))) return time;
  }
}

Result<Time> parse_any_time(std::string_view text, Time now) {
  if (const auto exact = parse_time(text)) return exact;
  if (const auto delay = parse_duration(text.starts_with('+') ? text.substr(1) : text)) return now + *delay;

  const std::string spaced = with_parts_apart(std::string(text));
  const std::vector<std::string_view> words = words_of(spaced);
  if (!words.empty() && parse_time_of_day(words.back())) return fail(Fault::BadInput, "\"{}\" has no time zone", text);
  const bool has_day = words.size() == 3;
  const auto time_of_day = has_day || words.size() == 2 ? parse_time_of_day(words[words.size() - 2]) : std::nullopt;
  if (!time_of_day) return fail(Fault::BadInput, "\"{}\" is not a time", text);
  const TimeZone zone = DRAY_TRY(TimeZone::parse(words.back()));

  const auto weekday = parse_weekday(words.front());
  if (weekday || !has_day) return next_occurrence(weekday, *time_of_day, zone, now);
  const auto midnight = parse_time(fmt::format("{}T00:00:00Z", words.front()));
  if (!midnight) return fail(Fault::BadInput, "\"{}\" is neither a date nor a weekday", words.front());
  return zone.to_utc(LocalTime(midnight->time_since_epoch()) + *time_of_day);
}

}  // namespace

Result<Time> parse_start_time(std::string_view text, Time now) {
  const Result<Time> time = parse_any_time(trim(text), now);
  if (time && *time > now) return std::chrono::ceil<std::chrono::seconds>(*time);
  return fail(Fault::BadInput, "{}\nWrite a start as in: 2027-01-09T22:00+01:00, \"Sat 22:00 Europe/Berlin\" or 2h",
              time ? fmt::format("{} is in the past; it is {} now", format_time(*time), format_time(now))
                   : time.error().message);
}

}  // namespace dray::calendar
