#include "cli/output/idle_output.h"

#include "base/lookup.h"
#include "base/text.h"
#include "cli/output/device_text.h"
#include "cli/output/fitted_table.h"
#include "fleet/group_key.h"
#include "fleet/hardware_id.h"

namespace dray::cli {
namespace {

/// The distinct texts of a device's holders, separated by commas.
std::string holders_cell(const fleet::DeviceView& view, std::string (*text_of)(const fleet::DeviceUse&)) {
  std::vector<std::string> texts;
  for (const fleet::DeviceUse& use : view.users) {
    if (!use.is_admin_access() && !contains(texts, text_of(use))) texts.push_back(text_of(use));
  }
  return or_none(join(texts, ","));
}

}  // namespace

void print_idle_table(const Snapshot& snapshot, std::span<const fleet::DeviceView> views, ListStyle style) {
  constexpr std::size_t pool = 0;
  constexpr std::size_t name = 1;
  constexpr std::size_t users = 4;
  constexpr std::size_t owner = 5;
  Row header{"POOL", "DEVICE", "ID", "IDLE", "USERS", "OWNER"};
  if (style.is_wide()) header.insert(header.end(), {"SINCE", "STATE", "NODE", "MODEL"});
  std::optional<fleet::ShortIds> short_ids;
  if (width_limit(style)) short_ids.emplace(snapshot.fleet);
  std::vector<Row> rows;
  for (const fleet::DeviceView& view : views) {
    const fleet::Device& device = view.device;
    const Time since = view.activity.idle_since.value_or(snapshot.time());
    Row& row = rows.emplace_back(
        Row{device.key.pool.name, device.key.name, or_none(short_ids ? short_ids->of(device.id) : device.id.str()),
            format_age(snapshot.time() - since), holders_cell(view, name_of), holders_cell(view, owner_of)});
    if (style.is_wide())
      row.insert(row.end(),
                 {format_time(since), Cell(fleet::name_of(view.state)), device.node, or_none(fleet::model_of(device))});
  }
  FittedTable(std::move(header),
              {shorten(users, 20), shorten(pool, 16), shorten(owner, 20), shorten(name, 8), shorten(pool, 8),
               shorten(users, 10), shorten(owner, 10)},
              style)
      .print(std::move(rows));
}

void note_unknown_activity(std::span<const fleet::DeviceView> views) {
  std::map<fleet::ActivityDoubt, std::vector<std::string>> nodes_by_doubt;
  for (const fleet::DeviceView& view : views) {
    if (view.activity.doubt) nodes_by_doubt[*view.activity.doubt].push_back(or_none(view.device.node));
  }
  for (auto& [doubt, nodes] : nodes_by_doubt) {
    const std::size_t gpus = nodes.size();
    std::ranges::sort(nodes, natural_less);
    nodes.erase(std::ranges::unique(nodes).begin(), nodes.end());
    print_note(fmt::format("note: whether {} {} idle is not known, since {}: {}", counted(gpus, "held GPU"),
                           gpus == 1 ? "is" : "are", fleet::text_of(doubt), join_some(std::move(nodes), ", ", 3)));
  }
}

void note_idle_delay(const Snapshot& snapshot, Duration idle_for) {
  if (snapshot.fleet.health_reports().empty())
    return print_note("note: only dray-agent can tell that a GPU is idle, and there is no report from any");
  Duration longest{};
  for (const auto& [node, report] : snapshot.fleet.health_reports()) {
    if (report.status.idle) longest = std::max(longest, report.status.idle->delay);
  }
  if (longest > idle_for)
    print_note(
        fmt::format("note: agents report a GPU once it has been idle for {}; for shorter times, see: dray top -o wide",
                    format_duration(longest)));
}

}  // namespace dray::cli
