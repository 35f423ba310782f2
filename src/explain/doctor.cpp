#include "explain/doctor.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "explain/checks.h"

namespace dray::explain {
namespace {

using api::Kind;

struct Check {
  std::string_view name;
  void (*run)(Examination&);
  /// The kinds whose absence it would take for a fault.
  std::vector<Kind> needs;
};

std::vector<Check> all_checks() {
  return {{"pools", check_pools, {Kind::Slice}},
          {"nodes without pools", check_nodes_without_pools, {Kind::Slice, Kind::Node}},
          {"allocations", check_allocations, {Kind::Slice, Kind::Claim}},
          {"leaked claims", check_leaks, {Kind::Claim, Kind::Pod}},
          {"pods", check_pods, {Kind::Claim, Kind::Pod}},
          {"kubelet restarts", check_restarts, {Kind::Pod}},
          {"selectors", check_selectors, {Kind::Slice, Kind::DeviceClass}},
          {"taints, rules and patches", check_taints, {Kind::Slice}},
          {"overlays", check_overlays, {Kind::Slice, Kind::DeviceTaint, Kind::Patch}},
          {"controller", check_controller, {}},
          {"known bugs", check_known_bugs, {}}};
}

/// Why a check cannot be trusted; empty if it can. Only a dump tells a kind that is empty from one that was not saved.
std::string blind_spot(const Check& check, const fleet::Fleet& fleet, const api::Provenance& provenance) {
  const std::map<Kind, bool> is_empty{{Kind::Node, fleet.nodes().empty()},
                                      {Kind::Pod, fleet.pods().empty()},
                                      {Kind::DeviceClass, fleet.classes().empty()},
                                      {Kind::Slice, std::ranges::all_of(fleet.pools(), [](const auto& entry) {
                                         return entry.second.current.empty() && entry.second.overlay.empty();
                                       })}};
  for (const Kind kind : check.needs) {
    const std::string_view plural = api::info(kind).plural;
    if (provenance.refused.contains(kind)) return fmt::format("listing {} across the cluster is forbidden", plural);
    if (!provenance.taken && is_empty.contains(kind) && is_empty.at(kind))
      return fmt::format("the input holds no {}", plural);
  }
  return check.run == check_known_bugs && !provenance.server_minor ? "the server's version is not known" : "";
}

}  // namespace

std::vector<Requester> requesters_in(const fleet::Fleet& fleet) {
  std::vector<Requester> requesters;
  for (const auto& [ref, each] : fleet.claim_templates())
    requesters.push_back({{Kind::ClaimTemplate, ref}, each.requests, each.constraints});
  for (const auto& [ref, claim] : fleet.claims()) {
    requesters.push_back({{Kind::Claim, ref}, claim.requests, claim.constraints, !claim.allocations.empty()});
  }
  return requesters;
}

Diagnosis diagnose(const fleet::Fleet& fleet, const api::Provenance& provenance, Time now) {
  const Supply supply(fleet, provenance, now);
  Examination exam{fleet, provenance, supply, now};
  Diagnosis diagnosis;
  for (const Check& check : all_checks()) {
    std::string reason = blind_spot(check, fleet, provenance);
    if (reason.empty()) {
      check.run(exam);
    } else {
      diagnosis.skipped.push_back({check.name, std::move(reason)});
    }
  }
  diagnosis.findings = std::move(exam.findings);
  std::ranges::stable_sort(diagnosis.findings, [](const Finding& a, const Finding& b) {
    const auto rank = [](const Finding& finding) { return std::pair(finding.code.severity, finding.code.name); };
    return rank(a) == rank(b) ? natural_less(a.subject, b.subject) : rank(a) < rank(b);
  });
  return diagnosis;
}

}  // namespace dray::explain
