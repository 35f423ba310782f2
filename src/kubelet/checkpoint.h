#pragma once

#include <set>

#include "api/plugin_report.h"
#include "base/result.h"

namespace dray::kubelet {

/// Kubelet's kubelet_internal_checkpoint.
struct Checkpoint {
  /// By resource: the healthy devices of the latest list. They stay in the file when the plugin dies.
  api::Named<std::set<std::string>> healthy;
  /// By resource and device ID: the containers that have the device, init containers included. A pod that has ended
  /// stays in the file until kubelet next has a reason to write it.
  api::Named<api::Named<std::set<api::PluginHolder>>> holders;
};

[[nodiscard]] Result<Checkpoint> parse_checkpoint(std::string_view text);

}  // namespace dray::kubelet
