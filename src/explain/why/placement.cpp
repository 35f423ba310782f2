#include "explain/why/placement.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "explain/why/constraint.h"
#include "explain/why/doubts.h"
#include "explain/why/plugin_requests.h"
#include "explain/why/shortage.h"
#include "scheduler/prediction.h"

namespace dray::explain {
namespace {

using scheduler::Cause;
using scheduler::Fit;
using scheduler::NodeInfo;

/// With this many nodes that fit, the scheduler may stop looking before it has met the one on which it would abort.
constexpr std::size_t enough_feasible_nodes = 100;

/// The predictions for all nodes, added up.
struct PredictionTotals {
  std::size_t nodes_that_may_fit = 0;
  bool may_abort = false;
  bool surely_aborts = false;
  /// That of the first node whose outcome is not known.
  std::string uncertainty;
  /// The scheduler's errors and bugs; the first of each cause.
  std::vector<Obstacle> obstacles;

  void note_problems(const scheduler::Prediction& prediction) {
    may_abort |= prediction.may_be(Fit::Aborts);
    surely_aborts |= prediction.is_surely(Fit::Aborts);
    if (uncertainty.empty()) uncertainty = prediction.uncertainty;
    if (prediction.obstacle && !find_by(obstacles, prediction.obstacle->cause, &Obstacle::cause))
      obstacles.push_back(*prediction.obstacle);
  }
};

class Placement {
 public:
  Placement(const Evidence& evidence, const scheduler::RequiredClaims& claims, const api::Pod* pod, Explanation& out)
      : snapshot_(evidence.snapshot),
        claims_(claims),
        requests_(match_requests(claims.pending, snapshot_)),
        survey_(evidence.survey_for(pod, claims)),
        filter_(survey_.filter()),
        is_in_doubt_(pod != nullptr && may_lack_devices_anyway(*pod)),
        out_(out) {
    if (pod) plugin_requests_ = requests_to_plugins(snapshot_.fleet(), *pod);
  }

  void run() {
    filter_nodes();
    for (const scheduler::Alternatives& alternatives : requests_) {
      for (const scheduler::RequestInfo& request : alternatives)
        out_.funnels.push_back(funnel_of(request, snapshot_, usable_nodes_));
    }
    for (const fleet::PluginRequest& request : plugin_requests_)
      out_.funnels.push_back(funnel_of(request, snapshot_.fleet(), filter_));
    const PredictionTotals totals = predict_on_all_nodes();
    set_answer(totals);
    if (out_.answer == Answer::Fits) return;
    out_.nodes.clear();
    out_.devices.clear();
    find_obstacles(totals.obstacles);
  }

 private:
  void filter_nodes() {
    out_.unusable_nodes = survey_.unusable_nodes();
    for (const api::Node* node : survey_.nodes_for(requests_)) {
      const NodeInfo& info = candidate_nodes_.emplace_back(NodeInfo::of(*node, snapshot_, requests_));
      const std::vector<scheduler::FilterFailure> failures = filter_.failures_on(*node);
      if (failures.empty()) {
        usable_nodes_.push_back(info);
      } else if (std::ranges::all_of(failures, [](const auto& failure) { return failure.cause == Cause::Pinned; })) {
        nodes_excluded_by_claims_.push_back(info);
      }
    }
  }

  /// Also lists the nodes on which the claims surely fit.
  PredictionTotals predict_on_all_nodes() {
    scheduler::SearchBudget budget;
    PredictionTotals totals;
    for (const NodeInfo& node : nodes_excluded_by_claims_) {
      const scheduler::Prediction prediction = predict(node, budget);
      if (prediction.may_be(Fit::Aborts)) totals.note_problems(prediction);
    }
    for (const NodeInfo& node : usable_nodes_) {
      const scheduler::Prediction prediction = predict(node, budget);
      totals.note_problems(prediction);
      if (prediction.may_be(Fit::Yes)) ++totals.nodes_that_may_fit;
      if (!prediction.is_surely(Fit::Yes)) continue;
      if (out_.nodes.empty()) {
        for (const auto& [request, device] : prediction.assignments) out_.devices.push_back(device->key);
      }
      out_.nodes.push_back(node.name());
    }
    return totals;
  }

  void set_answer(const PredictionTotals& totals) {
    if (totals.nodes_that_may_fit == 0) {
      out_.answer = Answer::DoesNotFit;
      out_.summary = "no node can take it";
    } else if (totals.surely_aborts && totals.nodes_that_may_fit < enough_feasible_nodes) {
      out_.answer = Answer::DoesNotFit;
      out_.summary = "there are suitable devices, but the scheduler meets an error and gives up on it";
    } else if (!out_.nodes.empty() && !totals.may_abort) {
      out_.answer = Answer::Fits;
      out_.summary = fmt::format("devices are not the obstacle: it fits on {}", counted(out_.nodes.size(), "node"));
    } else if (totals.uncertainty.empty()) {
      out_.summary = "dray cannot tell: the scheduler may meet an error on one node before it has found enough others";
    } else {
      out_.summary = "dray cannot tell: " + totals.uncertainty;
    }
  }

  /// Keeps one obstacle for each cause.
  void add_obstacles(const std::vector<Obstacle>& found) {
    for (const Obstacle& obstacle : found) {
      if (!find_by(out_.obstacles, obstacle.cause, &Obstacle::cause)) out_.obstacles.push_back(obstacle);
    }
  }

