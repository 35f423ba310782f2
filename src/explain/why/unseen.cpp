#include "explain/why/unseen.h"

#include <algorithm>

#include "base/lookup.h"
#include "explain/why/plugin_requests.h"

namespace dray::explain {
namespace {

using api::Kind;
using scheduler::Cause;

void allow_for_unseen_nodes(const fleet::Fleet& fleet, const api::Pod* pod, Explanation& out) {
  if (!fleet.nodes().empty()) return;
  if (pod && (pod->placement->affinity || !pod->placement->node_labels.empty())) {
    out.withdraw("dray cannot tell: the pod has a nodeSelector or node affinity, and dray has seen no Node objects");
    out.nearest_miss.reset();
    out.unusable_nodes.clear();
  } else if (pod && asks_for_gpus(*pod) && fleet.classes().empty()) {
    out.withdraw("dray cannot tell: only Node objects show what device plugins offer, and dray has seen none");
    out.obstacles.clear();
  } else {
    out.notes.emplace_back("dray has seen no Node objects, so it takes every node that has devices to be usable");
  }
}

/// Objects that dray could not list can only take devices away, so DoesNotFit stands. The exception is a selector
/// error, since the scheduler does not evaluate selectors on a device that is allocated.
void allow_for_refused_kinds(const api::Provenance& provenance, const api::Pod* pod, Explanation& out) {
  const bool could_change =
      out.answer == Answer::Fits || find_by(out.obstacles, Cause::SelectorFails, &Obstacle::cause);
  for (const Kind kind : {Kind::Rule, Kind::Pod, Kind::Node, Kind::Claim}) {
    if (!provenance.refused.contains(kind) || (kind == Kind::Pod && !(pod && asks_for_gpus(*pod)))) continue;
    if (could_change) {
      out.withdraw(fmt::format("dray cannot tell: listing {} across the cluster is forbidden", api::info(kind).plural));
    } else if (out.answer == Answer::DoesNotFit && out.obstacles.empty()) {
      out.summary = "no node can take it";  // The devices of the nearest miss may only seem to be free.
    }
  }
  if (!provenance.refused.contains(Kind::Claim)) return;
  out.nearest_miss.reset();
  for (Funnel& funnel : out.funnels) {
    std::erase_if(funnel.stages, [](const Stage& stage) {
      return stage.type == Stage::Type::Free || stage.type == Stage::Type::OnOneNode;
    });
  }
}

void allow_for_unreadable_objects(const fleet::Fleet& fleet, Explanation& out) {
  const auto is_in_doubt = [&](const std::string& node) { return !fleet.unreadable_on(node).empty(); };
  if (out.answer != Answer::Fits || !std::ranges::all_of(out.nodes, is_in_doubt)) return;
  const api::Unreadable& object = *fleet.unreadable_on(out.nodes.front()).front();
  out.withdraw(fmt::format("dray cannot tell: {} cannot be read, and may hold or taint the devices that seem free",
                           api::ObjectId{object.kind, object.meta.ref()}.text()));
}

}  // namespace

void allow_for_unseen_objects(const Evidence& evidence, const api::Pod* pod, Explanation& out) {
  allow_for_unseen_nodes(evidence.fleet, pod, out);
  allow_for_refused_kinds(evidence.provenance, pod, out);
  allow_for_unreadable_objects(evidence.fleet, out);
  if (!evidence.provenance.server_minor)
    out.notes.push_back(fmt::format("the input does not give the server's version; assuming {}",
                                    api::KubernetesVersion(std::nullopt).text()));
}

}  // namespace dray::explain
