#pragma once

#include <string>
#include <vector>

#include "cli/await.h"

namespace dray::cli {

/// Prints progress, starting from the `first` occupants, until the devices are released. Returns how many pods are
/// exempt and stay.
[[nodiscard]] Result<std::size_t> await_drained(const Cluster& cluster, const std::vector<std::string>& names,
                                                const std::vector<api::Occupant>& first, const Deadline& deadline);

/// "pod ml/train-0 on n1/gpu-3: terminating"
[[nodiscard]] std::string line_for(const api::Occupant& occupant);

}  // namespace dray::cli
