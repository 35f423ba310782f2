#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <fmt/core.h>

#include "base/result.h"
#include "base/time.h"
#include "cli/output/format.h"

namespace dray::cli {

enum class DryRun : std::uint8_t { None, Client, Server };

/// --dry-run and --timeout, which every command that changes the cluster takes.
struct WriteOptions {
  DryRun dry_run = DryRun::None;
  /// Empty to wait for ever.
  std::optional<Duration> timeout = std::chrono::minutes(1);
  /// From -o, in the commands that can print the objects which they would write.
  Format manifest_format = Format::Table;

  [[nodiscard]] bool is_dry_run() const { return dry_run != DryRun::None; }
  [[nodiscard]] bool prints_manifest() const { return manifest_format != Format::Table; }
  [[nodiscard]] Result<> check() const {
    if (is_dry_run() || !prints_manifest()) return {};
    return fail(Fault::BadInput, "--output applies only to a dry run, as in: --dry-run -o yaml");
  }
};

/// "cordoned node/n1", or "would cordon node/n1 (dry run)".
[[nodiscard]] inline std::string action_message(DryRun dry_run, std::string_view verb, std::string_view past_tense,
                                                std::string_view object) {
  return dry_run == DryRun::None ? fmt::format("{} {}", past_tense, object)
                                 : fmt::format("would {} {} (dry run)", verb, object);
}

}  // namespace dray::cli
