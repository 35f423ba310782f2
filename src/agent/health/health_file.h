#pragma once

#include <condition_variable>
#include <filesystem>
#include <thread>

#include "agent/shared_state.h"
#include "gpu/health.h"

namespace dray::agent {

/// health.json. A thread of its own writes it, so a disk that stalls holds up neither metrics nor taints.
class HealthFile {
 public:
  HealthFile(SharedState& shared, std::filesystem::path path);

  /// What an earlier agent has stored; nothing if the file is missing or cannot be read.
  [[nodiscard]] gpu::HealthRecords load();
  /// Returns at once. Unchanged records are not written.
  void store(const gpu::HealthRecords& records);
  /// Waits until what was last stored is on the disk, but no longer than `longest`.
  void flush(Duration longest);

 private:
  void write_changes(const std::stop_token& stop);

  std::filesystem::path path_;
  SourceStatus source_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::string wanted_;
  std::string written_;
  std::jthread writer_{[this](const std::stop_token& stop) { write_changes(stop); }};
};

}  // namespace dray::agent
