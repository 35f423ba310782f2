#include "controller/upgrader.h"

#include <algorithm>

#include "base/lookup.h"
#include "kube/clock.h"
#include "telemetry/log.h"

namespace dray::controller {
namespace {

using namespace std::chrono_literals;
using Type = Subject::Type;

/// A round looks at every node, so a busy cluster must not cause one for each event.
constexpr Duration shortest_between_rounds = 100ms;
constexpr Duration longest_between_rounds = 1s;

}  // namespace

void Upgrader::notice(const fleet::Fleet& fleet, const fleet::Changes& changes) {
  has_news_ = true;
  for (const std::string& name : changes.nodes) {
    const api::Node* node = find_in(fleet.nodes(), name);
    if (node && !node->meta.annotation(api::keys::upgrade).empty()) {
      marked_nodes_.insert(name);
    } else {
      marked_nodes_.erase(name);
    }
  }
}

std::optional<Time> Upgrader::act(const fleet::Fleet& fleet, Time now) {
  // Whatever the pace, nobody is evicted for an upgrade that has been called off.
  std::erase_if(known_, [&](const std::string& name) {
    const api::Upgrade* upgrade = find_in(fleet.upgrades(), name);
    if (!upgrade || upgrade->spec.paused || upgrade->spec.aborted) evictor_.want(name, {});
    return !upgrade;
  });
  has_news_ |= !lanes_.reopen(now).empty();
  if (fleet.upgrades().empty() && marked_nodes_.empty()) return std::nullopt;
  const Time due = last_round_ + (has_news_ ? shortest_between_rounds : longest_between_rounds);
  if (now < due && now >= last_round_) return std::min(due, lanes_.next_reopening().value_or(due));

  last_round_ = now;
  has_news_ = false;
  refused_ = {};
  for (const auto& [name, upgrade] : fleet.upgrades()) act_on(fleet, upgrade, now);
  for (const std::string& name : marked_nodes_)
    submit({Type::UpgradeNode, name}, plan::plan_release(fleet, fleet.nodes().at(name)));
  return now + shortest_between_rounds;
}

void Upgrader::act_on(const fleet::Fleet& fleet, const api::Upgrade& upgrade, Time now) {
  known_.insert(upgrade.meta.name);
  plan::UpgradePlan plan = plan::plan_upgrade(fleet, upgrade, setbacks_, now);
  std::vector<Evictor::Order> orders;
  for (auto& [node, turn] : plan.turns) {
    submit({Type::UpgradeNode, node}, std::move(turn.writes));
    for (const plan::Eviction& eviction : turn.evictions)
      orders.push_back({eviction, plan::event_for(upgrade, node, eviction, now)});
  }
  evictor_.want(upgrade.meta.name, orders);
  if (plan.status == upgrade.status) return;
  submit({Type::UpgradeStatus, upgrade.meta.name}, {plan::SetStatus{upgrade.meta, plan.status}},
         plan::events_for(upgrade, plan.status, now));
}

void Upgrader::submit(const Subject& subject, std::vector<plan::Write> writes, std::vector<api::Event> events) {
  if (writes.empty() || !lanes_.is_open(subject)) return;
  lanes_.begin(subject, writes);
  outlet_.write(std::move(writes), [this, subject, events = std::move(events)](const Result<>& result) {
    const bool is_for_node = subject.type == Type::UpgradeNode;
    if (result) {
      lanes_.succeed(subject, kube::now());
      if (is_for_node) setbacks_.nodes.erase(subject.name);
      for (const api::Event& event : events) outlet_.announce(event);
    } else if (lanes_.fail(subject, result.error(), kube::now())) {
      log::warn("{}", result.error().message);
      if (is_for_node) setbacks_.nodes[subject.name] = result.error().message;
    }
  });
}

}  // namespace dray::controller
