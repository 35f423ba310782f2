#include "calendar/words.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace dray::calendar {

std::vector<std::string_view> words_of(std::string_view text) {
  std::vector<std::string_view> words = split(trim(text), ' ');
  std::erase(words, "");
  return words;
}

std::optional<std::chrono::weekday> parse_weekday(std::string_view text) {
  constexpr std::array<std::string_view, 7> names{"Sunday",   "Monday", "Tuesday", "Wednesday",
                                                  "Thursday", "Friday", "Saturday"};
  for (unsigned day = 0; day < names.size(); ++day) {
    if (text.size() >= 3 && starts_with_ignoring_case(names.at(day), text)) return std::chrono::weekday(day);
  }
  return std::nullopt;
}

std::optional<Duration> parse_time_of_day(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, ':');
  if (parts.size() != 2 && parts.size() != 3) return std::nullopt;
  Duration total{};
  Duration unit = std::chrono::hours(1);
  for (const std::string_view part : parts) {
    const bool has_its_digits = part.size() == 2 || (part.size() == 1 && unit == std::chrono::hours(1));
    const std::int64_t number = parse_integer(part).value_or(0);
    if (!has_its_digits || !std::ranges::all_of(part, is_digit) || number > 59) return std::nullopt;
    total += number * unit;
    unit /= 60;
  }
  return total <= std::chrono::days(1) ? std::optional(total) : std::nullopt;
}

}  // namespace dray::calendar
