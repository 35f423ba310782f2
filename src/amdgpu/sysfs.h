#pragma once

// Reading sysfs, where any file may be absent and any read may fail.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace dray::amdgpu {

using Path = std::filesystem::path;

/// The file's bytes, up to `most`. Fails with Throttled if the driver refuses for now, as it does while it resets or
/// suspends the card.
[[nodiscard]] Result<std::string> read_attribute(const Path& file, std::size_t most = std::size_t{1} << 20U);
/// The file's content as one printable line; empty if it cannot be read.
[[nodiscard]] std::string read_text(const Path& file);
/// The integer in the file, divided by `per_unit`.
[[nodiscard]] std::optional<double> read_number(const Path& file, double per_unit = 1);

/// The names in a folder, sorted.
[[nodiscard]] Result<std::vector<std::string>> names_in(const Path& folder);
/// N for each name in the folder that is the prefix and a number N, in ascending order.
[[nodiscard]] std::vector<unsigned> numbers_in(const Path& folder, std::string_view prefix);
/// The first of `numbers_in`.
[[nodiscard]] std::optional<unsigned> number_in(const Path& folder, std::string_view prefix);

/// The number on the line that starts with `key` and a blank.
[[nodiscard]] std::optional<std::int64_t> value_of(std::string_view key, std::string_view lines);

}  // namespace dray::amdgpu
