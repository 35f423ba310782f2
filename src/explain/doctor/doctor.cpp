#include "explain/doctor/doctor.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "explain/doctor/absent_devices.h"
#include "explain/doctor/checks.h"
#include "fleet/device_plugins.h"

namespace dray::explain {
namespace {

using api::Kind;

struct Check {
  std::string_view name;
  void (*run)(CheckContext&);
  /// The kinds that the check must be able to read, or it would take their absence for a fault.
  std::vector<Kind> required_kinds;
};

std::vector<Check> all_checks() {
  return {{"pools", check_pools, {Kind::Slice}},
          {"nodes without pools", check_nodes_without_pools, {Kind::Slice, Kind::Node}},
          {"missing cards", check_missing_cards, {Kind::Slice, Kind::Inventory}},
          {"drivers' taints", check_driver_taints, {Kind::Slice, Kind::DeviceTaint}},
          {"health according to kubelet", check_kubelet_health, {Kind::Pod}},
          {"health according to agents", check_health_reports, {Kind::HealthReport}},
          {"repairs", check_device_repairs, {Kind::Repair, Kind::DeviceTaint}},
          {"upgrades", check_upgrades, {Kind::Upgrade}},
          {"nodes that offer GPUs twice", check_offered_twice, {}},
          {"device plugins", check_device_plugins, {Kind::Node}},
          {"unreadable objects", check_readable, {}},
          {"allocations", check_allocations, {Kind::Slice, Kind::Claim}},
          {"leaked claims", check_leaks, {Kind::Claim, Kind::Pod}},
          {"pods", check_pods, {Kind::Claim, Kind::Pod}},
          {"kubelet restarts", check_restarts, {Kind::Pod}},
          {"selectors", check_selectors, {Kind::Slice, Kind::DeviceClass}},
          {"taints, rules and patches", check_taints, {Kind::Slice}},
          {"plans and deadlines", check_deadlines, {}},
          {"overlays", check_overlays, {Kind::Slice, Kind::DeviceTaint, Kind::Patch}},
          {"controller", check_controller, {}},
          {"known bugs", check_known_bugs, {}}};
}

/// Whether there is no slice where there should be some.
bool lacks_slices(const fleet::Fleet& fleet) {
  const auto has_slices = [](const auto& entry) {
    return !entry.second.current.empty() || !entry.second.overlay.empty();
  };
  return std::ranges::none_of(fleet.pools(), has_slices) && !fleet::has_only_device_plugins(fleet) &&
         !looks_scaled_to_zero(fleet);
}

/// Why a check must be skipped; empty if it can run. Only a dump tells an empty kind from one that was not saved.
std::string reason_to_skip(const Check& check, const fleet::Fleet& fleet, const api::Provenance& provenance) {
  const std::map<Kind, bool> is_empty{{Kind::Node, fleet.nodes().empty()},
                                      {Kind::Pod, fleet.pods().empty()},
                                      {Kind::DeviceClass, fleet.classes().empty()},
                                      {Kind::Slice, lacks_slices(fleet)}};
  for (const Kind kind : check.required_kinds) {
    const std::string_view plural = api::info(kind).plural;
    if (provenance.refused.contains(kind)) return fmt::format("listing {} across the cluster is forbidden", plural);
    if (!provenance.taken && is_empty.contains(kind) && is_empty.at(kind))
      return fmt::format("the input holds no {}", plural);
  }
  return check.run == check_known_bugs && !provenance.server_minor ? "the server's version is not known" : "";
}

}  // namespace

std::vector<ClaimOrTemplate> claims_and_templates_in(const fleet::Fleet& fleet) {
  std::vector<ClaimOrTemplate> claims;
  for (const auto& [ref, each] : fleet.claim_templates())
    claims.push_back({{Kind::ClaimTemplate, ref}, *each.requests, each.constraints});
  for (const auto& [ref, claim] : fleet.claims()) {
    claims.push_back({{Kind::Claim, ref}, *claim.requests, claim.constraints, !claim.allocations.empty()});
  }
  return claims;
}

Diagnosis diagnose(const fleet::Fleet& fleet, const api::Provenance& provenance, Time now) {
  const scheduler::Snapshot snapshot(fleet, provenance, now);
  CheckContext context{fleet, provenance, snapshot, now};
  Diagnosis diagnosis;
  for (const Check& check : all_checks()) {
    std::string reason = reason_to_skip(check, fleet, provenance);
    if (reason.empty()) {
      check.run(context);
    } else {
      diagnosis.skipped.push_back({check.name, std::move(reason)});
    }
  }
  diagnosis.findings = std::move(context.findings);
  std::ranges::stable_sort(diagnosis.findings, [](const Finding& a, const Finding& b) {
    const auto rank = [](const Finding& finding) {
      return std::tuple(finding.code.severity != Severity::Fault, finding.code.severity != Severity::Warning,
                        finding.code.name);
    };
    return rank(a) == rank(b) ? natural_less(a.subject, b.subject) : rank(a) < rank(b);
  });
  return diagnosis;
}

}  // namespace dray::explain
