#include "cli/cluster/node_drain.h"

#include <algorithm>
#include <set>
#include <thread>

#include "base/lookup.h"
#include "base/text.h"
#include "cli/cluster/node_reader.h"
#include "cli/output/console.h"
#include "fleet/drivers.h"
#include "kube/write.h"
#include "os/clock.h"
#include "plan/drain/arrivals.h"
#include "plan/drain/drain.h"

namespace dray::cli {
namespace {

using namespace std::chrono_literals;

bool cannot_finish(const plan::Drain& drain) {
  return !drain.holders.empty() && std::ranges::all_of(drain.holders, api::is_immovable, &plan::Holder::hold);
}

bool evicts_from_a_job(const plan::Drain& drain) {
  return !drain.evictions.empty() && std::ranges::any_of(drain.holders, [](const plan::Holder& holder) {
    return holder.hold == api::HoldReason::Evicting && holder.cost.outcome == plan::JobOutcome::UsesRetry;
  });
}

void warn_of_bystanders(const plan::Drain& drain) {
  for (const plan::Holder& holder : drain.bystanders) warn("will still hold the driver: " + holder.line());
}

/// Drains one node: reads what is on it, plans with plan::plan_drain, evicts, and repeats.
class NodeDrainer {
 public:
  NodeDrainer(const Cluster& cluster, const std::string& node, const NodeDrain& command)
      : cluster_(cluster),
        reader_(cluster, node, command.nodes),
        scope_{.node = node, .rules = command.rules, .pod_selector = command.pod_selector, .closed_at = os::now()} {}

  [[nodiscard]] const std::string& node() const { return scope_.node; }

  /// Reads the node and plans its drain. Tries again for as long as the API server is away.
  Result<plan::Drain> read_and_plan(NodeReader::Depth depth, const Deadline& deadline) {
    for (;; DRAY_TRY(deadline.wait("the API server"))) {
      const Result<> read = reader_.read(depth);
      if (read && !has_read_) allow_for_clock_skew();
      if (read) return plan::plan_drain(reader_.fleet(), scope_, refusals_, os::now());
      if (!is_transient(read.error())) return std::unexpected(read.error());
      warn(read.error().message + "; trying again");
    }
  }

  /// Evicts until no pod is left that the drain could move, and returns that last plan.
  Result<plan::Drain> run(const Deadline& deadline) {
    using enum NodeReader::Depth;
    const Time settled = begun_ + plan::binding_lag;
    for (NodeReader::Depth depth = Thorough;;) {
      const bool has_settled = os::now() >= settled;
      plan::Drain drain = DRAY_TRY(read_and_plan(depth, deadline));
      // The retries that a Job has left depend on its other pods, which only a thorough read includes.
      if (depth == Quick && evicts_from_a_job(drain)) drain = DRAY_TRY(read_and_plan(Thorough, deadline));
      DRAY_TRY(report_and_evict(drain));
      const bool is_over = drain.holders.empty() || cannot_finish(drain);
      if (is_over && has_settled && depth == Thorough) return drain;
      depth = is_over ? Thorough : Quick;
      if (is_over) {
        std::this_thread::sleep_until(settled);
      } else {
        const plan::Holder* awaited =
            find_by(drain.holders, false, [](const plan::Holder& each) { return api::is_immovable(each.hold); });
        DRAY_TRY(deadline.wait(fmt::format("{}; node/{} stays cordoned", awaited->line(), node())));
      }
    }
  }

 private:
  /// Any unscheduled pod that the first read finds may still be bound to the node. Its times are by the server's clock,
  /// which may be ahead of this machine's, so the cordon is taken to be no older than the newest of them.
  void allow_for_clock_skew() {
    has_read_ = true;
    for (const api::Pod* pod : reader_.fleet().pods_on("")) {
      const Time latest = std::max(pod->meta.created, pod->placement.unschedulable_since).value_or(Time{});
      scope_.closed_at = std::max(scope_.closed_at, latest);
    }
  }

