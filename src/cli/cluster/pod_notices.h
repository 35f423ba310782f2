#pragma once

// Telling pods their deadlines where no controller does it. A notice that cannot be written costs only a warning.

#include <string>

#include "cli/cluster/cluster.h"
#include "plan/drain/notices.h"

namespace dray::cli {

/// Gives the pod this notice or, with null, takes its notice back. Returns false if the pod has changed meanwhile.
bool send_notice(const Cluster& cluster, const api::Pod& pod, const plan::Notice* notice);

/// Takes back the notices of the pods on a node or, with an empty name, on all nodes.
void withdraw_notices(const Cluster& cluster, const std::string& node);

/// Records an event, or warns that it could not.
void record_event(const Cluster& cluster, const api::Event& event);

}  // namespace dray::cli
