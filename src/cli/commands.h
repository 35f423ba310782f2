#pragma once

#include "cli/options.h"

namespace dray::cli {

[[nodiscard]] Result<> get(const Options& options);
[[nodiscard]] Result<> describe(const Options& options);
[[nodiscard]] Result<> who(const Options& options);
[[nodiscard]] Result<> check(const Options& options);
[[nodiscard]] Result<> dump(const Options& options);

/// cordon, drain, and taint KEY:EFFECT
[[nodiscard]] Result<> mark(const Options& options);
/// uncordon, and taint KEY-
[[nodiscard]] Result<> unmark(const Options& options, const plan::Removal& removal);
[[nodiscard]] Result<> patch(const Options& options);
[[nodiscard]] Result<> cleanup(const Options& options);

}  // namespace dray::cli
