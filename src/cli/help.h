#pragma once

#include <span>
#include <string_view>

#include "cli/options.h"

namespace dray::cli {

/// What follows a command's name.
enum class Arguments : std::uint8_t { None, Targets, Workload, Node, Shell, Upgrade };

struct CommandHelp {
  std::string_view name;
  std::string_view summary;
  Arguments arguments;
  /// What -o takes.
  std::span<const Format> formats;
  std::string_view examples;
};

/// In the order of Command.
[[nodiscard]] std::span<const CommandHelp> all_help();
[[nodiscard]] const CommandHelp& help_for(Command command);
[[nodiscard]] std::optional<Command> command_named(std::string_view name);

inline constexpr std::string_view program_summary =
    "See GPUs, take one out of service and bring it back, on Kubernetes with Dynamic Resource Allocation.";

inline constexpr std::string_view program_footer = R"(Examples:
  dray summary
  dray why pod/train-0 -n ml
  dray doctor

When an alert names a GPU:
  dray who GPU-20f3
  dray cordon GPU-20f3 --reason "Xid 79"
  dray drain GPU-20f3 --timeout 10m
  dray uncordon GPU-20f3

Exit status: 0 done; 1 failed, refused, timed out or found a fault; 2 bad usage or unreadable input.)";

}  // namespace dray::cli
