#pragma once

#include <span>

#include "cli/options.h"

namespace dray::cli {

[[nodiscard]] Result<> get(const Options& options);
[[nodiscard]] Result<> describe(const Options& options);
[[nodiscard]] Result<> who(const Options& options);
[[nodiscard]] Result<> watch(const Options& options);
[[nodiscard]] Result<> summary(const Options& options);
[[nodiscard]] Result<> map(const Options& options);
[[nodiscard]] Result<> why(const Options& options);
[[nodiscard]] Result<> doctor(const Options& options);
[[nodiscard]] Result<> check(const Options& options);
[[nodiscard]] Result<> dump(const Options& options);

/// cordon, drain, and taint KEY:EFFECT
[[nodiscard]] Result<> mark(const Options& options);
/// uncordon, and taint KEY-
[[nodiscard]] Result<> unmark(const Options& options, const plan::Removal& removal);
/// cordon, drain and uncordon of node/NAME
[[nodiscard]] Result<> act_on_nodes(const Options& options);
[[nodiscard]] Result<> upgrade(const Options& options);
[[nodiscard]] Result<> patch(const Options& options);
[[nodiscard]] Result<> cleanup(const Options& options);
[[nodiscard]] Result<> completion(const Options& options);

/// Prints what the last of these words, which follow the program's name, may become.
void complete_word(std::span<const std::string> words);

}  // namespace dray::cli
