#pragma once

// How many nodes repairs may work on at once.

#include <string>

#include "plan/limit.h"

namespace dray::plan {

/// An attempt that drains its node counts against the one safety limit. Any other only closes its node to new pods for
/// some minutes. That is limited to the same share, but apart, or bad cards that fill the limit could never be reset.
class RepairLimits {
 public:
  /// `unavailable` must count the nodes that repairs are draining, and must outlive this.
  RepairLimits(const fleet::Fleet& fleet, Limit limit, UnavailableCards& unavailable);

  /// Counts the repair's node if there is room for it. Otherwise returns why there is not.
  [[nodiscard]] std::string admit(const api::Repair& repair, const api::RepairAttempt& attempt);
  /// The repair that has been admitted to the node; null if there is none.
  [[nodiscard]] const std::string* repair_on(const std::string& node) const { return find_in(repairs_by_node_, node); }

 private:
  const fleet::Fleet& fleet_;
  UnavailableCards& unavailable_;
  UnavailableCards closed_;
  api::Named<std::string> repairs_by_node_;
};

/// Whether the repair's status announces that it cordons its node next.
[[nodiscard]] inline bool is_about_to_cordon(const api::Repair& repair) {
  return repair.status.open_attempt() && repair.status.step == api::Step::Cordon;
}

}  // namespace dray::plan
