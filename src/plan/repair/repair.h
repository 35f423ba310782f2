#pragma once

// A DeviceRepair from its start to its end: it drains the card by a DeviceTaint, makes one attempt or two on the node,
// and ends with an outcome.

#include <optional>
#include <vector>

#include "plan/repair/attempt.h"
#include "plan/repair/limits.h"

namespace dray::plan {

struct RepairContext {
  const fleet::Fleet& fleet;
  RepairLimits& limits;
  AutoRepair policy = AutoRepair::Off;
  /// Why automatic repairs may begin no attempt; empty if they may.
  std::string halt;
  /// By node or DeviceTaint.
  const WriteErrors<api::ObjectId>& write_errors;
  const EvictionRefusals& refusals;
  Time now;
};

struct RepairPlan {
  api::RepairStatus status;
  /// To be recorded once the status is stored.
  std::vector<api::Event> events;
  std::optional<api::Write> taint_write;
  std::vector<api::Write> node_writes;
  /// These two are for the drain of the whole node. The card's own drain is its taint's business.
  std::vector<api::Eviction> evictions;
  Notices notices;
};

/// What to report on a repair, and what to do for it now. Like an upgrade, it cordons its node only once the stored
/// status says so, and it gives the node back only once the stored status has the attempt's result.
[[nodiscard]] RepairPlan plan_repair(const RepairContext& context, const api::Repair& repair);

[[nodiscard]] api::Event event_for(const api::Repair& repair, const api::Eviction& eviction, Time now);

}  // namespace dray::plan
