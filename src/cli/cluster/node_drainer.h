#pragma once

#include <cstdint>
#include <set>
#include <string>

#include "api/node_order.h"
#include "cli/cluster/cluster.h"
#include "cli/cluster/deadline.h"
#include "cli/cluster/node_cordon.h"
#include "cli/cluster/node_reader.h"
#include "os/clock.h"
#include "plan/drain/drain.h"

namespace dray::cli {

/// Drains one node, a round at a time: reads what is on it, plans with plan::plan_drain, and evicts.
class NodeDrainer {
 public:
  /// The command must be a drain.
  NodeDrainer(const Cluster& cluster, const api::Node& node, const NodeCommand& command);

  [[nodiscard]] const std::string& node() const { return scope_.node; }
  [[nodiscard]] bool waits_for_jobs() const { return scope_.wait_for_jobs > Duration{}; }
  /// Whether the drain is kept in the node's order, where a controller finds it if this command ends first.
  [[nodiscard]] bool is_recorded() const { return is_recorded_; }
  [[nodiscard]] Result<> record(const Deadline& deadline) const;
  [[nodiscard]] Result<> record_as_finished(const Deadline& deadline) const;

  /// Plans the drain, or what it would be at a later start, and does nothing.
  [[nodiscard]] Result<plan::Drain> preview(const Deadline& deadline);

  /// Reads, plans, reports and evicts once.
  [[nodiscard]] Result<> advance(const Deadline& deadline);
  /// The plan of the latest round.
  [[nodiscard]] const plan::Drain& drain() const { return drain_; }
  /// Whether no pod is left that the drain could move.
  [[nodiscard]] bool is_finished() const { return is_finished_; }

 private:
  /// Tries again for as long as the API server is away.
  [[nodiscard]] Result<> read(NodeReader::Depth depth, const Deadline& deadline);
  [[nodiscard]] Result<plan::Drain> read_and_plan(NodeReader::Depth depth, const Deadline& deadline);
  void allow_for_clock_skew();
  [[nodiscard]] bool is_for_same_pods(const std::optional<api::NodeOrder>& stored) const;
  [[nodiscard]] Result<> follow_the_node();
  [[nodiscard]] Result<> report();
  void send_notices();
  [[nodiscard]] Result<> evict();

  const Cluster& cluster_;
  NodeReader reader_;
  api::NodeOrder order_;
  plan::NodeScope scope_;
  plan::Drain drain_;
  plan::EvictionRefusals refusals_;
  std::set<std::string> printed_;
  /// The UIDs of the pods that have been told their deadline.
  std::set<std::string> notified_;
  NodeReader::Depth next_depth_ = NodeReader::Depth::Thorough;
  Time begun_ = os::now();
  bool is_recorded_;
  bool has_read_ = false;
  bool is_finished_ = false;
};

void warn_of_bystanders(const plan::Drain& drain);

}  // namespace dray::cli
