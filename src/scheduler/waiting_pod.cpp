#include "scheduler/waiting_pod.h"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/lookup.h"
#include "scheduler/node_filter.h"
#include "scheduler/search.h"

namespace dray::scheduler {
namespace {

bool are_same_tolerations(std::span<const api::Toleration> a, std::span<const api::Toleration> b) {
  const auto fields = [](const api::Toleration& each) { return std::tie(each.key, each.op, each.value, each.effect); };
  return std::ranges::equal(a, b, {}, fields, fields);
}

bool is_same_request(const api::DeviceRequest& a, const api::DeviceRequest& b) {
  const auto fields = [](const api::DeviceRequest& each) {
    return std::tie(each.name, each.device_class, each.selectors, each.count, each.admin_access, each.capacity);
  };
  return fields(a) == fields(b) && are_same_tolerations(a.tolerations, b.tolerations);
}

bool is_same_claim(const PendingClaim& a, const PendingClaim& b) {
  const auto fields = [](const api::Constraint& each) {
    return std::tie(each.attribute, each.distinct, each.requests);
  };
  return a.awaits_creation == b.awaits_creation && a.extended_resource == b.extended_resource &&
         std::ranges::equal(a.requests, b.requests, is_same_request) &&
         std::ranges::equal(a.constraints, b.constraints, {}, fields, fields);
}

/// The cluster as the scheduler would leave it after placing some pods.
class Simulation {
 public:
  Simulation(const fleet::Fleet& fleet, const api::Provenance& provenance, Time now)
      : snapshot_(fleet, provenance, now) {
    if (fleet.nodes().empty()) placeholder_nodes_ = snapshot_.placeholder_nodes();
  }

  /// Places up to `count` pods that are like this one.
  void place(const WaitingPod& waiting, std::size_t count) {
    if (!waiting.claims.obstacles.empty()) return;
    const std::vector<Alternatives> requests = match_requests(waiting.claims.pending, snapshot_);
    NodeFilter filter(snapshot_.fleet(), waiting.pod, waiting.claims.allocated, waiting.claims.pending);
    for (const auto& [pod, node] : placed_) filter.add_pod(*pod, node);
    const std::size_t goal = placed_.size() + count;
    for (const auto& [name, node] : placeholder_nodes_.empty() ? snapshot_.fleet().nodes() : placeholder_nodes_) {
      while (placed_.size() < goal && filter.failures_on(node).empty()) {
        const SearchResult found = search(NodeInfo::of(node, snapshot_, requests), {}, budget_);
        if (found.fit != Fit::Yes) break;
        for (const auto& [request, device] : found.assignments) {
          if (!request->spec->admin_access) snapshot_.occupy(*device, find_in(request->shares, device));
        }
        filter.add_pod(*waiting.pod, name);
        placed_.emplace_back(waiting.pod, name);
      }
    }
  }

  [[nodiscard]] std::size_t placed() const { return placed_.size(); }

 private:
  Snapshot snapshot_;
  api::Named<api::Node> placeholder_nodes_;
  SearchBudget budget_;
  std::vector<std::pair<const api::Pod*, std::string>> placed_;
};

/// The pods, with a claim that several of them share left only to the first, since it is allocated once.
std::vector<WaitingPod> with_each_claim_once(std::span<const WaitingPod> pods) {
  std::vector<WaitingPod> copies(pods.begin(), pods.end());
  std::set<const api::Claim*> seen;
  for (WaitingPod& each : copies) {
    std::erase_if(each.claims.pending, [&](const PendingClaim& claim) { return seen.contains(claim.object); });
    for (const PendingClaim& claim : each.claims.pending) {
      if (claim.object) seen.insert(claim.object);
    }
  }
  return copies;
}

}  // namespace

WaitingPod WaitingPod::of(const fleet::Fleet& fleet, const api::Pod& pod) {
  WaitingPod waiting{&pod};
  waiting.claims.add(fleet, pod);
  return waiting;
}

bool WaitingPod::is_like(const WaitingPod& other) const {
  const auto fields = [](const WaitingPod& each) {
    return std::tie(each.pod->meta.ns, each.pod->placement->gates, each.claims.allocated, each.claims.obstacles);
  };
  return fields(*this) == fields(other) && need_same_of_nodes(*pod, *other.pod) &&
         std::ranges::equal(claims.pending, other.claims.pending, is_same_claim);
}

bool need_same_of_nodes(const api::Pod& a, const api::Pod& b) {
  const auto fields = [](const api::Pod& each) {
    return std::tie(each.requests, each.placement->node_labels, each.placement->affinity);
  };
  return fields(a) == fields(b) && are_same_tolerations(a.tolerations, b.tolerations);
}

std::size_t count_placed_together(std::span<const WaitingPod> pods, const fleet::Fleet& fleet,
                                  const api::Provenance& provenance, Time now) {
  std::vector<WaitingPod> left = with_each_claim_once(pods);
  // Pods without devices come last, so that they do not fill the nodes that the others need.
  std::ranges::stable_partition(
      left, [](const WaitingPod& each) { return !each.claims.pending.empty() || !each.pod->plugin_uses.empty(); });
  Simulation simulation(fleet, provenance, now);
  while (!left.empty()) {
    const WaitingPod first = left.front();
    simulation.place(first, std::erase_if(left, [&](const WaitingPod& each) { return each.is_like(first); }));
  }
  return simulation.placed();
}

}  // namespace dray::scheduler
