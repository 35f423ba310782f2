#pragma once

#include <string_view>

#include "cli/options.h"

namespace dray::cli {

struct CommandHelp {
  std::string_view name;
  std::string_view summary;
  std::string_view examples;
};

[[nodiscard]] const CommandHelp& help_for(Command command);

inline constexpr std::string_view program_summary =
    "Take single GPUs out of service, and bring them back, on Kubernetes with Dynamic Resource Allocation.";

inline constexpr std::string_view program_footer = R"(When an alert names a GPU:
  dray who GPU-20f3
  dray cordon GPU-20f3 --reason "Xid 79"
  dray drain GPU-20f3 --timeout 10m
  dray uncordon GPU-20f3

Exit status: 0 done; 1 failed, refused or timed out; 2 bad usage or unreadable input.)";

}  // namespace dray::cli
