#include "plan/drain/evictions.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "plan/drain/budgets.h"
#include "plan/drain/fence.h"

namespace dray::plan {
namespace {

using api::HoldReason;

/// Candidates that are tied together by shared claims, which are released only when all of them have left.
/// A candidate that shares no claim is a group by itself.
using SharedClaimGroup = std::vector<DrainCandidate*>;

std::vector<SharedClaimGroup> shared_claim_groups(std::vector<DrainCandidate>& candidates) {
  std::map<api::ObjectRef, SharedClaimGroup> by_claim;
  for (DrainCandidate& candidate : candidates) {
    for (const auto& [claim, node] : candidate.shared_claims) by_claim[claim].push_back(&candidate);
  }
  std::vector<SharedClaimGroup> groups;
  std::set<const DrainCandidate*> placed;
  for (DrainCandidate& first : candidates) {
    if (placed.contains(&first)) continue;
    placed.insert(&first);
    SharedClaimGroup& group = groups.emplace_back(SharedClaimGroup{&first});
    for (std::size_t next = 0; next < group.size(); ++next) {
      for (const auto& [claim, node] : group[next]->shared_claims) {
        SharedClaimGroup& sharing = by_claim[claim];
        std::ranges::copy_if(sharing, std::back_inserter(group),
                             [&](const DrainCandidate* other) { return !placed.contains(other); });
        placed.insert(sharing.begin(), sharing.end());
        sharing.clear();
      }
    }
  }
  return groups;
}

/// The nodes on which replacements of the group's pods could join its claims. An empty name stands for any node.
std::set<std::string> nodes_to_fence(const SharedClaimGroup& group) {
  std::set<std::string> nodes;
  for (const DrainCandidate* candidate : group) {
    if (candidate->pod && !candidate->pod->meta.controller()) continue;
    for (const auto& [claim, node] : candidate->shared_claims) nodes.insert(node);
  }
  return nodes;
}

std::string why_replacements_would_rejoin(const DrainContext& context, const SharedClaimGroup& group) {
  for (const DrainCandidate* candidate : group) {
    if (!candidate->is(HoldReason::Evicting) && !candidate->is_leaving()) {
      return fmt::format("it shares a claim with {}, and they can only leave together", candidate->holder.text());
    }
  }
  for (const DrainCandidate* candidate : group) {
    if (!candidate->is(HoldReason::Evicting) || !candidate->pod->meta.controller()) continue;
    for (const auto& [claim, node] : candidate->shared_claims) {
      const bool has_node = context.fleet.nodes().contains(node);
      if (has_node && respects_fence(*candidate->pod)) continue;
      return fmt::format("a replacement would join claim {} again, since {}; scale {} to zero and back", claim.name,
                         has_node ? "the pod tolerates every node taint" : "its device is tied to no node",
                         fleet::workload_of(*candidate->pod));
    }
  }
  return "";
}

/// When the drain stops keeping to the group's budgets; nothing if it never does. The time counts for each pod from
/// when the drain reached it, so a group waits for its latest member.
std::optional<Time> end_of_budgets(const DrainContext& context, const SharedClaimGroup& to_evict) {
  const auto after = context.cards ? context.cards->spec.eviction.ignore_budgets_after : std::nullopt;
  if (!after) return std::nullopt;
  if (*after == Duration{}) return context.now;
  const Time latest = std::ranges::max(to_evict, {}, &DrainCandidate::reached_at)->reached_at;
  return std::max(latest, context.cards->spec.eviction.ignore_budgets_from.value_or(latest)) + *after;
}

/// Holds the pods back for a budget that refuses them, unless the time to ignore it has come.
void keep_to_budget(const DrainContext& context, Drain& drain, SharedClaimGroup& to_evict, const std::string& refusal) {
  const std::optional<Time> end = end_of_budgets(context, to_evict);
  if (end && *end <= context.now) return;
  keep_earliest(drain.revisit, end);
  for (DrainCandidate* candidate : to_evict) {
    candidate->hold(HoldReason::Budget,
                    end ? fmt::format("{}; it is deleted anyway at {}", refusal, format_time(*end)) : refusal);
    if (end) candidate->holder.deadline = whole_seconds(*end);
    candidate->holder.budget = join(context.fleet.budgets_of(*candidate->pod), ", ",
                                    [](const api::Budget* budget) { return budget->meta.ref().text(); });
  }
  to_evict.clear();
}

/// Asks for the fences that the group needs, and returns whether all are in place. A fence is set for evictions and
/// stays while pods terminate, but is lifted while the group waits for a budget or a person.
bool request_fences(const DrainContext& context, Drain& drain, const SharedClaimGroup& group, bool evicting) {
  const bool leaving = std::ranges::any_of(group, &DrainCandidate::is_leaving);
  bool all_in_place = true;
  for (const std::string& name : nodes_to_fence(group)) {
    const api::Node* node = find_in(context.fleet.nodes(), name);
    if (!node) continue;
    if (evicting || (leaving && is_fenced(*node))) drain.fences.insert(name);
    if (is_fenced(*node)) continue;
    all_in_place = false;
    const std::string* failure = find_in(context.cards->fence_errors, name);
    for (DrainCandidate* candidate : group) {
      if (failure && candidate->is(HoldReason::Evicting)) candidate->hold(HoldReason::Refused, *failure);
    }
  }
  return all_in_place;
}

void mention_fence(const Drain& drain, DrainCandidate& candidate) {
  for (const auto& [claim, node] : candidate.shared_claims) {
    if (!drain.fences.contains(node) || (!candidate.is(HoldReason::Evicting) && !candidate.is_leaving())) continue;
    candidate.holder.message +=
        fmt::format("; node {} is closed to new pods until claim {} is released", node, claim.name);
  }
}

void evict(const DrainContext& context, Drain& drain, DrainCandidate& candidate, bool ignores_budget) {
  const api::Meta& pod = candidate.pod->meta;
  if (const Refusal* refusal = find_in(context.refusals, pod.uid)) {
    candidate.hold(HoldReason::Refused, refusal->message);
    if (refusal->retry_at > context.now) return keep_earliest(drain.revisit, refusal->retry_at);
  }
  drain.evictions.push_back({.pod = pod.ref(),
                             .uid = pod.uid,
                             .device = candidate.holder.device,
                             .ignores_budget = ignores_budget,
                             .grace_period = context.node ? context.node->rules.grace_period : std::nullopt});
}

void plan_group(const DrainContext& context, Drain& drain, BudgetTracker& budgets, const SharedClaimGroup& group) {
  SharedClaimGroup to_evict = group;
  std::erase_if(to_evict, [](const DrainCandidate* candidate) { return !candidate->is(HoldReason::Evicting); });
  if (const std::string problem = why_replacements_would_rejoin(context, group); !problem.empty()) {
    for (DrainCandidate* candidate : to_evict) candidate->hold(HoldReason::SharedClaim, problem);
    to_evict.clear();
  }

  std::vector<const api::Pod*> pods;
  std::ranges::transform(to_evict, std::back_inserter(pods), &DrainCandidate::pod);
  const std::string budget_refusal = budgets.spend(pods);
  if (!budget_refusal.empty()) keep_to_budget(context, drain, to_evict, budget_refusal);
  const bool fenced = request_fences(context, drain, group, !to_evict.empty());
  for (DrainCandidate* candidate : to_evict) {
    if (!budget_refusal.empty() && candidate->is(HoldReason::Evicting))
      candidate->hold(HoldReason::Evicting, "deleting it in spite of its budget");
    if (fenced) evict(context, drain, *candidate, !budget_refusal.empty());
  }
  for (DrainCandidate* candidate : group) mention_fence(drain, *candidate);
}

}  // namespace

void plan_evictions(const DrainContext& context, Drain& drain, std::vector<DrainCandidate>& candidates) {
  BudgetTracker budgets(context.fleet);
  for (const SharedClaimGroup& group : shared_claim_groups(candidates)) plan_group(context, drain, budgets, group);
}

}  // namespace dray::plan
