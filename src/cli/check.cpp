#include <algorithm>

#include "api/json.h"
#include "base/text.h"
#include "cli/cluster.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/documents.h"
#include "cli/files.h"
#include "plan/impact.h"

namespace dray::cli {
namespace {

using plan::Impact;

std::string_view name_of(plan::Fate fate) { return plan::fate_names.at(std::to_underlying(fate)); }
std::string_view name_of(plan::BudgetRole role) { return plan::budget_role_names.at(std::to_underlying(role)); }

std::vector<std::string> namespaces_of(const Impact& impact) {
  std::set<std::string> names;
  for (const auto& [ref, pod] : impact.pods) names.insert(ref.ns);
  return {names.begin(), names.end()};
}

void print_section(std::string_view title, const std::vector<Row>& rows) {
  say(fmt::format("  {}:{}", title, rows.empty() ? " none" : ""));
  print_table(rows, 4);
}

void print_text(const Impact& impact, bool wide) {
  std::vector<std::string> devices;
  std::vector<Row> pods;
  std::vector<Row> budgets;
  std::vector<Row> unmet;
  pods.reserve(impact.pods.size());
  budgets.reserve(impact.budgets.size());
  std::ranges::transform(impact.devices, std::back_inserter(devices), &api::DeviceKey::short_text);
  for (const auto& [ref, pod] : impact.pods)
    pods.push_back({ref.text(), pod.device.short_text(), name_of(pod.fate), pod.note});
  for (const auto& [ref, role] : impact.budgets) budgets.push_back({ref.text(), name_of(role)});
  std::ranges::transform(impact.unmet, std::back_inserter(unmet),
                         [](const auto& claim) { return Row{claim.id.text(), claim.reason}; });

  say(fmt::format("{}: {}", impact.id.text(), impact.dangers.empty() ? "safe" : "DANGEROUS"));
  for (const std::string& danger : impact.dangers) say("  Danger: " + danger);
  for (const std::string& warning : impact.warnings) say("  Warning: " + warning);
  say(devices.empty()
          ? "  Devices: none"
          : fmt::format("  Devices ({}): {}", devices.size(), join_some(devices, ", ", wide ? devices.size() : 10)));
  say("  Namespaces: " + (impact.pods.empty() ? "none" : join(namespaces_of(impact), ", ")));
  print_section("Pods", pods);
  print_section("Disruption budgets", budgets);
  print_section("Claims that could no longer be met", unmet);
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
    pod.insert(
        {{"device", entry.second.device.text()}, {"fate", name_of(entry.second.fate)}, {"note", entry.second.note}});
    return pod;
  });
  out["budgets"] = api::array_of(impact.budgets, [&](const auto& entry) {
    json::object budget = named(entry.first);
    budget["role"] = name_of(entry.second);
    return budget;
  });
  out["unmetClaims"] = api::array_of(impact.unmet, [&](const plan::UnmetClaim& unmet) {
    json::object claim = named(unmet.id.ref);
    claim.insert({{"kind", api::info(unmet.id.kind).name}, {"reason", unmet.reason}});
    return claim;
  });
  return out;
}

}  // namespace

Result<> check(const Options& options) {
  std::vector<api::Object> objects;
  DRAY_TRY(read_files(options.files, api::Origin::Manifest, [&](api::Object object) {
    if (plan::can_be_assessed(api::kind_of(object))) objects.push_back(std::move(object));
  }));
  if (objects.empty()) {
    return fail(Fault::BadInput, "nothing to check: {} holds no DeviceTaint, DeviceTaintRule or ResourceSlicePatch",
                join(options.files, ", "));
  }
  Survey known = DRAY_TRY(survey(options, {all_kinds}));
  // A verdict of "safe" must not rest on what could not be seen.
  for (const api::Kind kind : all_kinds) DRAY_TRY(known.require(kind));

  plan::Review review(known.fleet, known.provenance, options.controller.limit, known.time());
  std::vector<Impact> impacts;
  impacts.reserve(objects.size());
  for (api::Object& object : objects) {
    impacts.push_back(DRAY_TRY(review.assess(std::move(object))));
  }
  if (is_document(options.format)) {
    print_json(json::object{{"items", api::array_of(impacts, impact_json)}}, options.format);
  } else {
    for (const Impact& impact : impacts) print_text(impact, options.format == Format::Wide);
  }
  std::erase_if(impacts, [](const Impact& impact) { return impact.dangers.empty(); });
  if (impacts.empty()) return {};
  return fail(Fault::Rejected, "dangerous: {}",
              join(impacts, ", ", [](const Impact& impact) { return impact.id.text(); }));
}

}  // namespace dray::cli
