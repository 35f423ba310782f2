#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <fmt/core.h>

#include "base/time.h"

namespace dray::cli {

enum class DryRun : std::uint8_t { None, Client, Server };

/// --dry-run and --timeout, which every command that changes the cluster takes.
struct WriteOptions {
  DryRun dry_run = DryRun::None;
  /// Empty to wait for ever.
  std::optional<Duration> timeout = std::chrono::minutes(1);

  [[nodiscard]] bool is_dry_run() const { return dry_run != DryRun::None; }
};

/// "cordoned node/n1", or "would cordon node/n1 (dry run)".
[[nodiscard]] inline std::string action_message(DryRun dry_run, std::string_view verb, std::string_view past_tense,
                                                std::string_view object) {
  return dry_run == DryRun::None ? fmt::format("{} {}", past_tense, object)
                                 : fmt::format("would {} {} (dry run)", verb, object);
}

}  // namespace dray::cli
