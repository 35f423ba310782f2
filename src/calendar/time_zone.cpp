#include "calendar/time_zone.h"

#include <filesystem>

#include <absl/time/time.h>

#include "base/lookup.h"
#include "base/spelling.h"
#include "base/text.h"

namespace dray::calendar {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view zone_folder = "/usr/share/zoneinfo";

/// The zones' names begin with a capital. The folder's other files, such as "localtime", mean something else on each
/// machine or are no zones.
Vocabulary list_zones() {
  Vocabulary names;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(zone_folder, error)) {
    const std::string name = entry.path().lexically_relative(zone_folder);
    if (entry.is_regular_file(error) && name.front() >= 'A' && name.front() <= 'Z') names.insert(name);
  }
  return names;
}

absl::TimeZone load(const std::string& name) {
  absl::TimeZone zone;
  absl::LoadTimeZone(name, &zone);
  return zone;
}

}  // namespace

Result<TimeZone> TimeZone::parse(std::string_view text) {
  if (equals_ignoring_case(text, "UTC")) return TimeZone();
  if (const auto epoch_there = parse_time(fmt::format("1970-01-01T00:00:00{}", text)))
    return TimeZone(absl::FixedTimeZone(static_cast<int>((Time{} - *epoch_there) / std::chrono::seconds(1))).name());

  static const Vocabulary zones = list_zones();
  if (zones.empty()) return fail(Fault::BadInput, "{} has no time zones; install tzdata, or use UTC", zone_folder);
  const std::string* name = find_by(zones, true, [&](const auto& each) { return equals_ignoring_case(each, text); });
  if (absl::TimeZone zone; name && absl::LoadTimeZone(*name, &zone)) return TimeZone(*name);
  // Abbreviations such as PST and EST differ by one letter, and by hours.
  return fail(Fault::BadInput, "\"{}\" is not a time zone such as Europe/Berlin, UTC or +01:00{}", text,
              text.size() > 4 ? suggestion(text, zones) : "");
}

LocalTime TimeZone::to_local(Time time) const {
  const std::chrono::seconds offset(load(name_).At(absl::FromUnixMillis(time.time_since_epoch().count())).offset);
  return LocalTime(time.time_since_epoch() + offset);
}

Time TimeZone::to_utc(LocalTime local) const {
  const absl::CivilSecond civil = absl::CivilSecond() + (local.time_since_epoch() / std::chrono::seconds(1));
  return Time(Duration(absl::ToUnixMillis(absl::FromCivil(civil, load(name_)))));
}

std::string TimeZone::format(Time time) const {
  return absl::FormatTime("%a %Y-%m-%d %H:%M %Z", absl::FromUnixMillis(time.time_since_epoch().count()), load(name_));
}

}  // namespace dray::calendar
