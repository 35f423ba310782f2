#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/documents.h"
#include "cli/selection.h"

namespace dray::cli {
namespace {

Colour colour_of(fleet::State state) {
  using enum fleet::State;
  if (state == Draining || state == Cordoned) return Colour::Red;
  if (state == Unavailable || state == Unknown) return Colour::Yellow;
  return state == Free ? Colour::Green : Colour::Plain;
}

std::string model_of(const fleet::Device& device) {
  const auto text = [&](std::string_view name) {
    const auto* value =
        device.effective ? fleet::find_entry(device.effective->attributes, device.key.pool.driver, name) : nullptr;
    const auto* found = std::get_if<std::string>(value);
    return found ? *found : "";
  };
  const std::string model = text("productName").empty() ? text("model") : text("productName");
  return std::string(trim(model + " " + text("profile")));
}

std::string users_of(const fleet::DeviceView& view, std::size_t most) {
  std::vector<std::string> names;
  for (const fleet::User& user : view.users) {
    std::string name = name_of(user) + (user.allocation->admin_access ? "(admin)" : "");
    if (!contains(names, name)) names.push_back(std::move(name));
  }
  return or_none(join_some(std::move(names), ",", most));
}

Row row_of(const fleet::DeviceView& view, bool wide) {
  const fleet::Device& device = view.device;
  Row row{device.key.pool.name,
          device.key.name,
          device.key.pool.driver,
          or_none(device.id),
          {fleet::name_of(view.state), colour_of(view.state)},
          users_of(view, wide ? view.users.size() : 3)};
  if (!wide) return row;
  const std::string taints =
      join(view.taints, ",", [](const fleet::AppliedTaint& applied) { return applied.taint.text(); });
  row.insert(row.end(), {or_none(device.node), or_none(device.parent_id), or_none(taints), or_none(model_of(device))});
  return row;
}

void print_rows(const std::vector<fleet::DeviceView>& views, const Options& options) {
  const bool wide = options.format == Format::Wide;
  std::vector<Row> rows;
  if (options.headers) {
    Row& header = rows.emplace_back(Row{"POOL", "DEVICE", "DRIVER", "ID", "STATE", "USERS"});
    if (wide) header.insert(header.end(), {"NODE", "PARENT", "TAINTS", "MODEL"});
  }
  for (const fleet::DeviceView& view : views) rows.push_back(row_of(view, wide));
  print_table(rows);
}

/// A device that only a claim still mentions is not part of the fleet, unless it is asked for or dray holds it.
void drop_the_vanished(std::vector<fleet::DeviceView>& views) {
  const std::size_t dropped = std::erase_if(views, [](const fleet::DeviceView& view) {
    return !view.device.published && std::ranges::none_of(view.taints, &fleet::AppliedTaint::request);
  });
  if (dropped > 0)
    note(fmt::format("note: not shown: {} that no current ResourceSlice lists", counted(dropped, "device")));
}

}  // namespace

Result<> get(const Options& options) {
  const Survey known = DRAY_TRY(survey(options));
  auto [views, outcome] = DRAY_TRY(select_views(known, options));
  if (options.query.targets.empty()) drop_the_vanished(views);
  if (!options.states.empty()) {
    const auto unknown =
        static_cast<std::size_t>(std::ranges::count(views, fleet::State::Unknown, &fleet::DeviceView::state));
    if (unknown > 0 && !options.states.contains(fleet::State::Unknown)) {
      warn(fmt::format("not shown: {} whose state is Unknown (see: dray describe)", counted(unknown, "device")));
    }
    std::erase_if(views, [&](const fleet::DeviceView& view) { return !options.states.contains(view.state); });
  }

  if (options.format == Format::Json || options.format == Format::Yaml) {
    print_devices(known, views, options.format);
  } else if (views.empty()) {
    note(known.fleet.pools().empty() ? "No devices found: there are no ResourceSlices." : "No devices found.");
  } else if (options.format == Format::Name) {
    print_names(views);
  } else {
    print_rows(views, options);
  }
  return outcome;
}

}  // namespace dray::cli
