#pragma once

#include <span>
#include <string>

namespace dray::cli {

/// Answers `dray __complete WORD...`, which the completion scripts and kubectl call, with the candidates for the last
/// word. The format is cobra's: a line for each candidate, with a tab before its description, and then ":4", or ":0" to
/// have the shell offer file names.
void print_completions(std::span<const std::string> words);

}  // namespace dray::cli
