#include "fleet/select.h"

#include <algorithm>

#include "base/text.h"

namespace dray::fleet {
namespace {

bool is_or_belongs_to(const Device& device, std::string_view id) {
  return !id.empty() && (equals_ignoring_case(device.id, id) || equals_ignoring_case(device.parent_id, id));
}

bool may_select_in(const api::DeviceSelector& selector, const Pool& pool) {
  const bool on_another_node = !selector.node.empty() && !pool.node.empty() && selector.node != pool.node;
  return !on_another_node && selector.filter.admits(pool.key) && api::check(selector);
}

bool meets_criteria(const api::DeviceSelector& selector, const Pool& pool, const Device& device) {
  if (!selector.node.empty() && selector.node != device.node) return false;
  const auto has_id = [&](const std::string& id) { return is_or_belongs_to(device, id); };
  if (!selector.ids.empty() && std::ranges::none_of(selector.ids, has_id)) return false;
  if (selector.filter.device.empty() || selector.filter.device == device.key.name) return true;
  const Device* named = pool.find(selector.filter.device);
  return named && is_or_belongs_to(device, named->id);
}

}  // namespace

bool selects(const api::DeviceSelector& selector, const Pool& pool, const Device& device) {
  return may_select_in(selector, pool) && meets_criteria(selector, pool, device);
}

bool selects_whole(const api::DeviceSelector& selector, const Pool& pool) {
  return !selector.picks_devices() && may_select_in(selector, pool) &&
         (selector.node.empty() || selector.node == pool.node);
}

std::vector<Device> select_in(const api::DeviceSelector& selector, const Pool& pool) {
  std::vector<Device> devices;
  if (!may_select_in(selector, pool)) return devices;
  for (const Device& device : pool.devices) {
    if (meets_criteria(selector, pool, device)) devices.push_back(device);
  }
  return devices;
}

bool reselect(Selection& selection, const api::DeviceSelector& selector, const api::PoolKey& key, const Pool* pool) {
  const bool had_entry = selection.erase(key) > 0;
  if (!pool) return had_entry;
  std::vector<Device> devices = select_in(selector, *pool);
  if (devices.empty() && !selects_whole(selector, *pool)) return had_entry;
  selection.emplace(key, std::move(devices));
  return true;
}

Selection select(const api::DeviceSelector& selector, const Fleet& fleet) {
  Selection selection;
  for (const auto& [key, pool] : fleet.pools()) reselect(selection, selector, key, &pool);
  return selection;
}

std::vector<Device> devices_in(const Selection& selection) {
  std::vector<Device> all;
  for (const auto& [pool, devices] : selection) all.insert(all.end(), devices.begin(), devices.end());
  return all;
}

}  // namespace dray::fleet
