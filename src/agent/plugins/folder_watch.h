#pragma once

#include <filesystem>

#include "base/time.h"

namespace dray::agent {

/// Waits for a file in kubelet's device-plugin folder to be made, replaced or removed. The agent's own sockets and
/// kubelet's drafts do not count. Where the folder cannot be watched, it only sleeps.
class FolderWatch {
 public:
  explicit FolderWatch(std::filesystem::path folder);
  FolderWatch(const FolderWatch&) = delete;
  FolderWatch& operator=(const FolderWatch&) = delete;
  ~FolderWatch();

  /// Returns whether there has been a change, or a call of `wake`, since it last returned.
  [[nodiscard]] bool wait(Duration longest);
  /// Safe from any thread.
  void wake() const;

 private:
  [[nodiscard]] bool read_changes();

  std::filesystem::path folder_;
  int changes_;
  int wakes_;
  bool is_watching_ = false;
};

}  // namespace dray::agent
