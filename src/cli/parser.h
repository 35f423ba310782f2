#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace dray::cli {

inline constexpr std::string_view help_flag_description = "Print this help message and exit";
inline constexpr std::string_view version_flag_description = "Display program version information and exit";

/// Parses the words that follow the program's name, and runs the command that they name or prints the help asked for.
[[nodiscard]] Result<> run_command_line(const std::vector<std::string>& arguments);

}  // namespace dray::cli
