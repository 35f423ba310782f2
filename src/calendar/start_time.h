#pragma once

#include <string_view>

#include "base/result.h"
#include "base/time.h"

namespace dray::calendar {

/// Parses a time after `now`, in whole seconds: "2027-01-09T22:00+01:00", "2027-01-09 22:00 Europe/Berlin", the next
/// "Sat 22:00 Europe/Berlin" or "22:00 UTC", or a delay such as "2h". A time without a zone is refused, since the
/// person and the machine may well be in different ones.
[[nodiscard]] Result<Time> parse_start_time(std::string_view text, Time now);

}  // namespace dray::calendar