  Result<> report_and_evict(const plan::Drain& drain) {
    const api::Node* current = find_in(reader_.fleet().nodes(), node());
    if (current && !current->unschedulable)
      return fail(Fault::Cancelled, "called off: someone has uncordoned node/{}", node());
    warn_of_bystanders(drain);
    for (const plan::Holder& holder : drain.holders) {
      if (holder.hold != api::HoldReason::Evicting || !drain.needs_consent())
        print_once(holder.line() + holder.remark());
    }
    if (drain.needs_consent())
      return fail(Fault::Rejected, "node/{} cannot be drained without: {}", node(), plan::flags_lacking(drain.holders));
    if (drain.is_deadlocked) {
      return fail(Fault::Rejected,
                  "the pods cannot end while their DRA driver is down; bring it back first. node/{} stays cordoned",
                  node());
    }
    for (const api::Eviction& eviction : drain.evictions) {
      const Result<> evicted = kube::evict(cluster_.client(), eviction, {}, {});
      if (evicted || failed_with(evicted, Fault::NotFound)) continue;
      if (failed_with(evicted, Fault::Forbidden)) return within("cannot evict " + eviction.pod.text(), evicted);
      refusals_[eviction.uid] = {.message = evicted.error().message, .retry_at = os::now() + plan::eviction_retry};
    }
    return {};
  }

  void print_once(const std::string& line) {
    const bool is_new = printed_.insert(line).second;
    if (is_new) print_line(line);
  }

  const Cluster& cluster_;
  NodeReader reader_;
  plan::NodeScope scope_;
  plan::EvictionRefusals refusals_;
  std::set<std::string> printed_;
  Time begun_ = os::now();
  bool has_read_ = false;
};

/// Plans all the nodes before any pod is evicted, so that every consent flag that is needed is asked for at once. For a
/// dry run, also prints each plan.
Result<> check_before_evicting(std::vector<NodeDrainer>& drainers, bool is_dry_run, const Deadline& deadline) {
  std::vector<plan::Holder> holders;
  std::vector<std::string> needing_consent;
  for (NodeDrainer& drainer : drainers) {
    const plan::Drain drain = DRAY_TRY(drainer.read_and_plan(NodeReader::Depth::Thorough, deadline));
    if (is_dry_run) warn_of_bystanders(drain);
    for (const plan::Holder& holder : drain.holders) {
      if (is_dry_run) print_line(holder.forecast());
      if (holder.lacking != api::Consent{}) holders.push_back(holder);
    }
    if (is_dry_run && drain.holders.empty())
      print_line(fmt::format("no pod would have to leave node/{}", drainer.node()));
    if (drain.needs_consent()) needing_consent.push_back("node/" + drainer.node());
  }
  if (needing_consent.empty() && (!is_dry_run || holders.empty())) return {};
  if (needing_consent.empty())
    return fail(Fault::Rejected, "the drain would not finish: dray cannot move {} named above",
                counted(holders.size(), "holder"));
  for (const plan::Holder& holder : holders) {
    if (!is_dry_run) print_line(holder.line());
  }
  return fail(Fault::Rejected, "{} cannot be drained without: {}", join(needing_consent, ", "),
              plan::flags_lacking(holders));
}

}  // namespace

Result<> check_drained_drivers(const Cluster& cluster, const api::NodeDrainRules& rules) {
  if (fleet::check_drivers(fleet::Fleet(), rules.drivers)) return {};
  constexpr std::array kinds{api::Kind::Slice, api::Kind::Claim, api::Kind::Inventory};
  return fleet::check_drivers(DRAY_TRY(cluster.read_permitted({kinds})).fleet, rules.drivers);
}

Result<> drain_nodes(const Cluster& cluster, const NodeDrain& command, const Deadline& deadline) {
  std::vector<NodeDrainer> drainers;
  drainers.reserve(command.nodes.size());
  for (const std::string& name : command.nodes) drainers.emplace_back(cluster, name, command);
  const bool is_dry_run = command.dry_run != DryRun::None;
  if (is_dry_run || drainers.size() > 1) DRAY_TRY(check_before_evicting(drainers, is_dry_run, deadline));
  if (is_dry_run) return {};

  std::vector<std::string> unfinished;
  for (NodeDrainer& drainer : drainers) {
    const plan::Drain drain = DRAY_TRY(drainer.run(deadline));
    if (!drain.holders.empty()) {
      unfinished.push_back(fmt::format("node/{} is NOT drained: dray cannot move {} named above. It stays cordoned",
                                       drainer.node(), counted(drain.holders.size(), "holder")));
      continue;
    }
    const std::size_t left = drain.bystanders.size();
    print_line(fmt::format("drained node/{}{}", drainer.node(),
                           left == 0 ? "" : fmt::format(", except for {} named above", counted(left, "holder"))));
  }
  return unfinished.empty() ? Result<>() : fail(Fault::Rejected, "{}", join(unfinished, "\n"));
}

}  // namespace dray::cli
