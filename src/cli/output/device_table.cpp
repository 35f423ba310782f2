#include "cli/output/device_table.h"

#include "base/lookup.h"
#include "base/text.h"
#include "cli/output/device_text.h"
#include "fleet/group_key.h"

namespace dray::cli {
namespace {

std::string users_cell(const fleet::DeviceView& view, std::size_t most) {
  std::vector<std::string> names;
  for (const fleet::DeviceUse& use : view.users) {
    std::string name = name_of(use) + (use.is_admin_access() ? "(admin)" : "");
    if (!contains(names, name)) names.push_back(std::move(name));
  }
  return or_none(join_some(std::move(names), ",", most));
}

}  // namespace

Row device_header(bool wide) {
  Row header{"POOL", "DEVICE", "DRIVER", "ID", "STATE", "USERS"};
  if (wide) header.insert(header.end(), {"NODE", "PARENT", "TAINTS", "MODEL"});
  return header;
}

Row device_row(const fleet::DeviceView& view, bool wide) {
  const fleet::Device& device = view.device;
  Row row{device.key.pool.name,
          device.key.name,
          device.key.pool.driver,
          or_none(device.id),
          {fleet::name_of(view.state), colour_of(view.state)},
          users_cell(view, wide ? view.users.size() : 3)};
  if (!wide) return row;
  const std::string taints =
      join(view.taints, ",", [](const fleet::AppliedTaint& applied) { return applied.taint.text(); });
  row.insert(row.end(),
             {or_none(device.node), or_none(device.parent_id), or_none(taints), or_none(fleet::model_of(device))});
  return row;
}

}  // namespace dray::cli
