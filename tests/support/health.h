#pragma once

// HealthReports and DeviceRepairs, as an agent and the repair's controller would write them.

#include <string>
#include <vector>

#include "support/builders.h"

namespace dray::test {

[[nodiscard]] inline api::CardHealth faulty_card(std::string id, std::string code, Time since = start_of_test,
                                                 api::FaultAction action = api::FaultAction::Reset) {
  return {.id = std::move(id),
          .fault = api::CardFault{.code = std::move(code), .message = "it broke", .action = action, .since = since}};
}

[[nodiscard]] inline api::HealthReport health_report(std::string node, std::vector<api::CardHealth> cards) {
  return {.meta = {.name = std::move(node)},
          .status = {.allows_reset = true, .allows_reboot = true, .cards = std::move(cards)}};
}

[[nodiscard]] inline api::Repair device_repair(const std::string& name, std::string card, std::string node,
                                               Time created = start_of_test) {
  return {.meta = {.name = name, .uid = "uid-" + name, .created = created},
          .spec = {.card = std::move(card), .node = std::move(node)}};
}

[[nodiscard]] inline api::Repair ended_as(api::Repair repair, api::RepairOutcome outcome, Time time = start_of_test) {
  repair.status.outcome = outcome;
  repair.status.ended = time;
  return repair;
}

}  // namespace dray::test
