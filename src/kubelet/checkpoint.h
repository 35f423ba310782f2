#pragma once

#include <set>

#include "api/meta.h"
#include "base/result.h"

namespace dray::kubelet {

/// Kubelet's kubelet_internal_checkpoint.
struct Checkpoint {
  /// By resource: the devices that their plugin last reported healthy. A plugin's death leaves them here.
  api::Named<std::set<std::string>> healthy;
};

[[nodiscard]] Result<Checkpoint> parse_checkpoint(std::string_view text);

}  // namespace dray::kubelet
