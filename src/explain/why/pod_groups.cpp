#include "explain/why/pod_groups.h"

#include <algorithm>
#include <ranges>

#include "base/lookup.h"
#include "base/text.h"
#include "explain/why/claim_creation.h"
#include "explain/why/gang.h"
#include "explain/why/why.h"
#include "vendors/vendors.h"

namespace dray::explain {
namespace {

/// Whether what is true of one waiting pod is true of the other, so that one search serves both.
bool have_same_answer(const scheduler::WaitingPod& a, const scheduler::WaitingPod& b, const Explanation& of_a) {
  // A pod that fits may yet wait for its gang, its scheduler or its volumes, which the replicas of one owner share.
  const bool are_replicas = a.pod->meta.controller() && a.pod->meta.ns == b.pod->meta.ns &&
                            a.pod->meta.owners == b.pod->meta.owners &&
                            fleet::gang_of(*a.pod) == fleet::gang_of(*b.pod);
  const bool awaits_claim = find_by(a.claims.pending, true, &scheduler::PendingClaim::awaits_creation) != nullptr;
  const bool finds_no_node = of_a.answer == Answer::DoesNotFit && !awaits_claim && a.pod->placement->gates.empty();
  return (are_replicas || finds_no_node) && a.is_like(b);
}

/// Equal for pods that are alike.
std::string selectors_of(const scheduler::WaitingPod& waiting) {
  std::string text;
  for (const scheduler::PendingClaim& claim : waiting.claims.pending) {
    for (const api::DeviceRequest& request : claim.requests)
      text += join(request.selectors, "\n", &api::CelSelector::expression);
  }
  return text;
}

bool say_the_same(const Explanation& a, const Explanation& b) {
  return a.summary == b.summary && a.notes == b.notes && a.all_obstacles() == b.all_obstacles();
}

std::vector<SimilarPods> explain_each(const Evidence& evidence, std::span<const api::Pod* const> pods) {
  std::vector<SimilarPods> cases;
  // Each of thousands of pods may be a case of its own, so neither the cases nor the examples are searched whole.
  api::Named<std::vector<std::size_t>> cases_by_obstacles;
  // The waiting pods that have been explained, each with the index of its case.
  api::Named<std::vector<std::pair<scheduler::WaitingPod, std::size_t>>> examples_by_selectors;
  const auto case_for = [&](const api::Pod& pod) {
    Explanation found = explain_pod(evidence, pod);
    std::vector<std::size_t>& similar = cases_by_obstacles[join(found.all_obstacles(), "\n", &Obstacle::message)];
    const auto is_same = [&](std::size_t index) { return say_the_same(cases[index].explanation, found); };
    if (const std::size_t* same = find_by(similar, true, is_same)) return *same;
    cases.push_back({.explanation = std::move(found)});
    return similar.emplace_back(cases.size() - 1);
  };
  for (const api::Pod* pod : pods) {
    scheduler::WaitingPod waiting = scheduler::WaitingPod::of(evidence.fleet, *pod);
    auto& examples = examples_by_selectors[selectors_of(waiting)];
    const auto* example = find_by(examples, true, [&](const auto& each) {
      return is_waiting(*pod) && have_same_answer(each.first, waiting, cases[each.second].explanation);
    });
    const std::size_t index = example ? example->second : case_for(*pod);
    cases[index].pods.push_back(pod->meta.ref());
    if (!example && is_waiting(*pod)) examples.emplace_back(std::move(waiting), index);
  }
  for (SimilarPods& each : cases) extend_retry_to(each.pods, each.explanation);
  return cases;
}

std::string_view main_cause_of(const Explanation& explanation) {
  const std::vector<Obstacle> obstacles = explanation.all_obstacles();
  return obstacles.empty() ? name_of(explanation.answer) : name_of(obstacles.front().cause);
}

}  // namespace

std::size_t CauseGroup::pod_count() const {
  std::size_t count = 0;
  for (const SimilarPods& each : cases) count += each.pods.size();
  return count;
}

bool is_pending(const api::Pod& pod) {
  return is_waiting(pod) || (pod.phase == api::Phase::Pending && !pod.meta.deleting);
}

bool may_want_gpus(const api::Pod& pod) {
  return !pod.claims.empty() || std::ranges::any_of(pod.requests | std::views::keys, [](const std::string& resource) {
    return api::is_extended_resource(resource) && !vendors::is_other_resource(resource);
  });
}

std::vector<CauseGroup> group_by_cause(const Evidence& evidence, std::span<const api::Pod* const> pods) {
  std::vector<SimilarPods> cases = explain_each(evidence, pods);
  std::ranges::stable_sort(cases, std::greater{}, [](const SimilarPods& each) { return each.pods.size(); });
  std::vector<CauseGroup> groups;
  for (SimilarPods& each : cases) {
    const std::string_view cause = main_cause_of(each.explanation);
    CauseGroup* group = find_by(groups, cause, &CauseGroup::cause);
    if (!group) group = &groups.emplace_back(CauseGroup{cause});
    group->cases.push_back(std::move(each));
  }
  std::ranges::stable_sort(groups, std::greater{}, &CauseGroup::pod_count);
  return groups;
}

}  // namespace dray::explain
