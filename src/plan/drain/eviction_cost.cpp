#include "plan/drain/eviction_cost.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "fleet/cards.h"
#include "fleet/device_plugins.h"
#include "plan/node/driver_work.h"

namespace dray::plan {
namespace {

using Action = api::FailureRule::Action;

/// A container that does not handle SIGTERM ends with the first; one that outlasts its grace period, with the second.
constexpr std::array<std::int64_t, 2> exit_codes_of_eviction{143, 137};

Action action_on(const api::Job& job, std::int64_t exit_code) {
  const auto matches = [&](const api::FailureRule& rule) {
    const auto& codes = rule.on_exit_codes;
    return rule.on_disruption || (codes && contains(codes->values, exit_code) != codes->are_excluded);
  };
  const api::FailureRule* first = find_by(job.failure_rules, true, matches);
  return first ? first->action : Action::Count;
}

/// Whether any likely exit code leads to this action.
bool may_take(const api::Job& job, Action action) {
  return std::ranges::any_of(exit_codes_of_eviction, [&](std::int64_t code) { return action_on(job, code) == action; });
}

std::string retries(std::int64_t count) {
  if (count == 0) return "no retries";
  return count == 1 ? "1 retry" : fmt::format("{} retries", count);
}

/// Sets what the eviction does to the Job. `uncounted` of its pods have been lost already, and `lost` go now, this one
/// included.
void add_job_outcome(EvictionCost& cost, const api::Job& job, const api::Pod& pod, std::int64_t uncounted,
                     std::int64_t lost) {
  const std::string name = "Job/" + job.meta.name;
  const auto conclude = [&](JobOutcome outcome, std::string consequence) {
    cost.outcome = outcome;
    cost.consequence = std::move(consequence);
  };
  if (may_take(job, Action::FailJob))
    return conclude(JobOutcome::FailsJob, fmt::format("evicting it fails {}, by its podFailurePolicy", name));
  if (may_take(job, Action::FailIndex))
    return conclude(JobOutcome::FailsIndex,
                    fmt::format("evicting it fails its index of {}, by its podFailurePolicy", name));
  if (!may_take(job, Action::Count))
    return conclude(JobOutcome::Ignored, fmt::format("{} does not count an eviction, by its podFailurePolicy", name));

  if (job.backoff_limit) {
    const std::int64_t left =
        std::max<std::int64_t>(*job.backoff_limit - job.failed - std::ssize(job.uncounted_failures) - uncounted, 0);
    cost.retries_left = left;
    if (lost > left) {
      return conclude(JobOutcome::FailsJob,
                      fmt::format("evicting it fails {}, which has {} left{}", name, retries(left),
                                  lost > 1 && left > 0 ? fmt::format(" and would lose {} pods", lost) : ""));
    }
  }
  if (job.backoff_limit_per_index) {
    const std::int64_t left = std::max<std::int64_t>(*job.backoff_limit_per_index - pod.index_failures, 0);
    cost.retries_left = std::min(cost.retries_left.value_or(left), left);
    if (left == 0)
      return conclude(JobOutcome::FailsIndex,
                      fmt::format("evicting it fails its index of {}, which has no retries left", name));
  }
  conclude(JobOutcome::UsesRetry,
           fmt::format("{} has {} left, and an eviction uses one", name, retries(cost.retries_left.value_or(0))));
}

std::size_t gpus_of(const fleet::Fleet& fleet, const api::Pod& pod) {
  std::size_t count = 0;
  for (const fleet::PluginRequest& request : fleet::plugin_requests_of(pod))
    count += pod.node.empty() ? 0 : request.gpus();
  for (const api::PodClaim& named : pod.claims) {
    const api::Claim* claim = find_in(fleet.claims(), api::ObjectRef{pod.meta.ns, named.name});
    if (!claim) continue;
    for (const api::Allocation& allocation : claim->allocations)
      count += fleet::is_accelerator(allocation.device.pool) && !allocation.admin_access ? 1 : 0;
  }
  return count;
}

bool is_live(const api::Pod& pod) { return pod.phase != api::Phase::Finished && !pod.meta.deleting; }

}  // namespace

std::string EvictionCost::text() const {
  if (!gang || other_pods == 0)
    return consequence.empty() && gang ? "it is the only pod of " + gang->text() : consequence;
  const std::string others = fmt::format("{} with {}", counted(other_pods, "other pod"), counted(other_gpus, "GPU"));
  const bool is_the_job = gang->kind == "Job" && !consequence.empty();
  if (is_the_job && outcome == JobOutcome::FailsJob) return fmt::format("{}, and ends its {}", consequence, others);
  if (is_the_job) return fmt::format("{}; the Job has {}", consequence, others);
  return fmt::format("{}{}it works as one with {} in {}", consequence, consequence.empty() ? "" : "; ", others,
                     gang->text());
}

EvictionCost EvictionCosts::of(const api::Pod& pod) {
  EvictionCost cost{.gang = fleet::gang_of(pod)};
  if (!cost.gang || !is_live(pod)) return {};
  const GangCount& count = count_of(*cost.gang);
  cost.other_pods = count.pods - 1;
  cost.other_gpus = count.gpus - gpus_of(fleet_, pod);

  const api::Owner* owner = fleet::job_of(pod);
  if (!owner) return cost;
  cost.job = owner->name;
  const api::Job* job = find_in(fleet_.jobs(), api::ObjectRef{pod.meta.ns, owner->name});
  if (!job || !api::same_uid(job->meta.uid, owner->uid)) {
    cost.outcome = JobOutcome::Unknown;
    cost.consequence =
        fmt::format("dray cannot tell whether evicting it fails Job/{}, since {}", owner->name,
                    fleet_.is_forbidden(api::Kind::Job) ? "it may not list jobs" : "it has not read that Job");
  } else if (!job->is_over) {
    const std::int64_t* uncounted = find_in(count.uncounted, cost.job);
    const auto* drained = find_in(count.drained, cost.job);
    const std::int64_t others = drained ? std::ssize(*drained) - (drained->contains(&pod) ? 1 : 0) : 0;
    add_job_outcome(cost, *job, pod, uncounted ? *uncounted : 0, others + 1);
  }
  return cost;
}

const EvictionCosts::GangCount& EvictionCosts::count_of(const fleet::Gang& gang) {
  const auto [entry, is_new] = counts_.try_emplace(gang);
  GangCount& count = entry->second;
  if (!is_new) return count;
  for (const api::Pod* pod : fleet_.pods_in(gang)) {
    const api::Owner* owner = fleet::job_of(*pod);
    if (is_live(*pod)) {
      ++count.pods;
      count.gpus += gpus_of(fleet_, *pod);
      if (owner && is_drained(*pod)) count.drained[owner->name].insert(pod);
    } else if (owner && pod->meta.deleting && pod->is_tracked_by_job) {
      const api::Job* job = find_in(fleet_.jobs(), api::ObjectRef{gang.ns, owner->name});
      if (job && !contains(job->uncounted_failures, pod->meta.uid)) ++count.uncounted[owner->name];
    }
  }
  return count;
}

bool EvictionCosts::is_drained(const api::Pod& pod) const {
  const api::Node* node = find_in(fleet_.nodes(), pod.node);
  return leaving_.contains(&pod) || fleet_.is_to_be_evicted(pod) ||
         (node && driver_work_on(*node) == DriverWork::Clearing && gpus_of(fleet_, pod) > 0);
}

}  // namespace dray::plan
