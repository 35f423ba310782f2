#include "fleet/select.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "fleet/cards.h"
#include "fleet/matching.h"

namespace dray::fleet {
namespace {

bool may_select_in(const api::DeviceSelector& selector, const Fleet& fleet, const Pool& pool) {
  const bool on_another_node = !pool.node.empty() && !selects_node(selector, fleet, pool.node);
  const bool lacks_attributes = selector.filter.needs_cel() && pool.key.is_device_plugin();
  return !on_another_node && !lacks_attributes && selector.filter.admits(pool.key) && api::check(selector);
}

/// Whether `entry` is of the card of `named`, or includes that card.
bool shares_card_with(const Device& entry, const Device& named) {
  if (entry.role == Role::WholeNode) return entry.node == named.node;
  return entry.card_index == named.card_index;
}

bool has_an_id(const api::DeviceSelector& selector, const Pool& pool, const Device& device) {
  return std::ranges::any_of(selector.ids, [&](const std::string& id) {
    return is_or_belongs_to(device, id) || equals_ignoring_case(pool.card_of(device).card(), id);
  });
}

/// Whether the selector names the device or its card. A partition's name stands for that partition alone.
bool has_the_name(const api::DeviceSelector& selector, const Pool& pool, const Device& device) {
  const Device* named = pool.find(selector.filter.device);
  return named && (named->key == device.key || (named->role != Role::Partition && shares_card_with(device, *named)));
}

bool has_the_names(const api::DeviceSelector& selector, const Fleet& fleet, const Pool& pool, const Device& device) {
  return selects_node(selector, fleet, device.node) && (selector.ids.empty() || has_an_id(selector, pool, device)) &&
         (selector.filter.device.empty() || has_the_name(selector, pool, device));
}

bool is_admitted_with_current_selector(const api::DeviceTaint& taint) {
  return taint.status.admitted && taint.status.admitted->selector_digest == digest(taint.spec.selector.text());
}

bool is_held_by_taint(const api::DeviceTaint& taint, const Device& device) {
  const auto is_it = [&](const api::DeviceIdentity& held) {
    return is_same_card(held, device) && (held.key == device.key || !device.published || covers_whole_cards(taint));
  };
  return std::ranges::any_of(taint.status.devices, is_it) && is_admitted_with_current_selector(taint);
}

/// `owner` is the DeviceTaint that has this selector, or null. It keeps the devices in its status if CEL fails on them.
bool selector_picks(const api::DeviceSelector& selector, const api::DeviceTaint* owner, const Fleet& fleet,
                    const Pool& pool, const Device& device) {
  if (!has_the_names(selector, fleet, pool, device)) return false;
  if (!selector.filter.needs_cel()) return true;
  if (device.effective) {
    if (const Result<bool> passed = passes(fleet, selector.filter, pool.key.driver, *device.effective)) return *passed;
  }
  return owner && is_held_by_taint(*owner, device);
}

/// All entries of the picked devices' cards, in the pool's order.
std::vector<const Device*> whole_cards_of(const Pool& pool, const std::vector<const Device*>& picked) {
  std::vector<const Device*> entries;
  for (const Device& entry : pool.devices) {
    if (std::ranges::any_of(picked, [&](const Device* each) { return shares_card_with(entry, *each); }))
      entries.push_back(&entry);
  }
  return entries;
}

/// The entries of a plugin pool whose cards the selector picks, through this pool or another of its node. Anonymous
/// devices are left out, since nothing can be done to one of them alone.
std::vector<const Device*> plugin_cards_in(const api::DeviceSelector& selector, const Fleet& fleet, const Pool& pool) {
  std::vector<const Device*> entries;
  if (!selects_node(selector, fleet, pool.node)) return entries;
  std::set<std::uint16_t> cards;
  for (const Pool* sibling : fleet.plugin_pools_of(pool.node)) {
    if (!may_select_in(selector, fleet, *sibling) ||
        (sibling != &pool && vendor_of(sibling->key) != vendor_of(pool.key)))
      continue;
    for (const Device& device : sibling->devices) {
      if (!device.is_anonymous() && has_the_names(selector, fleet, *sibling, device)) cards.insert(device.card_number);
    }
  }
  for (const Device& device : pool.devices) {
    if (!device.is_anonymous() && cards.contains(device.card_number)) entries.push_back(&device);
  }
  return entries;
}

bool add_entry(Selection& selection, const api::DeviceSelector& selector, const api::DeviceTaint* owner,
               const Fleet& fleet, const Pool& pool) {
  if (owner && pool.key.is_device_plugin()) {
    const std::vector<const Device*> cards = plugin_cards_in(selector, fleet, pool);
    if (!cards.empty()) selection.emplace(pool.key, copies_of(cards));
    return !cards.empty();
  }
  if (!may_select_in(selector, fleet, pool)) return false;
  std::vector<const Device*> picked;
  for (const Device& device : pool.devices) {
    if (selector_picks(selector, owner, fleet, pool, device)) picked.push_back(&device);
  }
  if (picked.empty() && !selects_whole(selector, fleet, pool)) return false;
  selection.emplace(pool.key, copies_of(owner && covers_whole_cards(*owner) ? whole_cards_of(pool, picked) : picked));
  return true;
}

template <class Keep>
void for_each_match(const api::DeviceSelector& selector, const Fleet& fleet, const Pool& pool,
                    std::vector<std::string>& errors, Keep keep) {
  if (!may_select_in(selector, fleet, pool)) return;
  const bool needs_cel = selector.filter.needs_cel();
  for (const Device& device : pool.devices) {
    if ((needs_cel && !device.effective) || !has_the_names(selector, fleet, pool, device)) continue;
    const Result<bool> passed = needs_cel ? passes(fleet, selector.filter, pool.key.driver, *device.effective) : true;
    if (!passed) errors.push_back(fmt::format("{}: {}", device.key.text(), passed.error().message));
    if (passed == true) keep(device);
  }
}

Selection select_for(const api::DeviceSelector& selector, const api::DeviceTaint* owner, const Fleet& fleet) {
  Selection selection;
  for (const auto& [key, pool] : fleet.pools()) add_entry(selection, selector, owner, fleet, pool);
  return selection;
}

}  // namespace

Selection select(const api::DeviceSelector& selector, const Fleet& fleet) {
  return select_for(selector, nullptr, fleet);
}

Selection select(const api::DeviceTaint& taint, const Fleet& fleet) {
  return select_for(taint.spec.selector, &taint, fleet);
}

bool selects(const api::DeviceTaint& taint, const Fleet& fleet, const Pool& pool, const Device& device) {
  const api::DeviceSelector& selector = taint.spec.selector;
  if (pool.key.is_device_plugin()) {
    return !device.is_anonymous() && std::ranges::any_of(plugin_cards_in(selector, fleet, pool),
                                                         [&](const Device* each) { return each->key == device.key; });
  }
  if (!may_select_in(selector, fleet, pool)) return false;
  if (!covers_whole_cards(taint)) return selector_picks(selector, &taint, fleet, pool, device);
  return std::ranges::any_of(pool.devices, [&](const Device& other) {
    return shares_card_with(device, other) && selector_picks(selector, &taint, fleet, pool, other);
  });
}

bool covers_whole_cards(const api::DeviceTaint& taint) {
  const auto& admitted = taint.status.admitted;
  return !admitted || admitted->covers_whole_cards || !is_admitted_with_current_selector(taint);
}

bool reselect(Selection& selection, const api::DeviceTaint& taint, const Fleet& fleet, const api::PoolKey& key) {
  const bool had_entry = selection.erase(key) > 0;
  const Pool* pool = find_in(fleet.pools(), key);
  return (pool && add_entry(selection, taint.spec.selector, &taint, fleet, *pool)) || had_entry;
}

bool selects_node(const api::DeviceSelector& selector, const Fleet& fleet, const std::string& name) {
  if (!selector.node.empty() && selector.node != name) return false;
  if (selector.node_labels.empty()) return true;
  const api::Node* node = find_in(fleet.nodes(), name);
  return node && api::matches(selector.node_labels, node->meta.labels);
}

bool selects_whole(const api::DeviceSelector& selector, const Fleet& fleet, const Pool& pool) {
  return !selector.picks_devices() && may_select_in(selector, fleet, pool) && selects_node(selector, fleet, pool.node);
}

std::vector<const Device*> select(const api::DeviceSelector& selector, const Fleet& fleet,
                                  std::vector<std::string>& errors) {
  std::vector<const Device*> devices;
  for (const auto& [key, pool] : fleet.pools()) {
    for_each_match(selector, fleet, pool, errors, [&](const Device& device) { devices.push_back(&device); });
  }
  return devices;
}

std::vector<const Device*> select(const api::DeviceSelector& selector, const Fleet& fleet,
                                  std::span<const Pool* const> pools, std::vector<std::string>& errors) {
  std::vector<const Device*> devices;
  for (const Pool* pool : pools)
    for_each_match(selector, fleet, *pool, errors, [&](const Device& device) { devices.push_back(&device); });
  return devices;
}

api::Named<std::vector<const Pool*>> pools_near_each_taint(const Fleet& fleet) {
  api::Named<std::vector<const Pool*>> pools;
  for (const auto& [name, taint] : fleet.taints()) pools.try_emplace(name);
  for (const auto& [key, pool] : fleet.pools()) {
    for (const api::DeviceTaint* taint : fleet.taints_near(pool)) pools.at(taint->meta.name).push_back(&pool);
  }
  return pools;
}

std::vector<const Device*> select_cards(const api::DeviceSelector& selector, const Fleet& fleet,
                                        std::vector<std::string>& errors) {
  std::vector<const Device*> devices;
  for (const auto& [key, pool] : fleet.pools()) {
    if (key.is_device_plugin()) {
      std::ranges::copy(plugin_cards_in(selector, fleet, pool), std::back_inserter(devices));
      continue;
    }
    std::vector<const Device*> picked;
    for_each_match(selector, fleet, pool, errors, [&](const Device& device) { picked.push_back(&device); });
    if (!picked.empty()) std::ranges::copy(whole_cards_of(pool, picked), std::back_inserter(devices));
  }
  return devices;
}

std::vector<std::string> selection_errors(const api::DeviceSelector& selector, const Fleet& fleet, const Pool& pool) {
  std::vector<std::string> errors;
  if (selector.filter.needs_cel()) for_each_match(selector, fleet, pool, errors, [](const Device&) {});
  return errors;
}

bool is_or_belongs_to(const api::DeviceIdentity& device, std::string_view id) {
  return !id.empty() && (equals_ignoring_case(device.id, id) || equals_ignoring_case(device.parent_id, id));
}

std::vector<Device> devices_in(const Selection& selection) {
  std::vector<Device> all;
  for (const auto& [pool, devices] : selection) all.insert(all.end(), devices.begin(), devices.end());
  return all;
}

}  // namespace dray::fleet
