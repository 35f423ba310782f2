#include "base/lookup.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/documents.h"
#include "cli/selection.h"

namespace dray::cli {
namespace {

void print_section(std::string_view title, const std::vector<Row>& rows) {
  say(fmt::format("{}:{}", title, rows.empty() ? " <none>" : ""));
  print_table(rows, 2);
}

std::string text_of(const api::Attribute& attribute) {
  return std::visit(Match{[](const api::Version& version) { return version.text; },
                          [](const api::Unmodelled& other) { return other.json; },
                          [](const auto& plain) { return fmt::format("{}", plain); }},
                    attribute);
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

void print_published(const api::Device& device, std::string_view driver) {
  std::vector<Row> attributes;
  std::vector<Row> capacity;
  std::vector<Row> counters;
  for (const auto& [name, value] : device.attributes)
    attributes.push_back({fleet::qualified(driver, name), text_of(value)});
  for (const auto& [name, amount] : device.capacity)
    capacity.push_back({fleet::qualified(driver, name), amount.value.text()});
  for (const api::CounterSet& set : device.consumes) {
    for (const auto& [name, amount] : set.counters) counters.push_back({set.name + "/" + name, amount.value.text()});
  }
  print_section("Attributes", attributes);
  print_section("Capacity", capacity);
  if (!counters.empty()) print_section("Shared counters", counters);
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
  if (!taint.observed()) add("Status", "no controller has acted on its latest change");
  for (const api::Condition& condition : taint.status.conditions) {
    if (condition.reason == "NotRequested" || condition.reason == "NotBlocked") continue;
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
  const std::vector<fleet::DeviceView> views = DRAY_TRY(select_views(known, options));
  if (options.format == Format::Json || options.format == Format::Yaml) {
    print_devices(known, views, options.format);
  } else if (views.empty()) {
    note("No devices found.");
  } else if (options.format == Format::Name) {
    print_names(views);
  } else {
    for (const fleet::DeviceView& view : views) {
      if (&view != views.data()) say("");
      print_identity(known, view);
      if (view.device.published) print_published(*view.device.published, view.device.key.pool.driver);
      print_taints(view, known.time());
      print_users(known, view);
    }
  }
  return {};
}

}  // namespace dray::cli
