#pragma once

#include <string>

#include "fleet/fleet.h"

namespace dray::fleet {

/// Why the agent that wrote a node's report may not be running, such as "its agent's pod dray/agent-x is not ready";
/// empty if nothing suggests so. `pod` has no name if the report names none.
[[nodiscard]] std::string why_agent_is_down(const Fleet& fleet, const std::string& node, const api::ObjectRef& pod,
                                            const std::string& pod_uid);

}  // namespace dray::fleet
