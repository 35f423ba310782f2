#include "plan/repair/limits.h"

#include "base/lookup.h"
#include "plan/repair/attempt.h"

namespace dray::plan {

RepairLimits::RepairLimits(const fleet::Fleet& fleet, Limit limit, UnavailableCards& unavailable)
    : fleet_(fleet), unavailable_(unavailable), closed_(limit) {
  for (const auto& [name, repair] : fleet.repairs()) {
    const api::Node* node = repair.status.outcome ? nullptr : find_in(fleet.nodes(), repair.spec.node);
    if (node && !repair.spec.override_limit && as_operation_owner(repair).owns(*node))
      closed_.add(fleet, repair.spec.node, cards_on(fleet, repair.spec.node, {}), as_operation_owner(repair).text());
  }
}

std::string RepairLimits::admit(const api::Repair& repair, const api::RepairAttempt& attempt) {
  const std::string& node = repair.spec.node;
  if (repair.spec.override_limit) {
    repairs_by_node_.emplace(node, repair.meta.name);
    return "";
  }
  const api::Named<api::CardCounts> cards{{node, cards_on(fleet_, node, {})}};
  std::string violation = attempt.drains_node ? unavailable_.violation_by(fleet_, cards) : "";
  if (violation.empty()) violation = closed_.violation_by(fleet_, cards);
  if (!violation.empty()) return violation;
  repairs_by_node_.emplace(node, repair.meta.name);
  closed_.add(fleet_, node, cards.at(node), as_operation_owner(repair).text());
  if (attempt.drains_node) unavailable_.add(fleet_, node, cards.at(node), as_operation_owner(repair).text());
  return "";
}

}  // namespace dray::plan
