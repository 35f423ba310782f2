#pragma once

#include <optional>
#include <set>
#include <string>

#include "controller/evictor.h"
#include "controller/lanes.h"
#include "plan/upgrade.h"

namespace dray::controller {

/// Carries out DriverUpgrades, and releases the nodes of those that are gone. For one thread only.
class Upgrader {
 public:
  explicit Upgrader(Outlet outlet) : outlet_(outlet), evictor_(outlet, setbacks_, refused_) {}

  void observe(const api::Update& update) { lanes_.observe(update); }
  void notice(const fleet::Fleet& fleet, const fleet::Changes& changes);

  /// Returns when to call it again even if nothing arrives.
  [[nodiscard]] std::optional<Time> act(const fleet::Fleet& fleet, Time now);

  void suspend() { evictor_.withdraw_all(); }

 private:
  void act_on(const fleet::Fleet& fleet, const api::Upgrade& upgrade, Time now);
  void submit(const Subject& subject, std::vector<plan::Write> writes, std::vector<api::Event> events = {});

  Outlet outlet_;
  plan::Setbacks setbacks_;
  /// The evictor's list of what to decide again. Every round decides everything, so it is only emptied.
  plan::Stale refused_;
  Evictor evictor_;
  Lanes lanes_;
  /// Those that have an upgrade's record.
  std::set<std::string> marked_nodes_;
  /// The upgrades of the latest round.
  std::set<std::string> known_;
  bool has_news_ = false;
  Time last_round_;
};

}  // namespace dray::controller
