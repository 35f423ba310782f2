#include "plan/taint/held_cards.h"

#include <algorithm>
#include <set>

#include "base/lookup.h"
#include "fleet/cards.h"
#include "fleet/plugin_reports.h"
#include "plan/overlay/overlay.h"
#include "plan/taint/rules.h"

namespace dray::plan {

HeldCards::HeldCards(const fleet::Selection& selection) {
  for (const auto& [pool, devices] : selection) {
    for (const fleet::Device& device : devices) add(device);
  }
}

HeldCards::HeldCards(const fleet::Fleet& fleet, const api::DeviceTaint& taint, const fleet::Selection& selection) {
  if (!taint.status.admitted) return;
  for (const api::DeviceIdentity& device : taint.status.devices) add(device);
  if (taint.status.devices.size() < most_devices_listed) return;
  for (const auto& [key, devices] : selection) {
    const bool is_overlaid =
        overlay_sources_of(fleet.pools().at(key)).contains({api::Kind::DeviceTaint, taint.meta.ref()});
    for (const fleet::Device& device : devices) {
      const api::PluginReport* report = key.is_device_plugin() ? fleet.plugin_report_of(device.node) : nullptr;
      const api::WithheldCard* order = report ? fleet::order_to_withhold(*report, device.card()) : nullptr;
      const bool is_withheld = order && dray::contains(order->taints, taint.meta.name);
      if (is_overlaid || is_withheld || rules_cover(fleet, taint, {&device, 1})) add(device);
    }
  }
}

bool HeldCards::contains(const api::DeviceIdentity& device) const {
  const auto* held = find_in(by_pool_, fleet::card_pool_of(device.key.pool));
  return held &&
         std::ranges::any_of(*held, [&](const api::DeviceIdentity& each) { return fleet::is_same_card(each, device); });
}

void HeldCards::add(const api::DeviceIdentity& device) {
  if (!contains(device)) by_pool_[fleet::card_pool_of(device.key.pool)].push_back(device);
}

fleet::Selection HeldCards::split_off_unheld(fleet::Selection& selection) const {
  fleet::Selection others;
  for (auto& [pool, devices] : selection) {
    std::set<std::uint32_t> held;
    for (const fleet::Device& device : devices) {
      if (!held.contains(device.card_index) && contains(device)) held.insert(device.card_index);
    }
    const auto rest = std::ranges::stable_partition(
        devices, [&](const fleet::Device& device) { return held.contains(device.card_index); });
    if (rest.empty()) continue;
    std::ranges::move(rest, std::back_inserter(others[pool]));
    devices.erase(rest.begin(), rest.end());
  }
  std::erase_if(selection, [&](const auto& entry) { return entry.second.empty() && others.contains(entry.first); });
  return others;
}

std::vector<api::DeviceIdentity> devices_to_list(const fleet::Selection& selection) {
  std::vector<const fleet::Device*> all;
  std::set<const fleet::Device*> first_of_a_card;
  for (const auto& [pool, devices] : selection) {
    std::set<std::uint32_t> cards;
    for (const fleet::Device& device : devices) {
      all.push_back(&device);
      if (!cards.contains(device.card_index)) first_of_a_card.insert(&device);
      cards.insert(device.card_index);
    }
  }
  if (all.size() > most_devices_listed) {
    std::ranges::stable_partition(all, [&](const fleet::Device* device) { return first_of_a_card.contains(device); });
    all.resize(most_devices_listed);
  }
  std::vector<api::DeviceIdentity> listed;
  listed.reserve(all.size());
  for (const fleet::Device* device : all) listed.push_back(*device);
  return listed;
}

}  // namespace dray::plan
