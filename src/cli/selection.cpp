#include "cli/selection.h"

#include <algorithm>

#include "base/text.h"
#include "fleet/patching.h"

namespace dray::cli {

Result<fleet::Resolution> resolve(const Survey& survey, const fleet::Query& query) {
  if (query.node_labels) DRAY_TRY(survey.require(api::Kind::Node));
  if (!query.device_class.empty()) DRAY_TRY(survey.require(api::Kind::DeviceClass));
  return fleet::resolve(survey.fleet, query);
}

Result<> check_evaluated(const fleet::Resolution& resolution) {
  if (resolution.errors.empty()) return {};
  return fail(
      Fault::Rejected, "the selector fails on {}{}:\n  {}", counted(resolution.errors.size(), "device"),
      resolution.errors.front().contains("no such key") ? "; guard it with has(), or narrow it with --driver" : "",
      join_some(resolution.errors, "\n  ", 10));
}

Result<Shown> select_views(const Survey& survey, const Options& options) {
  fleet::Query query = options.query;
  query.all = query.targets.empty();
  const Result<> sees_slices = survey.require(api::Kind::Slice);
  if (survey.fleet.pools().empty()) DRAY_TRY(sees_slices);
  warn_if_partial(survey.provenance);
  fleet::Resolution resolution = DRAY_TRY(resolve(survey, query));
  std::vector<fleet::DeviceView> views;
  views.reserve(resolution.devices.size());
  std::set<std::string> not_in_force;
  for (fleet::Device& found : resolution.devices) {
    fleet::DeviceView& view = views.emplace_back(survey.view_of(std::move(found)));
    const fleet::Device& device = view.device;
    std::erase_if(view.users, [&](const fleet::User& user) { return options.ns && options.ns != user.claim->meta.ns; });
    if (device.patching && !fleet::patches_in_force(survey.fleet.pools().at(device.key.pool), device)) {
      for (const std::string& patch : device.patching->applied) not_in_force.insert("ResourceSlicePatch/" + patch);
    }
    for (const fleet::AppliedTaint& applied : view.taints) {
      if (!applied.in_force) not_in_force.insert(applied.source.text());
    }
  }
  if (!not_in_force.empty()) {
    warn(fmt::format("shown, but not in force for the scheduler: {} (see: kubectl get dray)",
                     join_some({not_in_force.begin(), not_in_force.end()}, ", ", 5)));
  }
  return Shown{std::move(views), sees_slices ? check_evaluated(resolution)
                                             : within("only the devices of your own claims are shown", sees_slices)};
}

Result<Shown> select_fleet(const Survey& survey, const Options& options) {
  Shown shown = DRAY_TRY(select_views(survey, options));
  if (!options.query.targets.empty() || !survey.require(api::Kind::Slice)) return shown;
  const std::size_t dropped = std::erase_if(shown.views, [](const fleet::DeviceView& view) {
    return !view.device.published && std::ranges::none_of(view.taints, &fleet::AppliedTaint::request);
  });
  if (dropped > 0)
    note_once(fmt::format("note: not shown: {} that no current ResourceSlice lists", counted(dropped, "device")));
  return shown;
}

void keep_states(std::vector<fleet::DeviceView>& views, const std::set<fleet::State>& states) {
  if (states.empty()) return;
  const auto unknown =
      static_cast<std::size_t>(std::ranges::count(views, fleet::State::Unknown, &fleet::DeviceView::state));
  if (unknown > 0 && !states.contains(fleet::State::Unknown)) {
    warn(fmt::format("not shown: {} whose state is Unknown (see: dray describe)", counted(unknown, "device")));
  }
  std::erase_if(views, [&](const fleet::DeviceView& view) { return !states.contains(view.state); });
}

void note_no_devices(const Survey& survey) {
  note(survey.fleet.pools().empty() ? "No devices found: there are no ResourceSlices." : "No devices found.");
}

Colour colour_of(fleet::State state) {
  using enum Colour;
  constexpr std::array<Colour, fleet::state_names.size()> colours{Magenta, Red, Blue, Yellow, Green, Yellow};
  return colours.at(std::to_underlying(state));
}

Result<fleet::Resolution> resolve_for_writing(const Survey& survey, const fleet::Query& query) {
  DRAY_TRY(survey.require(api::Kind::DeviceTaint));
  return resolve(survey, query);
}

void print_names(std::span<const fleet::DeviceView> views) {
  print_document(
      join(views, "", [](const fleet::DeviceView& view) { return printable(view.device.key.text()) + "\n"; }));
}

std::string name_of(const fleet::User& user) {
  const api::Meta& claim = user.claim->meta;
  return user.pod_name.empty() ? "claim:" + claim.ref().text() : fmt::format("{}/{}", claim.ns, user.pod_name);
}

std::string budgets_of(const Survey& survey, const fleet::User& user) {
  if (user.pod_name.empty()) return "<none>";
  if (!user.pod) return "<unknown>";
  const auto budgets = survey.fleet.budgets_of(*user.pod);
  if (budgets.empty() && !survey.require(api::Kind::Budget)) return "<unknown>";
  return or_none(join(budgets, ", ", [](const api::Budget* budget) {
    return fmt::format("{} (allows {})", budget->meta.name, budget->disruptions_allowed);
  }));
}

std::string owner_of(const fleet::User& user) {
  if (user.pod) return or_none(fleet::workload_of(*user.pod));
  return user.pod_name.empty() ? "<none>" : "<unknown>";
}

std::string container_names(const fleet::User& user) {
  constexpr std::array<std::string_view, 3> marks{"", "(init)", "(sidecar)"};
  return or_none(join(fleet::containers_of(user), ",", [&](const api::ContainerUse& use) {
    return fmt::format("{}{}", use.container, marks.at(std::to_underlying(use.role)));
  }));
}

std::string name_of(std::span<const fleet::Device> devices) {
  if (devices.empty()) return "no device";
  const fleet::Device& first = devices.front();
  if (devices.size() == 1) return first.key.short_text() + (first.id.empty() ? "" : fmt::format(" ({})", first.id));
  std::vector<std::string> names;
  for (const fleet::Device& device : devices) names.push_back(device.key.short_text());
  const bool one_card =
      !first.card().empty() && std::ranges::all_of(devices, [&](const auto& d) { return d.card() == first.card(); });
  return fmt::format("{}{} ({})", counted(devices.size(), "device"), one_card ? " of " + first.card() : "",
                     join_some(std::move(names), ", ", 3));
}

}  // namespace dray::cli
