#pragma once

// The checks that `diagnose` runs.

#include <vector>

#include "explain/finding.h"
#include "explain/supply.h"

namespace dray::explain {

struct Examination {
  const fleet::Fleet& fleet;
  const api::Provenance& provenance;
  const Supply& supply;
  Time now;
  std::vector<Finding> findings;

  void report(Finding finding) { findings.push_back(std::move(finding)); }
};

/// A claim or a template whose requests will yet be put to the scheduler, or have been.
struct Requester {
  api::ObjectId id;
  std::span<const api::DeviceRequest> requests;
  std::span<const api::Constraint> constraints;
  bool is_allocated = false;
};

/// Templates, and then claims.
[[nodiscard]] std::vector<Requester> requesters_in(const fleet::Fleet& fleet);

void check_pools(Examination& exam);
void check_nodes_without_pools(Examination& exam);
void check_allocations(Examination& exam);
void check_leaks(Examination& exam);
void check_pods(Examination& exam);
void check_selectors(Examination& exam);
void check_taints(Examination& exam);
void check_overlays(Examination& exam);
void check_controller(Examination& exam);
void check_restarts(Examination& exam);
void check_known_bugs(Examination& exam);

}  // namespace dray::explain
