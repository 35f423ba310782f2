#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/repair.h"
#include "cli/input/write_flags.h"

namespace dray::cli {

/// What `dray repair` records in a DeviceRepair. Each field is empty unless its flag is given.
struct RepairFlags {
  std::optional<api::RepairAction> action;
  std::string reason;
  std::optional<Time> start_at;
  std::optional<std::string> window;
  bool override_limit = false;
  EvictionFlags eviction;
  std::vector<std::string> operand_labels;
  std::vector<std::pair<std::chrono::seconds api::RepairTimeouts::*, std::chrono::seconds>> timeouts;

  void declare(FlagSet& flags);
  /// The spec of a new repair, or of one that is under way, with what the flags say.
  [[nodiscard]] api::RepairSpec applied_to(const api::Repair& repair, Time now) const;
};

}  // namespace dray::cli
