#include "controller/operation_metrics.h"

#include <algorithm>

#include "plan/repair/card_taint.h"

namespace dray::controller {
namespace {

constexpr telemetry::Gauge upgrades_gauge{"dray_upgrades", "DriverUpgrades, by state."};
constexpr telemetry::Gauge upgrade_nodes_gauge{"dray_upgrade_nodes",
                                               "The nodes of DriverUpgrades that have not ended, by state."};
constexpr telemetry::Gauge upgrade_wait_gauge{
    "dray_upgrade_longest_step_seconds", "The longest that any node has been in its present step, in whole minutes."};
constexpr telemetry::Gauge repairs_gauge{"dray_repairs", "DeviceRepairs, by state."};
constexpr telemetry::Gauge repair_wait_gauge{"dray_repair_longest_step_seconds",
                                             "The longest that any repair has been in its present step."};
constexpr telemetry::Gauge unrepaired_gauge{"dray_unrepaired_cards",
                                            "The cards that a repair has left closed, by state."};

std::string state_label_of(const api::Upgrade& upgrade) {
  if (upgrade.status.is(api::conditions::complete)) return "complete";
  if (upgrade.spec.aborted) return "aborted";
  if (upgrade.status.is(api::conditions::blocked)) return "blocked";
  if (upgrade.spec.paused) return "paused";
  const api::Condition* complete = upgrade.status.condition(api::conditions::complete);
  const std::string_view reason = complete ? std::string_view(complete->reason) : "";
  return reason == api::conditions::planned || reason == api::conditions::outside_window ? "waiting" : "progressing";
}

std::string state_label_of(const api::Repair& repair) {
  constexpr std::array<std::string_view, api::repair_outcome_names.size()> outcomes{
      "repaired", "failed", "needs_inspection", "needs_replacement", "aborted"};
  if (repair.status.outcome) return std::string(outcomes.at(std::to_underlying(*repair.status.outcome)));
  if (repair.status.is(api::conditions::blocked)) return "blocked";
  return repair.status.step == api::Step::Wait ? "waiting" : "progressing";
}

void set_by_state(telemetry::Metrics& metrics, const telemetry::Gauge& gauge, const api::Named<std::size_t>& counts) {
  for (const auto& [state, count] : counts) metrics.set(gauge, {{"state", state}}, static_cast<double>(count));
}

}  // namespace

void measure_upgrades(const fleet::Fleet& fleet, telemetry::Metrics& metrics) {
  api::Named<std::size_t> upgrades{{"complete", 0}, {"aborted", 0},     {"blocked", 0},
                                   {"paused", 0},   {"progressing", 0}, {"waiting", 0}};
  api::Named<std::size_t> nodes{{"pending", 0}, {"in_progress", 0}, {"failed", 0}, {"done", 0}};
  Duration longest{};
  for (const auto& [name, upgrade] : fleet.upgrades()) {
    const api::UpgradeStatus& status = upgrade.status;
    ++upgrades[state_label_of(upgrade)];
    if (upgrade.spec.aborted || status.is(api::conditions::complete)) continue;
    nodes["done"] += status.up_to_date;
    nodes["pending"] += status.matched - std::min(status.matched, status.up_to_date + status.nodes.size());
    for (const api::NodeProgress& progress : status.nodes) {
      ++nodes[progress.failed ? "failed" : "in_progress"];
      longest = std::max(longest, progress.waited);
    }
  }
  set_by_state(metrics, upgrades_gauge, upgrades);
  set_by_state(metrics, upgrade_nodes_gauge, nodes);
  metrics.set(upgrade_wait_gauge, {}, std::chrono::duration<double>(longest).count());
}

void measure_repairs(const fleet::Fleet& fleet, telemetry::Metrics& metrics, Time now) {
  api::Named<std::size_t> repairs{{"waiting", 0}, {"progressing", 0},      {"blocked", 0},           {"repaired", 0},
                                  {"failed", 0},  {"needs_inspection", 0}, {"needs_replacement", 0}, {"aborted", 0}};
  Duration longest{};
  for (const auto& [name, repair] : fleet.repairs()) {
    const api::RepairStatus& status = repair.status;
    ++repairs[state_label_of(repair)];
    if (!status.outcome && status.step != api::Step::Wait)
      longest = std::max(longest, now - status.since.value_or(now));
  }
  api::Named<std::size_t> cards{{"unrepaired", 0}, {"needs_replacement", 0}};
  for (const auto& [name, taint] : fleet.taints()) {
    if (plan::is_left_by_repair(taint))
      ++cards[taint.spec.taint.value == plan::to_be_replaced ? "needs_replacement" : "unrepaired"];
  }
  set_by_state(metrics, repairs_gauge, repairs);
  set_by_state(metrics, unrepaired_gauge, cards);
  metrics.set(repair_wait_gauge, {}, std::chrono::duration<double>(longest).count());
}

}  // namespace dray::controller
