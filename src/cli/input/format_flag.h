#pragma once

#include <array>
#include <span>
#include <string>

#include "cli/input/flag_set.h"
#include "cli/output/format.h"

namespace dray::cli {

inline constexpr std::array list_formats{Format::Wide, Format::Json, Format::Yaml, Format::Name};
inline constexpr std::array report_formats{Format::Wide, Format::Json, Format::Yaml};
inline constexpr std::array object_formats{Format::Json, Format::Yaml};

/// Declares -o, which also accepts "table", and returns it. A command that offers JSON also gets jsonpath and
/// custom-columns, their -file forms, and --no-headers. `offered` must outlive the FlagSet.
FlagHandle declare_format(FlagSet& flags, Format& format, std::span<const Format::Type> offered,
                          std::string no_headers_help = "With -o custom-columns, leave out the first line");

}  // namespace dray::cli
