#include "plan/preview/evictions.h"

#include "base/lookup.h"
#include "base/text.h"
#include "fleet/claim_uses.h"
#include "plan/drain/drain.h"
#include "plan/drain/eviction_cost.h"
#include "plan/preview/impact.h"

namespace dray::plan {
namespace {

/// Adds the cost to the pod's note, and the failure of a Job to the dangers.
void note_cost(AffectedPod& pod, const EvictionCost& cost, Impact& impact) {
  pod.cost = cost;
  const std::string text = cost.text();
  if (!pod.note.contains(text)) pod.note += (pod.note.empty() ? "" : "; ") + text;
  if (!cost.needs_force()) return;
  const std::string job = api::ObjectRef{cost.gang.value_or(fleet::Gang{}).ns, cost.job}.text();
  std::string danger = cost.outcome == JobOutcome::Unknown
                           ? fmt::format("cannot tell whether it would fail Job {}, which was not read", job)
                           : fmt::format("evicting its pods fails Job {}", job);
  if (!contains(impact.dangers, danger)) impact.dangers.push_back(std::move(danger));
}

/// A budget is Ignored if it is for any of its pods, or else Blocking if it is for any.
void note_budgets(const fleet::Fleet& fleet, const api::ObjectRef& ref, BudgetRole role, Impact& impact) {
  const api::Pod* pod = find_in(fleet.pods(), ref);
  if (!pod) return;
  for (const api::Budget* budget : fleet.budgets_of(*pod)) {
    BudgetRole& known = impact.budgets.try_emplace(budget->meta.ref(), role).first->second;
    if (known == BudgetRole::Respected || role == BudgetRole::Ignored) known = role;
  }
}

void note_time_to_finish(AffectedPod& affected, const api::Pod* pod, Duration wait) {
  if (!pod || !pod->can_finish || wait == Duration{}) return;
  affected.note = fmt::format("unless it finishes within {}{}{}", format_duration(wait),
                              affected.note.empty() ? "" : "; ", affected.note);
}

}  // namespace

/// Only a dump or a live cluster tells a kind that is empty from one that was not saved.
void EvictionPreview::check_input_has_pods_and_claims(Impact& impact) const {
  const bool lacks_claims = fleet_.claims().empty() && !fleet_.dra_pools().empty();
  if (provenance_.taken || (!lacks_claims && !fleet_.pods().empty())) return;
  impact.dangers.push_back(fmt::format("cannot tell whom it would evict, since the input holds no {}",
                                       lacks_claims ? "ResourceClaims" : "pods"));
}

void EvictionPreview::add_drain(const api::DeviceTaint& taint, const fleet::Selection& selection, Impact& impact) {
  check_input_has_pods_and_claims(impact);
  // The drain is planned with budgets in force, to find the pods that would be deleted in spite of them.
  const auto& ignore_budgets_after = taint.spec.eviction.ignore_budgets_after;
  api::DeviceTaintSpec respecting_budgets = taint.spec;
  respecting_budgets.eviction.ignore_budgets_after.reset();
  respecting_budgets.eviction.wait_for_jobs = {};  // What counts is what happens to a job that does not finish.
  const Drain drain = plan_drain(fleet_, CardScope{respecting_budgets, selection, now_, now_}, {}, now_, removed_);
  removed_.merge(pods_to_evict(fleet_, drain));

  std::size_t over_budget = 0;
  for (const Holder& holder : drain.everyone()) {
    if (holder.hold == api::HoldReason::Unreadable) impact.dangers.push_back(holder.message);
    if (holder.pod.empty() || holder.hold == api::HoldReason::Arriving) continue;
    const api::ObjectRef ref{holder.ns, holder.pod};
    AffectedPod& pod = impact.pods[ref];
    pod = {holder.device, PodOutcome::Stays, holder.is_plain_eviction() ? "" : holder.message};
    if (holder.hold == api::HoldReason::Exempt) continue;
    pod.outcome = api::is_obstacle(holder.hold) ? PodOutcome::Held : PodOutcome::Evicted;
    if (holder.hold != api::HoldReason::Budget) {
      note_budgets(fleet_, ref, BudgetRole::Respected, impact);
    } else if (!ignore_budgets_after) {
      note_budgets(fleet_, ref, BudgetRole::Blocking, impact);
    } else {
      note_budgets(fleet_, ref, BudgetRole::Ignored, impact);
      pod = {holder.device, PodOutcome::Deleted,
             fmt::format("after {}, though {}", format_duration(*ignore_budgets_after), holder.message)};
      ++over_budget;
    }
    note_cost(pod, holder.cost, impact);
    note_time_to_finish(pod, find_in(fleet_.pods(), ref), taint.spec.eviction.wait_for_jobs);
  }
  if (over_budget > 0)
    impact.dangers.push_back(counted(over_budget, "pod") + " may be deleted in spite of a disruption budget");
}

void EvictionPreview::add_deletions(const api::Rule& rule, const std::vector<fleet::Device>& devices, Impact& impact) {
  if (rule.taint.effect == api::Effect::NoExecute) check_input_has_pods_and_claims(impact);
  const api::Taint taint = rule.taint_for(provenance_.server_minor);
  std::size_t over_budget = 0;
  std::size_t without_controller = 0;
  std::vector<const api::Pod*> deleted;
  for (const fleet::Device& device : devices) {
    for (const fleet::ClaimUse& use : fleet::users_of(fleet_, device.key)) {
      if (use.pod_name.empty() || !fleet::is_evicted_by_kubernetes(use, taint)) continue;
      const api::ObjectRef ref{use.claim->meta.ns, use.pod_name};
      AffectedPod& pod = impact.pods.try_emplace(ref, AffectedPod{device.key}).first->second;
      pod.outcome = PodOutcome::Deleted;
      if (!use.pod || deleted_.contains(ref)) continue;
      deleted_.insert(ref);
      deleted.push_back(use.pod);
      note_budgets(fleet_, ref, BudgetRole::Ignored, impact);
      pod.note = budgets_.spend({&use.pod, 1});
      if (!pod.note.empty()) ++over_budget;
      if (use.pod->meta.controller()) continue;
      ++without_controller;
      pod.note = "nothing would re-create it";
    }
  }
  removed_.insert(deleted.begin(), deleted.end());
  EvictionCosts costs(fleet_, removed_);
  for (const api::Pod* pod : deleted) note_cost(impact.pods.at(pod->meta.ref()), costs.of(*pod), impact);
  if (over_budget > 0)
    impact.dangers.push_back(counted(over_budget, "pod") + " would be deleted in spite of a disruption budget");
  if (without_controller > 0)
    impact.dangers.push_back(counted(without_controller, "pod") + " that nothing would re-create would be deleted");
}

}  // namespace dray::plan
