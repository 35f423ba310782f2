#include "cli/top/usage_reader.h"

#include "base/text.h"
#include "cli/output/console.h"
#include "cli/top/agents.h"
#include "cli/top/prometheus.h"

namespace dray::cli {
namespace {

/// What tells which nodes have GPUs, and where their agents are.
constexpr std::array gpu_node_kinds{api::Kind::Node, api::Kind::Slice, api::Kind::HealthReport};
/// Also which pods hold those GPUs. That is most of a cluster, so it is read only where it is needed.
constexpr auto gpu_holder_kinds = with_kinds(gpu_node_kinds, api::Kind::PluginReport, api::Kind::Claim, api::Kind::Pod);
/// A watch reads the cluster less often than it asks for readings.
constexpr Duration relisting_period = std::chrono::minutes(1);

}  // namespace

Result<FleetUsage> UsageReader::read() {
  if (os::Steady::now() >= next_listing_) {
    if (const Result<> listed = read_cluster(); !listed) nodes_ = std::unexpected(listed.error());
    next_listing_ = os::Steady::now() + relisting_period;
  }
  if (!nodes_ && (!source_.prometheus || filter_.needs_cluster())) {
    next_listing_ = {};
    return std::unexpected(nodes_.error());
  }
  FleetUsage usage = DRAY_TRY(source_.prometheus ? read_prometheus(*source_.prometheus) : read_agents());
  if (nodes_) note_incomplete_nodes(usage, *nodes_);
  DRAY_TRY(filter_.apply(usage));
  return usage;
}

Result<> UsageReader::read_cluster() {
  if (!cluster_) cluster_ = std::make_unique<Cluster>(DRAY_TRY(Cluster::connect(global_)));
  const bool needs_holders = source_.prometheus || filter_.needs_cluster() || filter_.selects_pods();
  snapshot_ = DRAY_TRY(
      cluster_->read_permitted({needs_holders ? std::span<const api::Kind>(gpu_holder_kinds) : gpu_node_kinds}));
  warn_if_partial(snapshot_.provenance);
  nodes_ = filter_.resolve(snapshot_);
  return {};
}

Result<FleetUsage> UsageReader::read_agents() const {
  DRAY_TRY(snapshot_.require(api::Kind::HealthReport));
  return ask_agents(cluster_->client(), snapshot_.fleet, *nodes_, source_.agent_timeout);
}

Result<FleetUsage> UsageReader::read_prometheus(const kube::Url& url) const {
  FleetUsage usage;
  usage.cards = DRAY_TRY(ask_prometheus(url, global_.client.timeout));
  if (usage.cards.empty())
    return fail(Fault::NotFound, "{} has no current series from dray-agent, dcgm-exporter or AMD's exporter",
                url.text());
  if (!nodes_) {
    warn(
        fmt::format("the nodes, cards and pods that Prometheus knows nothing of are not named, since the cluster "
                    "cannot be read: {}",
                    split(nodes_.error().message, ';').front()));
    return usage;
  }
  for (const auto& [name, node] : *nodes_)
    usage.silent_nodes.emplace(name, "Prometheus has no current series with that node's name");
  for (const explain::CardUsage& card : usage.cards) usage.silent_nodes.erase(card.node);
  return usage;
}

}  // namespace dray::cli
