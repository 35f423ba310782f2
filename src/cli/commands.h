#pragma once

#include <array>

#include "cli/command.h"

// Every command, in the order of `dray --help`. To add one, write commands/NAME.cpp, which defines
// `dray::cli::NAME_command::definition`, and add a line here.
// clang-format off
#define DRAY_COMMANDS(COMMAND) \
  COMMAND(get) \
  COMMAND(describe) \
  COMMAND(who) \
  COMMAND(top) \
  COMMAND(summary) \
  COMMAND(map) \
  COMMAND(why) \
  COMMAND(doctor) \
  COMMAND(history) \
  COMMAND(dump) \
  COMMAND(cordon) \
  COMMAND(drain) \
  COMMAND(uncordon) \
  COMMAND(taint) \
  COMMAND(patch) \
  COMMAND(repair) \
  COMMAND(upgrade) \
  COMMAND(check) \
  COMMAND(cleanup) \
  COMMAND(controller) \
  COMMAND(completion) \
  COMMAND(version)
// clang-format on

namespace dray::cli {

#define DRAY_DECLARE_COMMAND(name)   \
  namespace name##_command {         \
    extern const Command definition; \
  }
DRAY_COMMANDS(DRAY_DECLARE_COMMAND)
#undef DRAY_DECLARE_COMMAND

#define DRAY_COMMAND_ADDRESS(name) &name##_command::definition,
inline constexpr std::array all_commands{DRAY_COMMANDS(DRAY_COMMAND_ADDRESS)};
#undef DRAY_COMMAND_ADDRESS

}  // namespace dray::cli
