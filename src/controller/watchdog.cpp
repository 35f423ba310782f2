#include "controller/watchdog.h"

#include "controller/instruments.h"
#include "kube/clock.h"
#include "telemetry/log.h"

namespace dray::controller {
namespace {

/// The first look at a large fleet writes once for each node, which must not crowd out anything else.
constexpr std::size_t most_writes_at_once = 16;

}  // namespace

Watchdog::Watchdog(Outlet outlet, plan::WatchdogRules rules) : outlet_(outlet), rules_(std::move(rules)) {
  outlet_.metrics.add(repairs_counter, {}, 0);
}

void Watchdog::notice(const fleet::Fleet& fleet, const fleet::Changes& changes) {
  stale_.insert(changes.nodes.begin(), changes.nodes.end());
  for (const std::string& node : changes.inventories) {
    stale_.insert(node);
    const api::Inventory* inventory = find_in(fleet.inventories(), node);
    if (!inventory) continue;
    for (const api::PoolRecord& record : inventory->pools) {
      if (record.repaired_at) repairs_.emplace(*record.repaired_at, node);
    }
  }
}

std::optional<Time> Watchdog::act(const fleet::Fleet& fleet, Time now) {
  for (const Subject& subject : lanes_.reopen(now)) stale_.insert(subject.name);
  while (!timers_.empty() && timers_.begin()->first <= now)
    stale_.insert(timers_.extract(timers_.begin()).value().second);
  repairs_.erase(repairs_.begin(), repairs_.lower_bound({now - plan::repair_window, ""}));
  while (!stale_.empty() && lanes_.closed() < most_writes_at_once)
    inspect(fleet, stale_.extract(stale_.begin()).value(), now);

  std::optional<Time> next = lanes_.next_reopening();
  if (!timers_.empty()) keep_earliest(next, timers_.begin()->first);
  return next;
}

void Watchdog::inspect(const fleet::Fleet& fleet, const std::string& node, Time now) {
  const Subject subject{Subject::Type::Inventory, node};
  if (!lanes_.is_open(subject)) return;
  const auto limit = repairs_.size() < rules_.max_repairs ? plan::FleetLimit::HasRoom : plan::FleetLimit::Reached;
  plan::Round round = plan::plan_round(fleet, node, rules_, limit, now);
  if (round.revisit) timers_.emplace(*round.revisit, node);
  if (round.writes.empty()) return lanes_.settle(subject);

  if (round.repairs) repairs_.emplace(whole_seconds(now), node);
  lanes_.begin(subject, round.writes);
  const auto then = [this, subject, round](const Result<>& result) {
    if (!result) {
      if (lanes_.fail(subject, result.error(), kube::now())) log::warn("{}", result.error().message);
      return;
    }
    lanes_.succeed(subject, kube::now());
    if (round.repairs) outlet_.metrics.add(repairs_counter, {});
    for (const api::Event& event : round.events) outlet_.announce(event);
  };
  outlet_.write(std::move(round.writes), then, round.events.empty() ? Priority::Announce : Priority::Enforce);
}

}  // namespace dray::controller
