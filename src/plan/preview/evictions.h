#pragma once

#include <set>
#include <vector>

#include "api/files/reader.h"
#include "fleet/select.h"
#include "plan/drain/budgets.h"

namespace dray::plan {

struct Impact;

/// Works out which pods a series of NoExecute taints would remove. Each call counts the pods of the calls before it as
/// gone, and adds its own pods, budgets and dangers to an Impact.
class EvictionPreview {
 public:
  EvictionPreview(const fleet::Fleet& fleet, const api::Provenance& provenance, Time now)
      : fleet_(fleet), provenance_(provenance), now_(now), budgets_(fleet) {}

  /// dray's controller drains the devices of a DeviceTaint, and respects disruption budgets unless told otherwise.
  void add_drain(const api::DeviceTaint& taint, const fleet::Selection& selection, Impact& impact);

  /// Kubernetes deletes the pods on the devices of a DeviceTaintRule outright.
  void add_deletions(const api::Rule& rule, const std::vector<fleet::Device>& devices, Impact& impact);

 private:
  void check_input_has_pods_and_claims(Impact& impact) const;

  const fleet::Fleet& fleet_;
  const api::Provenance& provenance_;
  Time now_;
  /// What Kubernetes would have deleted so far, and what that has taken from the budgets.
  std::set<api::ObjectRef> deleted_;
  BudgetTracker budgets_;
  /// All the pods that would have been evicted or deleted so far.
  std::set<const api::Pod*> removed_;
};

}  // namespace dray::plan
