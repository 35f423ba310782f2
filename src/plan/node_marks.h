#pragma once

// What dray changes on a Node, each with a note of it in the same write, so that it undoes only its own.

#include <set>
#include <string>
#include <vector>

#include "plan/write.h"

namespace dray::plan {

/// For whom dray has cordoned the node; empty if it is not cordoned, or someone else did that.
[[nodiscard]] std::string_view cordon_owner(const api::Node& node);

/// "DriverUpgrade/NAME"
[[nodiscard]] std::string as_cordon_owner(std::string_view upgrade);

/// Leaves another party's cordon as it is. One of dray's passes to the new owner.
void cordon(api::Node& node, std::string owner, std::string_view reason = "");
void uncordon(api::Node& node);

/// Has exactly these labels paused, as k8s-driver-manager does it, and restores the others that `record` lists.
void pause_labels(api::Node& node, api::NodeRecord& record, const std::set<std::string>& labels);

/// Undoes all that an upgrade has done to the node.
void release(api::Node& node);

/// How far anyone has got with replacing a node's driver: dray, k8s-driver-manager or gpu-operator.
enum class DriverWork : std::uint8_t { None, Clearing, Replacing, Returning };
[[nodiscard]] DriverWork driver_work_on(const api::Node& node);

/// Whether gpu-operator is upgrading the node, or has it queued.
[[nodiscard]] bool is_with_gpu_operator(const api::Node& node);

/// None if nothing has changed.
[[nodiscard]] std::vector<Write> writes_for(const api::Node& from, api::Node to);

}  // namespace dray::plan
