#include "explain/why/claim_creation.h"

#include "base/lookup.h"
#include "explain/why/quota.h"

namespace dray::explain {
namespace {

/// For a failure to create a pod's claim, where no quota that dray has seen is in the way now.
Obstacle obstacle_from(const api::Warning& failure, const fleet::Fleet& fleet, const api::ObjectId& pod) {
  for (const api::Quota* quota : in_namespace(fleet.quotas(), pod.ref.ns)) {
    if (!failure.message.contains(fmt::format("exceeded quota: {},", quota->meta.name))) continue;
    return {scheduler::Cause::NotCreated,
            fmt::format("ResourceQuota {} refused the claim, but has room for it now", quota->meta.name),
            how_to_retry(pod)};
  }
  return creation_obstacle("the last attempt to create the claim failed", failure.message, pod);
}

}  // namespace

void weigh_claim_creation(const Evidence& evidence, const scheduler::RequiredClaims& claims, const api::Pod* pod,
                          Explanation& out) {
  const scheduler::PendingClaim* awaited = find_by(claims.pending, true, &scheduler::PendingClaim::awaits_creation);
  if (!awaited) return;
  const std::string& ns = out.subject.ref.ns;
  const std::string problem =
      pod ? fmt::format("its claim has not been created from {}", awaited->label) : "no claim can be created from it";

  QuotaCost cost;
  cost.add_claims(claims.pending, 1);
  std::vector<Obstacle> refusals =
      quota_obstacles(evidence, ns, cost, pod ? "the pod needs" : "a claim needs", pod ? &pod->meta : nullptr);
  const api::Warning* failure =
      pod ? evidence.latest_warning(api::Kind::Pod, pod->meta, api::reasons::claim_not_created) : nullptr;
  if (refusals.empty() && failure) refusals = {obstacle_from(*failure, evidence.fleet, out.subject)};
  if (!refusals.empty()) {
    out.hold_back(refusals.front().cause == scheduler::Cause::Quota ? problem + ", because of a quota" : problem,
                  refusals);
    return;
  }

  if (out.answer != Answer::Fits) return;
  if (pod && evidence.is_settled(pod->meta)) {
    out.withdraw(fmt::format("dray cannot tell why {}{}", problem, evidence.unseen_causes(ns)));
    out.notes.emplace_back("kube-controller-manager creates claims from templates; its log may say more");
  } else if (const std::string unseen = evidence.why_unseen(api::Kind::Quota, ns); !unseen.empty()) {
    out.qualify_fit("a quota may refuse the claim, and " + unseen);
  }
}

void extend_retry_to(std::span<const api::ObjectRef> pods, Explanation& out) {
  const std::string for_one = how_to_retry(out.subject);
  for (Obstacle& obstacle : out.obstacles) {
    std::string& remedy = obstacle.remedy;
    if (remedy.ends_with(for_one))
      remedy.replace(remedy.size() - for_one.size(), for_one.size(), how_to_retry(api::Kind::Pod, pods));
  }
}

}  // namespace dray::explain
