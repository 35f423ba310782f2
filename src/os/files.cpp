#include "os/files.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <memory>

#include <fcntl.h>
#include <unistd.h>

namespace dray::os {
namespace {

std::unexpected<Error> too_large(std::string_view name) {
  return fail(Fault::BadInput, "{} is larger than 4 GiB", name);
}

Result<std::string> read_all(std::FILE* stream, std::string_view name) {
  std::string content;
  std::array<char, 65536> buffer{};
  while (std::feof(stream) == 0) {
    content.append(buffer.data(), std::fread(buffer.data(), 1, buffer.size(), stream));
    if (content.size() > largest_input) return too_large(name);
    if (std::ferror(stream) != 0) return fail(Fault::BadInput, "cannot read {}: {}", name, errno_text(errno));
  }
  return content;
}

}  // namespace

Result<std::size_t> size_within_limit(const std::filesystem::path& path) {
  std::error_code no_size;
  const std::size_t size = std::filesystem::file_size(path, no_size);
  if (no_size) return 0;
  if (size > largest_input) return too_large(path.native());
  return size;
}

Result<std::string> read_file(const std::filesystem::path& path) {
  DRAY_TRY(size_within_limit(path));
  const std::unique_ptr<std::FILE, decltype([](std::FILE* open) { (void)std::fclose(open); })> file(
      std::fopen(path.c_str(), "rbe"));
  if (file) return read_all(file.get(), path.native());
  const int error = errno;
  return fail(error == ENOENT ? Fault::NotFound : Fault::BadInput, "cannot read {}: {}", path.native(),
              errno_text(error));
}

Result<> write_file(const std::filesystem::path& path, std::string_view content) {
  std::error_code ignored;  // If this fails, open() below fails with a better message.
  std::filesystem::create_directories(path.parent_path(), ignored);
  const std::string draft = path.native() + ".new";
  const int file = open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  errno = file < 0 ? errno : ENOSPC;  // A short write sets no errno, and means a full disk.
  const bool is_stored = file >= 0 && write(file, content.data(), content.size()) == std::ssize(content) &&
                         std::rename(draft.c_str(), path.c_str()) == 0;
  const int error = errno;
  if (file >= 0) close(file);
  return is_stored ? Result<>() : fail(Fault::Unavailable, "cannot write {}: {}", path.native(), errno_text(error));
}

std::string errno_text(int error) { return std::generic_category().message(error); }

}  // namespace dray::os
