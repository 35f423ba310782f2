#pragma once

// The pods that a kubelet restart kills: it admits them again before their device plugin is back.

#include "fleet/fleet.h"

namespace dray::plan {

/// The container for which kubelet would reject this running pod; null if there is none.
[[nodiscard]] const api::PluginUse* restart_hazard(const api::Pod& pod);
/// "pod kube-system/dray-agent-x" or "a service on the node"; empty if no restart guard runs there.
[[nodiscard]] std::string guard_on(const fleet::Fleet& fleet, const std::string& node);
/// Whether kubelet has rejected the pod, and its owner is known to replace it and not to need the failed pod.
[[nodiscard]] bool is_disposable(const api::Pod& pod);

}  // namespace dray::plan
