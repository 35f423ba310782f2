#pragma once

#include "controller/lanes.h"
#include "controller/outlet.h"
#include "plan/watchdog.h"

namespace dray::controller {

/// Keeps the NodeInventories, and restarts the plugins of lost pools. For one thread only.
class Watchdog {
 public:
  Watchdog(Outlet outlet, plan::WatchdogRules rules);

  void observe(const api::Update& update) { lanes_.observe(update); }
  void notice(const fleet::Fleet& fleet, const fleet::Changes& changes);
  /// Returns when to call it again even if nothing arrives.
  [[nodiscard]] std::optional<Time> act(const fleet::Fleet& fleet, Time now);

 private:
  void inspect(const fleet::Fleet& fleet, const std::string& node, Time now);

  Outlet outlet_;
  plan::WatchdogRules rules_;
  Lanes lanes_;
  /// The nodes to look at now, and later.
  std::set<std::string> stale_;
  std::set<std::pair<Time, std::string>> timers_;
  /// When each recent repair was, and where: those on record, and those on their way there.
  std::set<std::pair<Time, std::string>> repairs_;
};

}  // namespace dray::controller
