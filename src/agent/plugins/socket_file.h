#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>

namespace dray::agent {

struct FileStamp {
  /// Changes when the file is deleted and made again under the same name.
  std::string id;
  std::chrono::system_clock::time_point modified;
};

/// Nothing if the file does not exist.
[[nodiscard]] std::optional<FileStamp> stamp_of(const std::filesystem::path& file);

/// Whether a process accepts connections on a Unix socket. A process that has crashed leaves its socket file behind.
[[nodiscard]] bool is_listening(const std::filesystem::path& socket_file);

}  // namespace dray::agent
