#pragma once

#include <filesystem>
#include <string_view>

namespace dray::os {

/// A regular file that is mapped into memory, so that only the part being read takes up room.
class MappedFile {
 public:
  /// The text is empty if the file cannot be mapped, as a pipe cannot.
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  [[nodiscard]] std::string_view text() const { return {static_cast<const char*>(start_), size_}; }

  /// Frees the memory that holds the first `bytes` of the file. They can still be read, from the disk.
  void release(std::size_t bytes);

 private:
  void* start_ = nullptr;
  std::size_t size_ = 0;
  std::size_t released_ = 0;
};

}  // namespace dray::os
