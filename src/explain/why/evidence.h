#pragma once

#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "explain/why/node_survey.h"
#include "scheduler/snapshot.h"

namespace dray::explain {

/// All that an explanation is drawn from. It points into the fleet and the provenance.
struct Evidence {
  Evidence(const fleet::Fleet& seen, const api::Provenance& source, Time time);

  /// Why an object of this kind may exist although dray has not seen it; empty if dray would have seen it.
  [[nodiscard]] std::string why_unseen(api::Kind kind, const std::string& ns) const;
  /// What dray could not look at to learn why an object was not created in this namespace: "; ..." or empty.
  [[nodiscard]] std::string unseen_causes(const std::string& ns) const;
  /// The latest Warning event about an object that has this reason; null if there is none.
  [[nodiscard]] const api::Warning* latest_warning(api::Kind kind, const api::Meta& object,
                                                   std::string_view reason) const;
  /// Whether Kubernetes' controllers have had ample time to act on an object since its creation.
  [[nodiscard]] bool is_settled(const api::Meta& object) const;
  /// The pods that the workload's controller has made, and that have not ended and are not being deleted.
  [[nodiscard]] std::vector<const api::Pod*> pods_of(const api::Workload& workload) const;
  /// Valid until the next call. `pod` is null for a claim or a template by itself.
  [[nodiscard]] const NodeSurvey& survey_for(const api::Pod* pod, const scheduler::RequiredClaims& claims) const;

  const fleet::Fleet& fleet;
  const api::Provenance& provenance;
  Time now;
  scheduler::Snapshot snapshot;
  std::map<api::ObjectId, std::vector<const api::Pod*>> pods_by_workload;

 private:
  mutable std::deque<NodeSurvey> latest_surveys_;
};

/// The Jobs, Deployments and StatefulSets.
[[nodiscard]] std::vector<const api::Workload*> all_workloads(const fleet::Fleet& fleet);

/// The objects of one namespace.
template <class T>
[[nodiscard]] std::vector<const T*> in_namespace(const std::map<api::ObjectRef, T>& objects, const std::string& ns) {
  std::vector<const T*> found;
  for (auto entry = objects.lower_bound({.ns = ns}); entry != objects.end() && entry->first.ns == ns; ++entry)
    found.push_back(&entry->second);
  return found;
}

/// Calls `visit` with the fleet's objects of a kind that `why` can explain, as a map by ObjectRef.
template <class Visit>
auto with_subjects(const fleet::Fleet& fleet, api::Kind kind, Visit visit) {
  if (kind == api::Kind::Claim) return visit(fleet.claims());
  if (kind == api::Kind::ClaimTemplate) return visit(fleet.claim_templates());
  if (kind == api::Kind::Job) return visit(fleet.jobs());
  if (kind == api::Kind::Deployment) return visit(fleet.deployments());
  if (kind == api::Kind::StatefulSet) return visit(fleet.stateful_sets());
  return visit(fleet.pods());
}

/// Fails unless dray has seen the subject, with an error that tells an absent object from one that dray cannot see.
[[nodiscard]] Result<> check_subject(const Evidence& evidence, const api::ObjectId& subject);

}  // namespace dray::explain
