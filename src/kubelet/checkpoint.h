#pragma once

#include <set>

#include "api/meta.h"
#include "base/result.h"

namespace dray::kubelet {

/// Kubelet's kubelet_internal_checkpoint.
struct Checkpoint {
  /// By resource: the devices that the plugin last reported healthy. They stay in the file when the plugin dies.
  api::Named<std::set<std::string>> healthy;
};

[[nodiscard]] Result<Checkpoint> parse_checkpoint(std::string_view text);

}  // namespace dray::kubelet
