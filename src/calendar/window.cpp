#include "calendar/window.h"

#include <algorithm>

#include "base/text.h"
#include "calendar/words.h"

namespace dray::calendar {

Result<Window> Window::parse(std::string_view text) {
  Window window;
  if (const Result<> read = window.read_words(text); !read) {
    return fail(Fault::BadInput, "{} (write a window as in: \"Mon-Fri 22:00-06:00 Europe/Berlin\")",
                read.error().message);
  }
  return window;
}

Result<> Window::read_words(std::string_view text) {
  std::vector<std::string_view> words = words_of(text);
  const auto is_hours = [](std::string_view word) { return is_digit(word.front()); };
  const auto is_days = [](std::string_view word) {
    return parse_weekday(word.substr(0, word.find_first_of(",-"))).has_value();
  };
  if (words.empty()) return fail(Fault::BadInput, "the window is empty");
  if (words.size() > 1 && !is_hours(words.back()) && !is_days(words.back())) {
    zone_ = DRAY_TRY(TimeZone::parse(words.back()));
    words.pop_back();
  }
  if (is_hours(words.back())) {
    DRAY_TRY(read_hours(words.back()));
    words.pop_back();
  }
  return words.empty() ? Result<>() : read_days(join(words, " "));
}

Result<> Window::read_days(std::string_view text) {
  days_.reset();
  for (const std::string_view range : split(text, ',')) {
    const std::vector<std::string_view> ends = split(range, '-');
    const auto first = parse_weekday(trim(ends.front()));
    const auto last = parse_weekday(trim(ends.back()));
    if (!first || !last || ends.size() > 2)
      return fail(Fault::BadInput, "\"{}\" is neither a day such as Sat, nor days such as Mon-Fri", trim(range));
    for (std::chrono::weekday day = *first; day != *last; ++day) days_.set(day.c_encoding());
    days_.set(last->c_encoding());
  }
  return {};
}

Result<> Window::read_hours(std::string_view text) {
  const std::vector<std::string_view> ends = split(text, '-');
  const auto from = parse_time_of_day(ends.front());
  const auto to = parse_time_of_day(ends.back());
  if (!from || !to || ends.size() != 2 || *from == std::chrono::days(1))
    return fail(Fault::BadInput, "\"{}\" is not a span of hours such as 22:00-06:00", text);
  if (from == to) return fail(Fault::BadInput, "\"{}\" ends as it begins; a whole day is 00:00-24:00", text);
  opens_ = *from;
  closes_ = *to > *from ? *to : *to + std::chrono::days(1);
  return {};
}

Time Window::next_open(Time time) const {
  // Yesterday's window may still be open. A window that lies in the hour that the clocks skip does not open that day.
  for (auto day = std::chrono::floor<std::chrono::days>(zone_.to_local(time)) - std::chrono::days(1);;
       day += std::chrono::days(1)) {
    const Time open = std::max(time, zone_.to_utc(day + opens_));
    if (days_.test(std::chrono::weekday(day).c_encoding()) && open < zone_.to_utc(day + closes_)) return open;
  }
}

}  // namespace dray::calendar