  [[nodiscard]] bool has_no_reason_yet() const { return !out_.nearest_miss && out_.obstacles.empty(); }

  void find_obstacles(const std::vector<Obstacle>& scheduler_problems) {
    scheduler::SearchBudget budget;
    out_.obstacles = plugin_shortages(plugin_requests_, snapshot_.fleet(), claims_.pending);
    for (const scheduler::Alternatives& alternatives : requests_) {
      // A resource that DRA serves may be had from a device plugin instead.
      const auto* from_plugin =
          find_by(plugin_requests_, alternatives.front().claim->extended_resource, &fleet::PluginRequest::resource);
      if (from_plugin && plugin_shortages({from_plugin, 1}, snapshot_.fleet(), {}).empty()) continue;
      std::ranges::move(shortages({&alternatives, 1}, snapshot_, candidate_nodes_, budget),
                        std::back_inserter(out_.obstacles));
    }
    const bool fleet_lacks_devices = !out_.obstacles.empty();
    add_obstacles(scheduler_problems);
    if (fleet_lacks_devices) return;

    out_.nearest_miss = nearest_miss(candidate_nodes_, filter_, budget);
    add_obstacles(blocking_constraints(usable_nodes_, {}, budget));
    if (out_.answer == Answer::Unknown) return;
    if (has_no_reason_yet())
      add_obstacles(blocking_constraints(candidate_nodes_, {.taints = true, .allocations = true}, budget));
    if (has_no_reason_yet()) {
      out_.obstacles.push_back(why_no_node_would_do());
    }
    note_allocated_claims();
    blame_node_if_devices_suit(budget);
  }

  [[nodiscard]] Obstacle why_no_node_would_do() const {
    if (survey_.nodes().empty()) return {Cause::Node, "there are no nodes", "add a node"};
    const auto has_too_few = [&](const api::Node* node) {
      return !std::ranges::all_of(filter_.failures_on(*node), &scheduler::FilterFailure::could_have_enough);
    };
    if (!std::ranges::any_of(survey_.nodes(), has_too_few)) return no_common_node(requests_, candidate_nodes_);
    return {Cause::NoCommonNode, "no one node has all the devices and extended resources that it needs",
            "request less, or split the work over several pods"};
  }

  void note_allocated_claims() {
    for (const api::Claim* claim : claims_.allocated) {
      if (claim->node.empty() && !claim->nodes) continue;
      out_.obstacles.push_back({Cause::Pinned,
                                fmt::format("claim {} is already allocated, which ties the pod to {}", claim->meta.name,
                                            claim->nodes ? "the nodes that reach its devices" : claim->node),
                                "make room there, or give the pod a claim of its own through a ResourceClaimTemplate"});
    }
  }

  /// Whether the pod would fit on this node if its devices were free, healthy and untainted.
  [[nodiscard]] bool lacks_only_devices(const NodeInfo& node, scheduler::SearchBudget& budget) const {
    const auto is_about_devices = [](const scheduler::FilterFailure& failure) {
      return failure.cause == Cause::Count && failure.could_have_enough;
    };
    return std::ranges::all_of(filter_.failures_on(*node.object), is_about_devices) &&
           search(node, {.taints = true, .allocations = true}, budget).fit != Fit::No;
  }

  void blame_node_if_devices_suit(scheduler::SearchBudget& budget) {
    const auto is_about_node = [](const Obstacle& obstacle) { return obstacle.cause == Cause::Node; };
    const std::optional<NearestMiss>& miss = out_.nearest_miss;
    if (!out_.obstacles.empty() || !miss || !std::ranges::all_of(miss->obstacles, is_about_node)) return;
    if (requests_.empty() && plugin_requests_.empty()) {
      out_.summary = is_in_doubt_ ? "it cannot use any node" : "devices are not the obstacle: it cannot use any node";
    } else if (std::ranges::any_of(candidate_nodes_,
                                   [&](const NodeInfo& node) { return lacks_only_devices(node, budget); })) {
      out_.summary = fmt::format(
          "the nodes that it can use have too few free devices, and it cannot run on node {}, which has enough",
          miss->node);
    } else if (is_in_doubt_) {
      out_.summary = fmt::format("it cannot run on node {}, which has suitable devices for this one pod", miss->node);
    } else {
      out_.summary =
          fmt::format("devices are not the obstacle: node {} has suitable ones, but it cannot run there", miss->node);
    }
  }

  const scheduler::Snapshot& snapshot_;
  const scheduler::RequiredClaims& claims_;
  std::vector<scheduler::Alternatives> requests_;
  std::vector<fleet::PluginRequest> plugin_requests_;
  const NodeSurvey& survey_;
  const scheduler::NodeFilter& filter_;
  /// Devices may be an obstacle even where there are enough for the pod.
  bool is_in_doubt_;
  Explanation& out_;
  /// The nodes on which the requests are worth trying. The other two lists are parts of this one.
  std::vector<NodeInfo> candidate_nodes_;
  std::vector<NodeInfo> usable_nodes_;
  /// Only an allocated claim keeps the pod off these nodes. The scheduler runs its allocator on them before it looks at
  /// that claim, and so may abort there.
  std::vector<NodeInfo> nodes_excluded_by_claims_;
};

}  // namespace

void explain_placement(const Evidence& evidence, const scheduler::RequiredClaims& claims, const api::Pod* pod,
                       Explanation& out) {
  Placement(evidence, claims, pod, out).run();
}

}  // namespace dray::explain
