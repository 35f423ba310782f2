#pragma once

#include <span>
#include <string>

#include "api/snapshot.h"

namespace dray::cli {

/// Each path is a file, "-" for standard input, or a folder whose .json, .yaml and .yml files are read at any depth.
[[nodiscard]] Result<api::Snapshot> read_files(std::span<const std::string> paths, api::Origin origin);

}  // namespace dray::cli
