#pragma once

#include <filesystem>

#include "agent/shared_state.h"
#include "os/files.h"

namespace dray::agent {

/// A file with state that must outlast the agent. It is written only on change, and each write is reported to `source`.
class StateFile {
 public:
  StateFile(std::filesystem::path path, SourceStatus source) : path_(std::move(path)), source_(std::move(source)) {}

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

  /// Returns whether the file now holds the text.
  bool store(std::string text) {
    if (text != stored_ && !source_.report(os::write_file(path_, text))) return false;
    stored_ = std::move(text);
    return true;
  }

  /// Treats this text as the file's content, so that storing the same text writes nothing.
  void assume_stored(std::string text) { stored_ = std::move(text); }

 private:
  std::filesystem::path path_;
  SourceStatus source_;
  std::string stored_;
};

}  // namespace dray::agent
