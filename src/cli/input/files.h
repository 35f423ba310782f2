#pragma once

#include <span>
#include <string>

#include "api/files/reader.h"
#include "base/result.h"

namespace dray::cli {

/// Each path is a file, "-" for standard input, or a folder whose .json, .yaml and .yml files are read at any depth.
[[nodiscard]] Result<api::Provenance> read_files(std::span<const std::string> paths, api::Origin origin,
                                                 const std::function<void(api::Object)>& add);

}  // namespace dray::cli
