#include "explain/outage.h"

#include <algorithm>
#include <vector>

#include "base/lookup.h"
#include "base/text.h"

namespace dray::explain {
namespace {

Outage outage_by_taint(const fleet::AppliedTaint& applied) {
  Outage outage{.since = applied.taint.time_added,
                .reason = fmt::format("{} from {}", applied.taint.text(), applied.source.text())};
  const api::DeviceTaint* request = applied.request;
  if (!request) return outage;
  const Result<Time> requested = parse_time(request->meta.annotation(api::keys::requested_at));
  outage.since = std::max(requested ? *requested : request->meta.created, request->spec.start_at);
  if (!request->spec.reason.empty()) outage.reason = request->spec.reason;
  return outage;
}

/// Kubernetes mirrors a node's cordon and its readiness in taints, which say when they were added.
std::optional<Time> time_of_node_taint(const api::Node& node, std::string_view key) {
  std::optional<Time> earliest;
  for (const api::Taint& taint : node.taints) {
    if (taint.key == key) keep_earliest(earliest, taint.time_added);
  }
  return earliest;
}

void add_node_outages(std::vector<Outage>& causes, const api::Node& node) {
  if (node.unschedulable) {
    const std::string_view given = api::cordon_owner(node).empty() ? "" : node.meta.annotation(api::keys::reason);
    causes.push_back({.since = time_of_node_taint(node, api::cordon_taint().key),
                      .reason = fmt::format("its node is cordoned{}{}", given.empty() ? "" : ": ", given)});
  }
  if (!node.ready) {
    std::optional<Time> since = time_of_node_taint(node, "node.kubernetes.io/not-ready");
    keep_earliest(since, time_of_node_taint(node, "node.kubernetes.io/unreachable"));
    causes.push_back({.since = since, .reason = "its node is not ready"});
  }
}

}  // namespace

std::optional<Outage> outage_of(const fleet::Fleet& fleet, const fleet::DeviceView& view) {
  std::vector<Outage> causes;
  for (const fleet::AppliedTaint& applied : view.taints) {
    if (applied.taint.effect != api::Effect::None) causes.push_back(outage_by_taint(applied));
  }
  if (const api::Node* node = find_in(fleet.nodes(), view.device.node)) add_node_outages(causes, *node);
  if (view.state == fleet::State::Unavailable) causes.push_back({.reason = view.state_reason});
  if (causes.empty()) return std::nullopt;

  Outage outage;
  std::vector<std::string_view> reasons;
  for (const Outage& cause : causes) {
    keep_earliest(outage.since, cause.since);
    // The state's reason may be one of the node's once more.
    const auto says_it = [&](std::string_view reason) { return reason.starts_with(cause.reason); };
    if (std::ranges::none_of(reasons, says_it)) reasons.emplace_back(cause.reason);
  }
  outage.reason = join(reasons, "; ");
  return outage;
}

}  // namespace dray::explain
