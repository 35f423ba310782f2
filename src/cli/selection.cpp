#include "cli/selection.h"

#include <algorithm>

#include "base/text.h"
#include "fleet/patching.h"

namespace dray::cli {

namespace {

Result<> check_visible(const Survey& survey, const fleet::Query& query) {
  if (query.node_labels) DRAY_TRY(survey.require(api::Kind::Node));
  return query.device_class.empty() ? Result<>() : survey.require(api::Kind::DeviceClass);
}

/// Keeps the views that are wanted, and warns of what they leave out.
class Collector {
 public:
  Collector(const Survey& survey, const Options& options, bool drops_the_vanished)
      : survey_(survey), options_(options), drops_the_vanished_(drops_the_vanished) {}

  void add(const fleet::Device& device) {
    fleet::DeviceView view = survey_.view_of(device);
    if (device.patching && !fleet::patches_in_force(survey_.fleet.pools().at(device.key.pool), device)) {
      for (const std::string& patch : device.patching->applied) not_in_force_.insert("ResourceSlicePatch/" + patch);
    }
    for (const fleet::AppliedTaint& applied : view.taints) {
      if (!applied.in_force) not_in_force_.insert(applied.source.text());
    }
    // A watch must see a device leave its states.
    const bool is_wanted = options_.states.empty() || options_.watch || options_.states.contains(view.state);
    if (drops_the_vanished_ && !device.published && std::ranges::none_of(view.taints, &fleet::AppliedTaint::request)) {
      ++vanished_;
    } else if (is_wanted) {
      std::erase_if(view.users,
                    [&](const fleet::User& user) { return options_.ns && options_.ns != user.claim->meta.ns; });
      views.push_back(std::move(view));
    } else if (view.state == fleet::State::Unknown) {
      ++unknown_;
    }
  }

  void warn_of_gaps() const {
    if (!not_in_force_.empty()) {
      warn(fmt::format("shown, but not in force for the scheduler: {} (see: kubectl get dray)",
                       join_some({not_in_force_.begin(), not_in_force_.end()}, ", ", 5)));
    }
    if (vanished_ > 0)
      note_once(fmt::format("note: not shown: {} that no current ResourceSlice lists", counted(vanished_, "device")));
    if (unknown_ > 0)
      warn(fmt::format("not shown: {} whose state is Unknown (see: dray describe)", counted(unknown_, "device")));
  }

  std::vector<fleet::DeviceView> views;

 private:
  const Survey& survey_;
  const Options& options_;
  bool drops_the_vanished_;
  std::set<std::string> not_in_force_;
  std::size_t vanished_ = 0;
  std::size_t unknown_ = 0;
};

Result<Shown> collect(const Survey& survey, const Options& options, bool drops_the_vanished) {
  fleet::Query query = options.query;
  query.all = query.targets.empty();
  const Result<> sees_slices = survey.require(api::Kind::Slice);
  if (survey.fleet.pools().empty()) DRAY_TRY(sees_slices);
  warn_if_partial(survey.provenance);
  DRAY_TRY(check_visible(survey, query));
  const fleet::Matches matches = DRAY_TRY(fleet::match(survey.fleet, query));
  Collector collector(survey, options, drops_the_vanished && sees_slices);
  collector.views.reserve(matches.devices.size());
  for (const fleet::Device* device : matches.devices) collector.add(*device);
  collector.warn_of_gaps();
  return Shown{std::move(collector.views), sees_slices
                                               ? check_evaluated(matches.errors)
                                               : within("only the devices of your own claims are shown", sees_slices)};
}

}  // namespace

Result<fleet::Resolution> resolve(const Survey& survey, const fleet::Query& query) {
  DRAY_TRY(check_visible(survey, query));
  return fleet::resolve(survey.fleet, query);
}

Result<> check_evaluated(const std::vector<std::string>& errors) {
  if (errors.empty()) return {};
  return fail(Fault::Rejected, "the selector fails on {}{}:\n  {}", counted(errors.size(), "device"),
              errors.front().contains("no such key") ? "; guard it with has(), or narrow it with --driver" : "",
              join_some(errors, "\n  ", 10));
}

Result<Shown> select_views(const Survey& survey, const Options& options) { return collect(survey, options, false); }

Result<Shown> select_fleet(const Survey& survey, const Options& options) {
  return collect(survey, options, options.query.targets.empty());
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
