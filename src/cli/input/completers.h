#pragma once

// The shell completion of values that several commands take.

#include <functional>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>

#include "cli/input/snapshot.h"

namespace dray::cli {

struct Completions {
  /// Each with its description, which may be empty. Those that do not start with the typed word are dropped later.
  std::map<std::string, std::string> candidates;
  /// Have the shell offer file names instead.
  bool offers_files = false;

  void add(std::string_view candidate, std::string_view description = "") {
    candidates.emplace(candidate, description);
  }
};

struct CompletionRequest {
  /// What has been typed of the value so far.
  std::string word;
  /// Whether the command line already has a positional argument.
  bool follows_argument = false;
  /// Reads these kinds from the cluster or the files that the command line names. Empty if that fails.
  std::function<Snapshot(std::initializer_list<api::Kind>)> read;
};

template <class Range>
[[nodiscard]] Completions completions_from(const Range& words) {
  Completions completions;
  for (const auto& word : words) completions.add(word);
  return completions;
}

[[nodiscard]] Completions complete_files(const CompletionRequest& request);
/// node/NAME, POOL/DEVICE and hardware IDs.
[[nodiscard]] Completions complete_targets(const CompletionRequest& request);
/// node/NAME, for the nodes that have devices.
[[nodiscard]] Completions complete_nodes(const CompletionRequest& request);
[[nodiscard]] Completions complete_drivers(const CompletionRequest& request);
[[nodiscard]] Completions complete_device_classes(const CompletionRequest& request);
/// The namespaces that have claims.
[[nodiscard]] Completions complete_namespaces(const CompletionRequest& request);
[[nodiscard]] Completions complete_group_keys(const CompletionRequest& request);

}  // namespace dray::cli
