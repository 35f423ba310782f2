#include "os/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace dray::os {

MappedFile::MappedFile(const std::filesystem::path& path) {
  std::error_code error;
  const std::size_t size = std::filesystem::file_size(path, error);
  const int file = error ? -1 : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return;
  void* const start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  if (start == MAP_FAILED) return;
  start_ = start;
  size_ = size;
}

MappedFile::~MappedFile() {
  if (start_) munmap(start_, size_);
}

void MappedFile::release(std::size_t bytes) {
  constexpr std::size_t step = std::size_t{4} << 20U;
  for (; released_ + step <= std::min(bytes, size_); released_ += step)
    madvise(static_cast<char*>(start_) + released_, step, MADV_DONTNEED);
}

}  // namespace dray::os
