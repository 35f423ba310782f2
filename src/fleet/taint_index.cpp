#include "fleet/taint_index.h"

#include "base/lookup.h"
#include "base/text.h"

namespace dray::fleet {

void TaintIndex::update(const api::DeviceTaint& taint, bool is_member) {
  const api::DeviceSelector& selector = taint.spec.selector;
  const std::string& name = taint.meta.name;
  // A device must meet all of a selector's criteria, so the narrowest will do.
  if (!selector.ids.empty()) {
    for (const std::string& id : selector.ids) update_set_index(by_id_, to_lower(id), name, is_member);
  } else if (!selector.filter.pool.empty()) {
    update_set_index(by_pool_name_, selector.filter.pool, name, is_member);
  } else {
    update_set_index(by_node_, selector.node, name, is_member);
  }
}

std::set<std::string> TaintIndex::near(const Pool& pool) const {
  std::set<std::string> names;
  const auto add_those_under = [&](const Names& index, const std::string& key) {
    if (const auto* found = find_in(index, key)) names.insert(found->begin(), found->end());
  };
  add_those_under(by_node_, "");
  add_those_under(by_node_, pool.node);
  add_those_under(by_pool_name_, pool.key.name);
  for (const Device& device : pool.devices) {
    if (device.node != pool.node) add_those_under(by_node_, device.node);
    if (by_id_.empty()) continue;
    add_those_under(by_id_, to_lower(device.id));
    add_those_under(by_id_, to_lower(device.parent_id));
  }
  return names;
}

}  // namespace dray::fleet
