#include <algorithm>
#include <ranges>

#include "base/lookup.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/documents.h"
#include "cli/selection.h"
#include "fleet/patching.h"

namespace dray::cli {
namespace {

void print_section(std::string_view title, const std::vector<Row>& rows) {
  say(fmt::format("{}:{}", title, rows.empty() ? " <none>" : ""));
  print_table(rows, 2);
}

std::string text_of(const api::Amount& amount) { return amount.value.text(); }

using api::text_of;

/// Each entry with its value and its origin, those that a patch has removed included.
template <class T>
std::vector<Row> rows_of(const fleet::Device& device, api::Entries<T> api::Device::* entries) {
  const std::string& driver = device.key.pool.driver;
  api::Entries<Row> rows;
  for (const auto& [name, value] : *device.effective.*entries) {
    rows[fleet::qualified(driver, name)] = {fleet::qualified(driver, name), text_of(value), "from the driver"};
  }
  for (const fleet::Patching::Edit& edit :
       device.patching ? device.patching->edits : std::vector<fleet::Patching::Edit>{}) {
    if (edit.is_capacity != std::is_same_v<T, api::Amount>) continue;
    const T* now = fleet::find_entry(*device.effective.*entries, driver, edit.name);
    const T* before = fleet::find_entry(*device.published.*entries, driver, edit.name);
    std::string origin =
        fmt::format("from ResourceSlicePatch/{}{}", edit.patch, before ? "; the driver says " + text_of(*before) : "");
    for (const fleet::Patching::Loss& loss : device.patching->losses) {
      if (loss.name == edit.name) origin += "; overrides ResourceSlicePatch/" + loss.patch;
    }
    rows[edit.name] = {edit.name, now ? text_of(*now) : "<removed>", origin};
  }
  std::vector<Row> sorted;
  std::ranges::move(rows | std::views::values, std::back_inserter(sorted));
  return sorted;
}

void print_identity(const Survey& survey, const fleet::DeviceView& view) {
  const fleet::Device& device = view.device;
  const fleet::Pool& pool = survey.fleet.pools().at(device.key.pool);
  const std::string reason = view.state_reason.empty() ? "" : fmt::format(" ({})", view.state_reason);
  const fleet::SlicePtr slice = pool.slice_of(device);
  std::vector<Row> rows{
      {"Name:", device.key.text()},
      {"Node:", or_none(device.node)},
      {"ID:", or_none(device.id)},
      {"State:", fmt::format("{}{}", fleet::name_of(view.state), reason)},
      {"Source:", slice ? "ResourceSlice/" + slice->meta.name : "missing: no current ResourceSlice lists it"}};
  if (!device.parent_id.empty()) rows.insert(rows.begin() + 3, {"Partition of:", device.parent_id});
  if (const auto overlay = pool.overlay_in_force(); !overlay.empty()) {
    rows.push_back(
        {"Overlay:", join(overlay, ", ", [](const auto& copy) { return "ResourceSlice/" + copy->meta.name; })});
  }
  print_table(rows);
}

void print_entries(const fleet::Device& device) {
  print_section("Attributes", rows_of(device, &api::Device::attributes));
  print_section("Capacity", rows_of(device, &api::Device::capacity));
  std::vector<Row> counters;
  for (const api::CounterSet& set : device.published->consumes) {
    for (const auto& [name, amount] : set.counters) counters.push_back({set.name + "/" + name, text_of(amount)});
  }
  if (!counters.empty()) print_section("Shared counters", counters);
  if (!device.patching) return;
  std::vector<Row> skipped;
  for (const std::string& patch : device.patching->too_large)
    skipped.push_back({patch, "the device would have too many entries"});
  for (const auto& [patch, message] : device.patching->failures) skipped.push_back({patch, message});
  if (!skipped.empty()) print_section("Patches not applied", skipped);
}

void print_request(const api::DeviceTaint& taint, Time now) {
  const auto who_and_when = [&](std::string_view by, std::string_view at) {
    const auto when = parse_time(taint.meta.annotation(at));
    const std::string ago = when ? fmt::format(" at {} ({} ago)", format_time(*when), format_age(now - *when)) : "";
    return fmt::format("{}{}", taint.meta.annotation(by), ago);
  };
  std::vector<Row> rows;
  const auto add = [&](const std::string& label, const std::string& text) {
    if (!text.empty()) rows.push_back({label + ":", text});
  };
  add("Reason", taint.spec.reason);
  add("Requested by", who_and_when(api::keys::requested_by, api::keys::requested_at));
  add("Changed by", who_and_when(api::keys::changed_by, api::keys::changed_at));
  add("Expires", taint.spec.expires_at ? format_time(*taint.spec.expires_at) : "");
  if (!taint.status.is_about(taint.meta)) add("Status", "no controller has acted on its latest change");
  for (const api::Condition& condition : taint.status.conditions) {
    if (condition.reason == "NotRequested" || condition.message.empty()) continue;
    add(condition.type, fmt::format("{}: {}", condition.holds ? "True" : "False", condition.message));
  }
  print_table(rows, 4);
}

void print_taints(const fleet::DeviceView& view, Time now) {
  say(view.taints.empty() && view.dormant.empty() ? "Taints: <none>" : "Taints:");
  for (const fleet::AppliedTaint& applied : view.taints) {
    say(fmt::format("  {} from {}", applied.taint.text(), applied.source.text()));
    if (applied.request) print_request(*applied.request, now);
  }
  for (const api::DeviceTaint* taint : view.dormant) {
    say(fmt::format("  (not applied) {} from DeviceTaint/{}", taint->spec.taint.text(), taint->meta.name));
    print_request(*taint, now);
  }
}

void print_users(const Survey& survey, const fleet::DeviceView& view) {
  const std::string_view nobody = survey.require(api::Kind::Claim) ? "Users: <none>" : "Users: <unknown>";
  say(view.users.empty() ? nobody : "Users:");
  for (const fleet::User& user : view.users) {
    say(fmt::format("  {}{}{}", name_of(user), user.allocation->admin_access ? " (admin access)" : "",
                    user.pod && user.pod->meta.deleting ? " (terminating)" : ""));
    print_table({{"Claim:", fmt::format("{}, request {}", user.claim->meta.name, user.allocation->request)},
                 {"Owner:", owner_of(user)},
                 {"Containers:", container_names(user)},
                 {"Budget:", budgets_of(survey, user)}},
                4);
  }
}

}  // namespace

Result<> describe(const Options& options) {
  DRAY_TRY(fleet::check(options.query));
  const Survey known = DRAY_TRY(survey(options));
  const auto [views, outcome] = DRAY_TRY(select_views(known, options));
  if (is_document(options.format)) {
    print_devices(known, views, options.format);
  } else if (views.empty()) {
    note("No devices found.");
  } else if (options.format == Format::Name) {
    print_names(views);
  } else {
    for (const fleet::DeviceView& view : views) {
      if (&view != views.data()) say("");
      print_identity(known, view);
      if (view.device.published) print_entries(view.device);
      print_taints(view, known.time());
      print_users(known, view);
    }
  }
  return outcome;
}

}  // namespace dray::cli
