#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "fleet/target.h"

namespace dray::fleet {

/// A selector for each of the query's targets or, if it has none, for its driver and node labels. Fails on a target
/// that is ambiguous or matches nothing. The query's class and expressions are left for the caller to add.
[[nodiscard]] Result<std::vector<api::DeviceSelector>> selectors_for(const Fleet& fleet, const Query& query);

/// Turns pod/NAME into pod/NAMESPACE/NAME. Any other target stays as it is, and so does this one if `ns` is empty.
[[nodiscard]] std::string with_namespace(const Fleet& fleet, std::string_view target, std::string_view ns);

/// Whether the word is one of kubectl's for a pod.
[[nodiscard]] bool means_pod(std::string_view kind);

}  // namespace dray::fleet
