#include "api/meta.h"
#include "calendar/start_time.h"
#include "calendar/window.h"
#include "support/property.h"

namespace dray::test {
namespace {

using calendar::Window;

Time at(std::string_view text) { return must(parse_time(text)); }

TEST(Window, OpensOnItsDaysAndLastsPastMidnight) {
  struct Case {
    const char* window;
    const char* time;
    const char* next_open;
  };
  // 2027-01-08 is a Friday.
  for (const auto& [window, time, next_open] : std::to_array<Case>({
           {"Mon-Fri 22:00-06:00 Europe/Berlin", "2027-01-08T21:59:59+01:00", "2027-01-08T22:00:00+01:00"},
           {"Mon-Fri 22:00-06:00 Europe/Berlin", "2027-01-08T22:00:00+01:00", "2027-01-08T22:00:00+01:00"},
           {"Mon-Fri 22:00-06:00 Europe/Berlin", "2027-01-09T05:59:59+01:00", "2027-01-09T05:59:59+01:00"},
           {"Mon-Fri 22:00-06:00 Europe/Berlin", "2027-01-09T06:00:00+01:00", "2027-01-11T22:00:00+01:00"},
           {"Mon-Fri 22:00-06:00 Europe/Berlin", "2027-01-11T03:00:00+01:00", "2027-01-11T22:00:00+01:00"},
           {"  monday-FRIDAY  22:00-6:00  europe/berlin\r\n", "2027-01-09T06:00:00+01:00", "2027-01-11T22:00:00+01:00"},
           {"22:00-06:00", "2027-01-09T12:00:00Z", "2027-01-09T22:00:00Z"},
           {"Sat, Sun", "2027-01-08T12:00:00Z", "2027-01-09T00:00:00Z"},
           {"Sat,Sun Asia/Kolkata", "2027-01-08T12:00:00Z", "2027-01-09T00:00:00+05:30"},
           {"Sun-Tue 20:00-24:00 -08:00", "2027-01-09T12:00:00Z", "2027-01-10T20:00:00-08:00"},
           {"Fri-Mon 01:00-02:00 UTC", "2027-01-11T02:00:00Z", "2027-01-15T01:00:00Z"},
       })) {
    EXPECT_EQ(format_time(must(Window::parse(window)).next_open(at(time))), format_time(at(next_open)))
        << window << " at " << time;
  }
}

/// For how long the window is open in the day from noon UTC on.
Duration open_time_after_noon(std::string_view window, const std::string& date) {
  const Window parsed = must(Window::parse(window));
  const Time noon = at(date + "T12:00:00Z");
  Duration open{};
  for (Time time = noon; time < noon + 24h; time += 5min) open += parsed.is_open(time) ? 5min : 0min;
  return open;
}

TEST(Window, GoesByTheWallClockThroughBothChangesOfDaylightSaving) {
  // Berlin's clocks jump from 02:00 to 03:00 on 28 March 2027, and from 03:00 back to 02:00 on 31 October.
  EXPECT_EQ(open_time_after_noon("22:00-06:00 Europe/Berlin", "2027-03-26"), 8h);
  EXPECT_EQ(open_time_after_noon("22:00-06:00 Europe/Berlin", "2027-03-27"), 7h);
  EXPECT_EQ(open_time_after_noon("22:00-06:00 Europe/Berlin", "2027-10-30"), 9h);
  EXPECT_EQ(open_time_after_noon("02:30-04:00 Europe/Berlin", "2027-03-27"), 1h) << "it opens as the clocks jump";
  EXPECT_EQ(open_time_after_noon("02:15-02:45 Europe/Berlin", "2027-03-27"), 0h);
  EXPECT_EQ(open_time_after_noon("02:15-02:45 Europe/Berlin", "2027-10-30"), 30min) << "once, not twice";
  EXPECT_EQ(must(Window::parse("Sun 02:15-02:45 Europe/Berlin")).next_open(at("2027-03-27T12:00:00Z")),
            at("2027-04-04T02:15:00+02:00"));
}

TEST(Window, ThatCannotBeParsedGetsTheCauseAndAnExample) {
  for (const auto& [text, cause] : api::Named<std::string>{
           {"", "empty"},
           {"nightly", "\"nightly\" is neither a day"},
           {"Mon-Fry 22:00-06:00 UTC", "\"Mon-Fry\" is neither a day"},
           {"Mon,,Tue 22:00-06:00", "neither a day"},
           {"Mon 22:00 UTC", "not a span of hours"},
           {"Mon 22-06", "not a span of hours"},
           {"Mon 25:00-26:00", "not a span of hours"},
           {"Mon 22:60-23:00", "not a span of hours"},
           {"Mon 22:00-22:00", "ends as it begins"},
           {"22:00-06:00 Europe/Berlni", "did you mean Europe/Berlin"},
           {"22:00-06:00 localtime", "not a time zone"},
           {"22:00-06:00 /etc/localtime", "not a time zone"},
           {"22:00-06:00 Europe/../UTC", "not a time zone"},
       }) {
    const auto parsed = Window::parse(text);
    ASSERT_TRUE(failed_with(parsed, Fault::BadInput)) << text;
    EXPECT_THAT(parsed.error().message, AllOf(HasSubstr(cause), HasSubstr("Mon-Fri 22:00-06:00 Europe/Berlin")));
  }
}

RC_GTEST_PROP(Window, IsOpenExactlyWhenTheWallClockSaysSoAwayFromAChange, ()) {
  constexpr std::array zones{"UTC", "Europe/Berlin", "America/Los_Angeles", "Australia/Lord_Howe", "+05:45"};
  constexpr std::array days{"Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat"};
  const int day = pick(7);
  const int from = pick(24);
  const int hours = 1 + pick(23);
  const Window window = must(Window::parse(fmt::format("{} {}:00-{}:00 {}", days.at(static_cast<std::size_t>(day)),
                                                       from, (from + hours) % 24, pick_from(zones))));
  const Time time = at("2027-01-01T00:00:00Z") + std::chrono::minutes(pick(365 * 24 * 60));
  const Time next = window.next_open(time);
  RC_ASSERT(next >= time);
  RC_ASSERT(window.is_open(next));

  const calendar::TimeZone& zone = window.zone();
  RC_PRE(zone.to_local(time + 2h) - zone.to_local(time - 2h) == 4h);
  const calendar::LocalTime shifted = zone.to_local(time) - std::chrono::hours(from);
  const auto midnight = std::chrono::floor<std::chrono::days>(shifted);
  const bool is_the_day = std::cmp_equal(std::chrono::weekday(midnight).c_encoding(), day);
  RC_ASSERT(window.is_open(time) == (is_the_day && shifted - midnight < std::chrono::hours(hours)));
}

TEST(StartTime, MayBeWrittenAsPeopleDo) {
  const Time now = at("2027-01-06T12:00:00Z");  // A Wednesday.
  for (const auto& [text, time] : api::Named<std::string>{
           {"2027-01-09T22:00+01:00", "2027-01-09T21:00:00Z"},
           {"2027-01-09T22:00:30Z", "2027-01-09T22:00:30Z"},
           {"2027-01-09t22:00z", "2027-01-09T22:00:00Z"},
           {"2027-01-09 22:00:00 -05:00", "2027-01-10T03:00:00Z"},
           {"2027-07-10 22:00 Europe/Berlin", "2027-07-10T20:00:00Z"},
           {"2027-03-28 02:30 Europe/Berlin", "2027-03-28T01:00:00Z"},
           {"2027-10-31 02:30 Europe/Berlin", "2027-10-31T00:30:00Z"},
           {" saturday 6:00 europe/berlin ", "2027-01-09T05:00:00Z"},
           {"Wed 12:00 UTC", "2027-01-13T12:00:00Z"},
           {"03:00 UTC", "2027-01-07T03:00:00Z"},
           {"90m", "2027-01-06T13:30:00Z"},
           {"+2d", "2027-01-08T12:00:00Z"},
       }) {
    EXPECT_EQ(format_time(must(calendar::parse_start_time(text, now))), time) << text;
  }
}

TEST(StartTime, ThatIsPastOrUnclearGetsTheCauseAndAnExample) {
  for (const auto& [text, cause] : api::Named<std::string>{
           {"2027-01-06T11:00Z", "is in the past"},
           {"0", "is in the past"},
           {"2027-01-09T22:00", "has no time zone"},
           {"Sat 22:00", "has no time zone"},
           {"2027-02-30 22:00 UTC", "neither a date nor a weekday"},
           {"Sat 22:00 Mars/Olympus", "not a time zone"},
           {"2027-01-09", "is not a time"},
           {"tomorrow", "is not a time"},
           {"", "is not a time"},
       }) {
    const auto parsed = calendar::parse_start_time(text, at("2027-01-06T12:00:00Z"));
    ASSERT_TRUE(failed_with(parsed, Fault::BadInput)) << text;
    EXPECT_THAT(parsed.error().message, AllOf(HasSubstr(cause), HasSubstr("2027-01-09T22:00+01:00")));
  }
}

}  // namespace
}  // namespace dray::test
