#include "plan/upgrade/events.h"

#include <fmt/format.h>

#include "base/lookup.h"

namespace dray::plan {

std::vector<api::Event> events_for(const api::Upgrade& upgrade, const api::UpgradeStatus& status, Time now) {
  std::vector<api::Event> events;
  const auto add = [&](bool warning, std::string reason, std::string message) {
    events.push_back({api::Kind::Upgrade, upgrade.meta.ref(), upgrade.meta.uid, warning, std::move(reason),
                      std::move(message), now});
  };
  for (const api::NodeProgress& before : upgrade.status.nodes) {
    if (before.step == api::Step::Uncordon && !find_by(status.nodes, before.node, &api::NodeProgress::node))
      add(false, "NodeUpgraded", "node " + before.node);
  }
  for (const api::NodeProgress& progress : status.nodes) {
    if (!find_by(upgrade.status.nodes, progress.node, &api::NodeProgress::node))
      add(false, "NodeStarted", "node " + progress.node);
  }
  for (const api::Condition& condition : status.conditions) {
    const api::Condition* before = upgrade.status.condition(condition.type);
    const bool is_news = condition.holds || condition.reason == api::conditions::outside_window;
    if (condition.type != api::conditions::ready && is_news && (!before || before->reason != condition.reason))
      add(condition.type == api::conditions::blocked, condition.reason, condition.message);
  }
  return events;
}

api::Event event_for(const api::Upgrade& upgrade, const std::string& node, const api::Eviction& eviction, Time now) {
  return {.about = eviction.pod,
          .about_uid = eviction.uid,
          .warning = true,
          .reason = "DriverUpgradeEviction",
          .message = fmt::format("Evicted because DriverUpgrade {} is replacing the driver on node {}",
                                 upgrade.meta.name, node),
          .time = now};
}

}  // namespace dray::plan
