#include "cli/output/device_table.h"

#include "base/lookup.h"
#include "base/text.h"
#include "cli/input/selection.h"
#include "cli/output/device_text.h"
#include "explain/outage.h"
#include "fleet/cards.h"
#include "fleet/group_key.h"

namespace dray::cli {
namespace {

constexpr std::size_t pool_column = 0;
constexpr std::size_t device_column = 1;
constexpr std::size_t driver_column = 2;
constexpr std::size_t users_column = 5;

constexpr std::string_view hidden_users = "<other-namespaces>";

/// A model's name has spaces, so scripts read it as the rest of the line, and in a pipe no column may follow it.
bool has_columns_after_model() {
  static const bool is_terminal = terminal_width().has_value();
  return is_terminal;
}

}  // namespace

FittedTable device_table(ListStyle style) {
  Row header{"POOL", "DEVICE", "DRIVER", "ID", "STATE", "USERS"};
  if (style.is_wide()) header.insert(header.end(), {"NODE", "PARENT", "TAINTS", "MODEL"});
  if (style.is_wide() && has_columns_after_model())
    header.insert(header.end(), {"PCI-ADDRESS", "SERIAL", "SINCE", "REASON"});
  // The ID is never cut, since it is there to be copied.
  return {std::move(header),
          {leave_out(driver_column), shorten(users_column, 12), shorten(pool_column, 16), shorten(device_column, 12),
           shorten(pool_column, 8), shorten(users_column, 6), shorten(device_column, 6)},
          style};
}

void reserve_for_changes(FittedTable& table) {
  table.reserve(state_column, fleet::name_of(fleet::State::Unavailable).size());
  table.reserve(users_column, hidden_users.size());
}

DeviceRows::DeviceRows(const Snapshot& snapshot, ListStyle style, Time now)
    : snapshot_(snapshot), is_wide_(style.is_wide()), now_(now) {
  if (width_limit(style)) short_ids_.emplace(snapshot.fleet);
}

Row DeviceRows::operator()(const fleet::DeviceView& view) const {
  const fleet::Device& device = view.device;
  Row row{device.key.pool.name,
          device.key.name,
          device.key.pool.driver,
          or_none(short_ids_ ? short_ids_->of(device.id) : device.id.str()),
          {fleet::name_of(view.state), colour_of(view.state)},
          users_cell(view)};
  if (is_wide_) add_wide_cells(row, view);
  return row;
}

std::string DeviceRows::users_cell(const fleet::DeviceView& view) const {
  std::vector<std::string> names;
  for (const fleet::DeviceUse& use : view.users) {
    std::string name = name_of(use) + (use.is_admin_access() ? "(admin)" : "");
    if (!contains(names, name)) names.push_back(std::move(name));
  }
  if (count_hidden_users(snapshot_, view) > 0) names.emplace_back(hidden_users);
  const std::size_t most = is_wide_ ? names.size() : 3;
  return or_none(join_some(std::move(names), ",", most));
}

void DeviceRows::add_wide_cells(Row& row, const fleet::DeviceView& view) const {
  const fleet::Device& device = view.device;
  for (std::string text :
       {device.node.str(), device.parent_id.str(),
        join(view.taints, ",", [](const auto& applied) { return applied.taint.text(); }), fleet::model_of(device)})
    row.emplace_back(or_none(std::move(text)));
  if (!has_columns_after_model()) return;
  const explain::Outage outage = explain::outage_of(snapshot_.fleet, view).value_or(explain::Outage{});
  for (std::string text : {device.pci_address ? device.pci_address->text() : "", fleet::serial_of(device),
                           outage.since ? format_age(now_ - *outage.since) : "", outage.reason})
    row.emplace_back(or_none(std::move(text)));
}

}  // namespace dray::cli
