#include "fleet/select.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "fleet/matching.h"

namespace dray::fleet {
namespace {

bool may_select_in(const api::DeviceSelector& selector, const Pool& pool) {
  const bool on_another_node = !selector.node.empty() && !pool.node.empty() && selector.node != pool.node;
  return !on_another_node && selector.filter.admits(pool.key) && api::check(selector);
}

bool has_the_names(const api::DeviceSelector& selector, const Pool& pool, const Device& device) {
  if (!selector.node.empty() && selector.node != device.node) return false;
  const auto has_id = [&](const std::string& id) { return is_or_belongs_to(device, id); };
  if (!selector.ids.empty() && std::ranges::none_of(selector.ids, has_id)) return false;
  if (selector.filter.device.empty() || selector.filter.device == device.key.name) return true;
  const Device* named = pool.find(selector.filter.device);
  return named && is_or_belongs_to(device, named->id);
}

bool holds(const api::DeviceTaint& taint, const Device& device) {
  const auto is_it = [&](const api::DeviceIdentity& held) {
    return held == device || (!device.published && held.key.pool == device.key.pool &&
                              (held.key == device.key || is_or_belongs_to(held, device.id)));
  };
  return std::ranges::any_of(taint.status.devices, is_it) && taint.status.admitted &&
         taint.status.admitted->selector_digest == digest(taint.spec.selector.text());
}

/// `owner` may be null.
bool picks(const api::DeviceSelector& selector, const api::DeviceTaint* owner, const Fleet& fleet, const Pool& pool,
           const Device& device) {
  if (!has_the_names(selector, pool, device)) return false;
  if (!selector.filter.needs_cel()) return true;
  if (device.effective) {
    if (const Result<bool> passed = passes(fleet, selector.filter, pool.key.driver, *device.effective)) return *passed;
  }
  return owner && holds(*owner, device);
}

bool add_entry(Selection& selection, const api::DeviceSelector& selector, const api::DeviceTaint* owner,
               const Fleet& fleet, const Pool& pool) {
  if (!may_select_in(selector, pool)) return false;
  std::vector<Device> devices;
  std::ranges::copy_if(pool.devices, std::back_inserter(devices),
                       [&](const Device& device) { return picks(selector, owner, fleet, pool, device); });
  if (devices.empty() && !selects_whole(selector, pool)) return false;
  selection.emplace(pool.key, std::move(devices));
  return true;
}

template <class Keep>
void sift(const api::DeviceSelector& selector, const Fleet& fleet, const Pool& pool, std::vector<std::string>& errors,
          Keep keep) {
  if (!may_select_in(selector, pool)) return;
  const bool needs_cel = selector.filter.needs_cel();
  for (const Device& device : pool.devices) {
    if ((needs_cel && !device.effective) || !has_the_names(selector, pool, device)) continue;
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
  return may_select_in(taint.spec.selector, pool) && picks(taint.spec.selector, &taint, fleet, pool, device);
}

bool reselect(Selection& selection, const api::DeviceTaint& taint, const Fleet& fleet, const api::PoolKey& key) {
  const bool had_entry = selection.erase(key) > 0;
  const Pool* pool = find_in(fleet.pools(), key);
  return (pool && add_entry(selection, taint.spec.selector, &taint, fleet, *pool)) || had_entry;
}

bool selects_whole(const api::DeviceSelector& selector, const Pool& pool) {
  return !selector.picks_devices() && may_select_in(selector, pool) &&
         (selector.node.empty() || selector.node == pool.node);
}

std::vector<const Device*> select(const api::DeviceSelector& selector, const Fleet& fleet,
                                  std::vector<std::string>& errors) {
  std::vector<const Device*> devices;
  for (const auto& [key, pool] : fleet.pools()) {
    sift(selector, fleet, pool, errors, [&](const Device& device) { devices.push_back(&device); });
  }
  return devices;
}

std::vector<std::string> selection_errors(const api::DeviceSelector& selector, const Fleet& fleet, const Pool& pool) {
  std::vector<std::string> errors;
  if (selector.filter.needs_cel()) sift(selector, fleet, pool, errors, [](const Device&) {});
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
