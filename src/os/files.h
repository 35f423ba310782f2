#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

#include "base/result.h"

namespace dray::os {

/// The content of a file. Fails with NotFound if there is no such file, and with BadInput for any other cause.
[[nodiscard]] Result<std::string> read_file(const std::filesystem::path& path);

/// No file or stream is read past this size.
inline constexpr std::size_t largest_input = std::size_t{4} << 30U;

/// A file's size, or 0 if it has none, as a pipe has not. Fails if it is more than `largest_input`.
[[nodiscard]] Result<std::size_t> size_within_limit(const std::filesystem::path& path);

/// Replaces a file atomically, so that a crash leaves the old content or the new. Creates its folder if need be.
[[nodiscard]] Result<> write_file(const std::filesystem::path& path, std::string_view content);
/// The message for an errno value, such as "No such file or directory".
[[nodiscard]] std::string errno_text(int error);

}  // namespace dray::os
