#pragma once

#include <vector>

#include "api/object.h"
#include "cli/output/format.h"

namespace dray::cli {

/// Prints dray's resources as they would be kept in Git, several of them as a List. Each has its name, its spec and its
/// reason, and nothing that records one run of a command.
void print_manifests(std::vector<api::Object> objects, Format format);

}  // namespace dray::cli
