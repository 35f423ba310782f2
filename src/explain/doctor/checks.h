#pragma once

// The checks that `diagnose` runs.

#include <span>
#include <vector>

#include "explain/doctor/finding.h"
#include "scheduler/snapshot.h"

namespace dray::explain {

/// What every check reads, and where it puts its findings.
struct CheckContext {
  const fleet::Fleet& fleet;
  const api::Provenance& provenance;
  const scheduler::Snapshot& snapshot;
  Time now;
  std::vector<Finding> findings;

  void report(Finding finding) { findings.push_back(std::move(finding)); }
  void report(Code code, std::string subject, std::string node, std::string evidence, Remedy remedy) {
    report({code, std::move(subject), std::move(node), std::move(evidence), std::move(remedy.advice),
            std::move(remedy.command)});
  }
};

/// The requests and constraints of a claim or a claim template.
struct ClaimOrTemplate {
  api::ObjectId id;
  std::span<const api::DeviceRequest> requests;
  std::span<const api::Constraint> constraints;
  bool is_allocated = false;
};

/// The templates come first.
[[nodiscard]] std::vector<ClaimOrTemplate> claims_and_templates_in(const fleet::Fleet& fleet);

/// Both pods and requests can refer to an object that does not exist.
inline constexpr Code reference_missing{"ReferenceMissing", Severity::Warning};
/// Requests, classes, taints, rules and patches all have selectors.
inline constexpr Code selector_fails{"SelectorFails", Severity::Fault};

void check_pools(CheckContext& context);
void check_nodes_without_pools(CheckContext& context);
void check_missing_cards(CheckContext& context);
void check_driver_taints(CheckContext& context);
void check_kubelet_health(CheckContext& context);
void check_health_reports(CheckContext& context);
void check_device_repairs(CheckContext& context);
void check_upgrades(CheckContext& context);
void check_offered_twice(CheckContext& context);
void check_device_plugins(CheckContext& context);
void check_readable(CheckContext& context);
void check_allocations(CheckContext& context);
void check_leaks(CheckContext& context);
void check_pods(CheckContext& context);
void check_selectors(CheckContext& context);
void check_taints(CheckContext& context);
void check_deadlines(CheckContext& context);
void check_overlays(CheckContext& context);
void check_controller(CheckContext& context);
void check_restarts(CheckContext& context);
void check_known_bugs(CheckContext& context);

}  // namespace dray::explain
