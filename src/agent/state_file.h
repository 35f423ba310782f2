#pragma once

#include <filesystem>

#include "agent/board.h"
#include "kube/host.h"

namespace dray::agent {

/// What must outlast the agent. It is written only when it changes, and `source` hears how that goes.
class StateFile {
 public:
  StateFile(std::filesystem::path path, Source source) : path_(std::move(path)), source_(std::move(source)) {}

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// Returns whether the file now holds the text.
  bool store(std::string text) {
    if (text != stored_ && !source_.report(kube::write_file(path_, text))) return false;
    stored_ = std::move(text);
    return true;
  }

  /// Takes it that a text needs no writing.
  void assume(std::string text) { stored_ = std::move(text); }

 private:
  std::filesystem::path path_;
  Source source_;
  std::string stored_;
};

}  // namespace dray::agent
