#include "agent/plugins/folder_watch.h"

#include <array>
#include <utility>

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <unistd.h>

#include "agent/plugins/plugin_finder.h"

namespace dray::agent {

FolderWatch::FolderWatch(std::filesystem::path folder)
    : folder_(std::move(folder)),
      changes_(inotify_init1(IN_NONBLOCK | IN_CLOEXEC)),
      wakes_(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC)) {}

FolderWatch::~FolderWatch() {
  close(changes_);
  close(wakes_);
}

bool FolderWatch::wait(Duration longest) {
  if (!is_watching_)
    is_watching_ = inotify_add_watch(changes_, folder_.c_str(), IN_CREATE | IN_MOVED_TO | IN_DELETE) >= 0;
  std::array<pollfd, 2> sources{{{.fd = changes_, .events = POLLIN}, {.fd = wakes_, .events = POLLIN}}};
  if (poll(sources.data(), sources.size(), static_cast<int>(longest.count())) <= 0) return false;
  eventfd_t wakes = 0;
  eventfd_read(wakes_, &wakes);
  return read_changes() || wakes > 0;
}

void FolderWatch::wake() const { eventfd_write(wakes_, 1); }

bool FolderWatch::read_changes() {
  alignas(inotify_event) std::array<char, 4096> buffer{};
  const ssize_t size = read(changes_, buffer.data(), buffer.size());
  bool has_changed = false;
  for (std::size_t offset = 0; std::cmp_less(offset, size);) {
    const auto& event = *reinterpret_cast<const inotify_event*>(&buffer.at(offset));
    const std::string_view name = event.len > 0 ? std::string_view(&buffer.at(offset + sizeof event)) : "";
    has_changed |= !name.starts_with('.') && !name.starts_with(guard_socket_prefix);
    if ((event.mask & IN_IGNORED) != 0) is_watching_ = false;  // The folder itself has been removed.
    offset += sizeof event + event.len;
  }
  return has_changed;
}

}  // namespace dray::agent
