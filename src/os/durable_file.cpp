#include "os/durable_file.h"

#include <cerrno>

#include <fcntl.h>
#include <unistd.h>

#include "os/files.h"

namespace dray::os {
namespace {

Result<> sync_to_disk(const std::filesystem::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const bool is_synced = file >= 0 && fsync(file) == 0;
  const int error = errno;
  if (file >= 0) close(file);
  return is_synced ? Result<>() : fail(Fault::Unavailable, "cannot sync {}: {}", path.native(), errno_text(error));
}

}  // namespace

Result<> write_file_durably(const std::filesystem::path& path, std::string_view content) {
  const std::filesystem::path draft = path.native() + ".unsynced";
  DRAY_TRY(write_file(draft, content));
  DRAY_TRY(sync_to_disk(draft));
  if (std::rename(draft.c_str(), path.c_str()) != 0)
    return fail(Fault::Unavailable, "cannot write {}: {}", path.native(), errno_text(errno));
  return sync_to_disk(path.has_parent_path() ? path.parent_path() : ".");
}

}  // namespace dray::os
