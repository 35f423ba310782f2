#pragma once

#include <filesystem>
#include <string_view>

#include "base/result.h"

namespace dray::os {

/// Like `write_file`, but returns only once the new content would survive a loss of power.
[[nodiscard]] Result<> write_file_durably(const std::filesystem::path& path, std::string_view content);

}  // namespace dray::os
