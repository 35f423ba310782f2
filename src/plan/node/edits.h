#pragma once

// The edits that dray makes to a Node. Each is noted in an annotation in the same write, so that dray undoes only its
// own edits.

#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "api/write.h"
#include "plan/node/driver_work.h"

namespace dray::plan {

/// How the value of a paused label ends. gpu-operator's DaemonSets leave a node whose label has such a value.
inline constexpr std::string_view paused_label_suffix = "paused-for-driver-upgrade";

/// The owner recorded for a cordon that was set from a driver pod. Such a cordon never takes over another owner's, and
/// an uncordon from a driver pod lifts no other.
inline constexpr const char* driver_pod_owner = "the driver's pod";

/// Whether the node was cordoned without dray.
[[nodiscard]] bool has_foreign_cordon(const api::Node& node);

/// "DriverUpgrade/NAME"
[[nodiscard]] std::string as_cordon_owner(std::string_view upgrade);
/// The owner of the operation that wrote this record, as `cordon_owner` names it.
[[nodiscard]] std::string owner_in(const api::NodeOperationRecord& record);

/// Leaves a foreign cordon as it is. A cordon that dray has set passes to the new owner.
void cordon(api::Node& node, std::string_view owner, std::string_view reason = "");
/// Lifts a cordon that dray has set, and removes dray's annotations about it. A foreign cordon stays.
void uncordon(api::Node& node);

/// Pauses exactly these labels, as k8s-driver-manager does it, and restores the others that `record` lists.
void pause_labels(api::Node& node, api::NodeOperationRecord& record, const std::set<std::string>& labels);

/// Puts back a cordon that was not the operation's own and has been lifted, as k8s-driver-manager lifts any cordon.
/// The cordon has the same owner as before.
void restore_others_cordon(api::Node& node, const api::NodeOperationRecord& record);

/// Restores the paused labels, lifts the operation's own cordon, and removes its record. `shared_cordon` says that a
/// program which the operation started may have lifted someone else's cordon, which is then put back.
void undo_operation(api::Node& node, api::NodeOperationRecord record, bool shared_cordon);

/// Undoes all that an upgrade or a repair has done to the node, in whichever step it is.
void release(api::Node& node);

/// The write that turns one node into the other; none if they are the same.
[[nodiscard]] std::vector<api::Write> writes_for(const api::Node& from, api::Node to);

}  // namespace dray::plan
