#pragma once

#include <memory>

#include "cli/cluster/cluster.h"
#include "cli/top/usage_filter.h"
#include "kube/url.h"

namespace dray::cli {

struct UsageSource {
  /// Nothing for the agents.
  std::optional<kube::Url> prometheus;
  Duration agent_timeout = std::chrono::seconds(3);
};

/// Takes readings from the agents or from Prometheus, as often as it is asked to.
class UsageReader {
 public:
  UsageReader(UsageSource source, const GlobalFlags& global, UsageFilter& filter)
      : source_(std::move(source)), global_(global), filter_(filter) {}

  /// The cards that the filter wants.
  [[nodiscard]] Result<FleetUsage> read();

 private:
  [[nodiscard]] Result<> read_cluster();
  [[nodiscard]] Result<FleetUsage> read_agents() const;
  [[nodiscard]] Result<FleetUsage> read_prometheus(const kube::Url& url) const;

  UsageSource source_;
  const GlobalFlags& global_;
  UsageFilter& filter_;
  std::unique_ptr<Cluster> cluster_;
  Snapshot snapshot_;
  /// An error if the cluster could not be read.
  Result<api::Named<GpuNode>> nodes_;
  os::Steady::time_point next_listing_;
};

}  // namespace dray::cli
