#pragma once

#include <cstdint>
#include <list>
#include <set>
#include <string>
#include <vector>

#include "base/result.h"
#include "cli/cluster/cluster.h"
#include "kube/read.h"

namespace dray::cli {

/// Reads what bears on the drain of one node, and little else, since a cluster may be very large.
class NodeReader {
 public:
  enum class Depth : std::uint8_t {
    /// Only the claims that are already known to be the node's.
    Quick,
    /// All claims, and the gangs of the node's pods. For the first read, and to confirm the end.
    Thorough,
  };

  /// `drained_nodes` are all the nodes that the command drains, since a Job's retries must cover the evictions from all
  /// of them.
  NodeReader(const Cluster& cluster, std::string node, std::vector<std::string> drained_nodes)
      : cluster_(cluster), node_(std::move(node)), drained_nodes_(std::move(drained_nodes)) {}

  [[nodiscard]] Result<> read(Depth depth);
  [[nodiscard]] const fleet::Fleet& fleet() const { return fleet_; }

 private:
  enum class Need : bool { Required, Optional };

  /// Replaces the objects of one kind by the results of these requests. A kind that is not served counts as empty.
  [[nodiscard]] Result<> relist(api::Kind kind, const std::vector<kube::ListRequest>& requests,
                                Need need = Need::Required);
  [[nodiscard]] Result<> read_pods(Depth depth);
  [[nodiscard]] Result<> read_nodes(Depth depth);
  [[nodiscard]] Result<> refresh_claims();
  /// Requests that list `kind` in each namespace where a pod on `node` passes the test. An empty `node` means the
  /// unscheduled pods.
  [[nodiscard]] std::vector<kube::ListRequest> in_namespaces_of_pods(const std::string& node,
                                                                     bool (*test)(const api::Pod&),
                                                                     api::Kind kind) const;

  const Cluster& cluster_;
  std::string node_;
  std::vector<std::string> drained_nodes_;
  fleet::Fleet fleet_;
  /// The other nodes' pods that are in a gang, as of the latest thorough read.
  std::list<api::Object> gang_members_;
};

}  // namespace dray::cli
