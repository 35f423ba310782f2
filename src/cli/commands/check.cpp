#include <algorithm>

#include "api/encoding/json.h"
#include "base/flag_reader.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/input/completers.h"
#include "cli/input/files.h"
#include "cli/input/flag_values.h"
#include "cli/input/read_flags.h"
#include "cli/input/snapshot.h"
#include "cli/output/console.h"
#include "cli/output/device_plugin_notes.h"
#include "cli/output/format.h"
#include "cli/output/json.h"
#include "fleet/device_plugins.h"
#include "plan/limit.h"
#include "plan/preview/impact.h"

namespace dray::cli::check_command {
namespace {

using plan::Impact;

struct Arguments {
  Format format = Format::Table;
  std::vector<std::string> manifests;
  std::vector<std::string> from;
  plan::Limit limit;
  bool is_strict = false;

  void declare(FlagSet& flags) {
    declare_format(flags, format, report_formats);
    flags
        .value("-f,--filename", "PATH", "The manifests: a file, a folder or -; may be repeated",
               appending_to(manifests))
        .required()
        .completed_by(complete_files);
    declare_input_files(flags, from);
    flags.value("--max-unavailable", "PERCENT", "The share of each model's cards that may go out of service (25%)",
                into(limit, plan::Limit::parse));
    flags.toggle("--strict", "Exit 1 on a warning too, such as an ID that no device has", is_strict);
  }
};

std::string_view outcome_name(plan::PodOutcome outcome) {
  return plan::pod_outcome_names.at(std::to_underlying(outcome));
}
std::string_view budget_role_name(plan::BudgetRole role) {
  return plan::budget_role_names.at(std::to_underlying(role));
}

std::vector<std::string> namespaces_of(const Impact& impact) {
  std::set<std::string> names;
  for (const auto& [ref, pod] : impact.pods) names.insert(ref.ns);
  return {names.begin(), names.end()};
}

void print_section(std::string_view title, const std::vector<Row>& rows) {
  print_line(fmt::format("  {}:{}", title, rows.empty() ? " none" : ""));
  print_table(rows, 4);
}

void print_impact(const Impact& impact, bool wide) {
  std::vector<std::string> devices;
  std::vector<Row> pods;
  std::vector<Row> budgets;
  std::vector<Row> broken_claims;
  pods.reserve(impact.pods.size());
  budgets.reserve(impact.budgets.size());
  std::ranges::transform(impact.devices, std::back_inserter(devices), &api::DeviceKey::short_text);
  for (const auto& [ref, pod] : impact.pods)
    pods.push_back({ref.text(), pod.device.short_text(), outcome_name(pod.outcome), pod.note});
  for (const auto& [ref, role] : impact.budgets) budgets.push_back({ref.text(), budget_role_name(role)});
  std::ranges::transform(impact.broken_claims, std::back_inserter(broken_claims),
                         [](const auto& claim) { return Row{claim.id.text(), claim.reason}; });

  print_line(fmt::format("{}: {}", impact.id.text(), impact.dangers.empty() ? "safe" : "DANGEROUS"));
  for (const std::string& danger : impact.dangers) print_line("  Danger: " + danger);
  for (const std::string& warning : impact.warnings) print_line("  Warning: " + warning);
  print_line(devices.empty() ? "  Devices: none"
                             : fmt::format("  Devices ({}): {}", devices.size(),
                                           join_some(devices, ", ", wide ? devices.size() : 10)));
  print_line("  Namespaces: " + (impact.pods.empty() ? "none" : join(namespaces_of(impact), ", ")));
  print_section("Pods", pods);
  print_section("Disruption budgets", budgets);
  print_section("Claims that could no longer be met", broken_claims);
}

json::object impact_json(const Impact& impact) {
  const auto named = [](const api::ObjectRef& ref) { return json::object{{"namespace", ref.ns}, {"name", ref.name}}; };
  json::object out{
      {"kind", api::info(impact.id.kind).name}, {"name", impact.id.ref.name}, {"dangerous", !impact.dangers.empty()}};
  out["dangers"] = api::array_of(impact.dangers, std::identity{});
  out["warnings"] = api::array_of(impact.warnings, std::identity{});
  out["devices"] = api::array_of(impact.devices, &api::DeviceKey::text);
  out["namespaces"] = api::array_of(namespaces_of(impact), std::identity{});
  out["pods"] = api::array_of(impact.pods, [&](const auto& entry) {
    json::object pod = named(entry.first);
    pod.insert({{"device", entry.second.device.text()},
                {"fate", outcome_name(entry.second.outcome)},
                {"note", entry.second.note}});
    api::set_if_any(pod, "eviction", eviction_json(entry.second.cost));
    return pod;
  });
  out["budgets"] = api::array_of(impact.budgets, [&](const auto& entry) {
    json::object budget = named(entry.first);
    budget["role"] = budget_role_name(entry.second);
    return budget;
  });
  out["unmetClaims"] = api::array_of(impact.broken_claims, [&](const plan::BrokenClaim& broken) {
    json::object claim = named(broken.id.ref);
    claim.insert({{"kind", api::info(broken.id.kind).name}, {"reason", broken.reason}});
    return claim;
  });
  return out;
}

/// Refuses to judge a change against a fleet that is empty or only partly readable.
Result<> check_complete(const Snapshot& snapshot, const std::vector<std::string>& from) {
  const fleet::Fleet& fleet = snapshot.fleet;
  const auto is_published = [](const auto& entry) { return !entry.second.current.empty(); };
  if (std::ranges::none_of(fleet.dra_pools(), is_published) && !fleet::has_only_device_plugins(fleet)) {
    if (from.empty()) return fail(Fault::Rejected, "cannot tell what is safe: the cluster has no ResourceSlices");
    return fail(Fault::BadInput,
                "cannot tell what is safe: {} holds no ResourceSlices; is the dump empty or cut short?",
                join(from, ", "));
  }
  if (fleet.unreadable().empty()) return {};
  return fail(Fault::Rejected, "cannot tell what is safe while {} cannot be read",
              fleet.unreadable().begin()->first.text());
}

/// Fails if any of the objects is dangerous or, with --strict, has a warning.
Result<> judge(const std::vector<Impact>& impacts, bool is_strict) {
  std::vector<std::string> dangerous;
  std::vector<std::string> doubtful;
  for (const Impact& impact : impacts) {
    if (!impact.dangers.empty()) dangerous.push_back(impact.id.text());
    if (!impact.warnings.empty()) doubtful.push_back(impact.id.text());
  }
  if (!dangerous.empty()) return fail(Fault::Rejected, "dangerous: {}", join(dangerous, ", "));
  if (!is_strict || doubtful.empty()) return {};
  return fail(Fault::Rejected, "--strict allows no warnings, and there are some for {}", join(doubtful, ", "));
}

Result<> run(const Arguments& arguments, const GlobalFlags& global) {
  std::vector<api::Object> objects;
  DRAY_TRY(read_files(arguments.manifests, api::Origin::Manifest, [&](api::Object object) {
    if (plan::can_be_assessed(api::kind_of(object))) objects.push_back(std::move(object));
  }));
  if (objects.empty()) {
    return fail(Fault::BadInput, "nothing to check: {} holds no DeviceTaint, DeviceTaintRule or ResourceSlicePatch",
                join(arguments.manifests, ", "));
  }
  constexpr auto kinds = with_kinds(scheduling_kinds, api::Kind::Job, api::Kind::Inventory);
  Snapshot snapshot = DRAY_TRY(read_snapshot(global, arguments.from, {kinds}));
  // A verdict of "safe" must not rest on what could not be seen.
  for (const api::Kind kind : scheduling_kinds) DRAY_TRY(snapshot.require(kind));
  DRAY_TRY(check_complete(snapshot, arguments.from));
  note_untaintable_nodes(snapshot);

  plan::ChangePreview preview(snapshot.fleet, snapshot.provenance, arguments.limit, snapshot.time());
  std::vector<Impact> impacts;
  impacts.reserve(objects.size());
  for (api::Object& object : objects) {
    impacts.push_back(DRAY_TRY(preview.assess(std::move(object))));
  }
  if (is_json_or_yaml(arguments.format)) {
    print_json(json::object{{"items", api::array_of(impacts, impact_json)}}, arguments.format);
  } else {
    for (const Impact& impact : impacts) print_impact(impact, arguments.format == Format::Wide);
  }
  return judge(impacts, arguments.is_strict);
}

constexpr std::string_view examples = R"(
  dray check -f taint.yaml
  dray check -f manifests/ --strict --from dump.json -o json)";

}  // namespace

const Command definition{
    .name = "check",
    .summary = "Preview a DeviceTaint, DeviceTaintRule or ResourceSlicePatch; exits 1 if it is dangerous",
    .examples = examples,
    .declare = bind_arguments<Arguments, run>};

}  // namespace dray::cli::check_command
