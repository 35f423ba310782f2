#include "agent/plugins/socket_file.h"

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

namespace dray::agent {

std::optional<FileStamp> stamp_of(const std::filesystem::path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return std::nullopt;
  const auto modified = std::chrono::seconds(status.st_mtim.tv_sec) + std::chrono::nanoseconds(status.st_mtim.tv_nsec);
  return FileStamp{fmt::format("{}-{}", status.st_ino, modified.count()),
                   std::chrono::system_clock::time_point(modified)};
}

bool is_listening(const std::filesystem::path& socket_file) {
  sockaddr_un address{.sun_family = AF_UNIX};
  socket_file.native().copy(std::data(address.sun_path), sizeof address.sun_path - 1);
  const int probe = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  const bool answers = connect(probe, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  close(probe);
  return answers;
}

}  // namespace dray::agent
