#pragma once

// Operands: the DaemonSets' pods that keep a node's GPUs open, and that leave when a label of the node is paused.

#include <set>
#include <span>
#include <string>
#include <vector>

#include "fleet/fleet.h"

namespace dray::plan {

/// The label with which gpu-operator runs NVIDIA's DRA plugin on a node.
inline constexpr std::string_view dra_plugin_label = "nvidia.com/gpu.deploy.dra-driver";
/// gpu-operator's own switch for the driver, which is never paused.
inline constexpr std::string_view driver_label = "nvidia.com/gpu.deploy.driver";

/// Whether a label's key matches one of the patterns or, if there are none, one of the defaults.
[[nodiscard]] bool fits_any(std::string_view key, const std::vector<std::string>& patterns,
                            std::initializer_list<std::string_view> defaults);

/// The node with exactly these labels paused.
[[nodiscard]] api::Node with_paused(api::Node node, const std::set<std::string>& labels);

/// The DaemonSets whose pods leave the node when these labels are paused.
[[nodiscard]] std::set<api::ObjectRef> daemon_sets_paused_by(const fleet::Fleet& fleet, const api::Node& node,
                                                             const std::set<std::string>& labels);

/// Empty for a pod that belongs to no DaemonSet.
[[nodiscard]] api::ObjectRef daemon_set_ref(const api::Pod& pod);

[[nodiscard]] std::vector<const api::Pod*> daemon_pods_on(const fleet::Fleet& fleet, const api::Node& node,
                                                          const std::set<api::ObjectRef>& daemon_sets);

/// A taint of the node that keeps the DaemonSet's new pods off; null if there is none.
[[nodiscard]] const api::Taint* taint_against(const api::DaemonSet& daemon_set, const api::Node& node);

/// Why a pod of these DaemonSets would not start again on the node once it is stopped; empty if all would.
[[nodiscard]] std::string why_cannot_restart(const fleet::Fleet& fleet, const api::Node& node,
                                             const std::set<api::ObjectRef>& daemon_sets);

/// Notes which of these DaemonSets have a ready pod now, and so are to be awaited once they resume.
void record_operands(const fleet::Fleet& fleet, const api::Node& node, const std::set<api::ObjectRef>& daemon_sets,
                     api::NodeOperationRecord& record);

}  // namespace dray::plan
