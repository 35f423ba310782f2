#pragma once

#include <stop_token>
#include <string>

#include "api/health_report.h"
#include "api/node_operation.h"
#include "kube/config.h"

namespace dray::test {

/// The report of an agent that allows resets and reboots, on the sound cards GPU-NODE-0, GPU-NODE-1 and so on.
[[nodiscard]] api::HealthReport health_report(const std::string& node, int cards);
[[nodiscard]] api::CardFault xid_fault(int xid, api::FaultAction action, Time since);

/// Changes the report as an agent would once it has carried out the order, and all has gone well.
void carry_out(const api::RepairOrder& order, api::HealthReport& report);

/// Answers the orders of every node that has a HealthReport in that way, without running anything.
void simulate_agents(const kube::Config& config, const std::stop_token& stop);

}  // namespace dray::test
