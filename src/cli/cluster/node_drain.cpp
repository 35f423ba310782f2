#include "cli/cluster/node_drain.h"

#include <algorithm>
#include <list>
#include <thread>

#include "base/lookup.h"
#include "base/text.h"
#include "cli/cluster/node_drainer.h"
#include "cli/cluster/node_edit.h"
#include "cli/output/console.h"
#include "cli/output/drain_notes.h"
#include "fleet/drivers.h"
#include "os/clock.h"

namespace dray::cli {
namespace {

using Drainers = std::list<NodeDrainer>;

/// While only jobs are left, which may take hours, the nodes are read this seldom.
constexpr Duration job_poll_interval = std::chrono::seconds(3);

Result<Drainers> drainers_for(const Cluster& cluster, const NodeCommand& command) {
  Drainers drainers;
  for (const std::string& name : command.nodes) {
    const api::Node node = DRAY_TRY(read_node(cluster, name));
    drainers.emplace_back(cluster, node, command);
  }
  return drainers;
}

/// What all the nodes' drains would meet.
struct Obstacles {
  /// The holders that need a flag which was not given, now or at their deadline.
  std::vector<plan::Holder> holders;
  std::vector<std::string> nodes_needing_consent;
};

Result<Obstacles> preview_all(Drainers& drainers, bool prints, const Deadline& deadline) {
  Obstacles obstacles;
  for (NodeDrainer& drainer : drainers) {
    const plan::Drain drain = DRAY_TRY(drainer.preview(deadline));
    std::ranges::copy_if(drain.holders, std::back_inserter(obstacles.holders),
                         [](const plan::Holder& holder) { return holder.lacking != api::Consent{}; });
    if (drain.needs_consent()) obstacles.nodes_needing_consent.push_back("node/" + drainer.node());
    if (!prints) continue;
    warn_of_bystanders(drain);
    if (drain.holders.empty()) {
      print_line(fmt::format("no pod would have to leave node/{}", drainer.node()));
    } else if (drainers.size() > 1) {
      print_line(fmt::format("on node/{}:", drainer.node()));
    }
    for (const plan::Holder& holder : drain.holders) print_line(holder.forecast());
  }
  return obstacles;
}

/// Plans all the nodes before any pod is evicted, so that every consent flag that is needed is asked for at once. For a
/// dry run, also prints each plan.
Result<> check_before_evicting(Drainers& drainers, bool is_dry_run, const Deadline& deadline) {
  const auto [holders, nodes] = DRAY_TRY(preview_all(drainers, is_dry_run, deadline));
  if (!nodes.empty()) {
    for (const plan::Holder& holder : holders) {
      if (!is_dry_run) print_line(holder.line());
    }
    return fail(Fault::Rejected, "{} cannot be drained without: {}", join(nodes, ", "), plan::flags_lacking(holders));
  }
  warn_of_consent_at_deadline(holders);
  const auto immovable = std::ranges::count_if(holders, api::is_immovable, &plan::Holder::hold);
  if (!is_dry_run || immovable == 0) return {};
  return fail(Fault::Rejected, "the drain would not finish: dray cannot move {} named above",
              counted(static_cast<std::size_t>(immovable), "holder"));
}

/// Prints that the node is drained, or returns why it is not.
Result<> report_outcome(const NodeDrainer& drainer, const Deadline& deadline) {
  const plan::Drain& drain = drainer.drain();
  if (drain.needs_consent()) {
    return fail(Fault::Rejected, "node/{} is NOT drained, and stays cordoned; to evict the rest, add: {}",
                drainer.node(), plan::flags_lacking(drain.holders));
  }
  if (!drain.holders.empty()) {
    return fail(Fault::Rejected, "node/{} is NOT drained: dray cannot move {} named above. It stays cordoned",
                drainer.node(), counted(drain.holders.size(), "holder"));
  }
  DRAY_TRY(drainer.record_as_finished(deadline));
  const std::size_t left = drain.bystanders.size();
  print_line(fmt::format("drained node/{}{}", drainer.node(),
                         left == 0 ? "" : fmt::format(", except for {} named above", counted(left, "holder"))));
  return {};
}

bool only_jobs_are_left(const NodeDrainer& drainer, Time until) {
  const plan::Drain& drain = drainer.drain();
  const auto can_wait = [](api::HoldReason hold) {
    return hold == api::HoldReason::Finishing || api::needs_a_person(hold);
  };
  return drain.revisit > until && std::ranges::all_of(drain.holders, can_wait, &plan::Holder::hold);
}

Result<> wait_for_next_round(const Drainers& drainers, bool has_controller, const Deadline& deadline) {
  for (const NodeDrainer& drainer : drainers) {
    const plan::Holder* awaited = find_by(drainer.drain().holders, false,
                                          [](const plan::Holder& each) { return api::needs_a_person(each.hold); });
    if (!awaited) continue;
    const bool can_rest = std::ranges::all_of(
        drainers, [](const NodeDrainer& each) { return only_jobs_are_left(each, os::now() + job_poll_interval); });
    return deadline.wait(
        fmt::format("{}; node/{} stays cordoned{}", awaited->line(), drainer.node(),
                    has_controller && drainer.is_recorded() ? ", and a controller goes on with the drain"
                                                            : ", but is NOT drained, and no more pods are evicted"),
        can_rest ? job_poll_interval : Duration{});
  }
  // Only the few seconds after the cordon are left, which do not count against the timeout.
  std::this_thread::sleep_for(std::chrono::milliseconds(200));
  return {};
}

/// The nodes are drained side by side, or the services of one would wait for the jobs of another. What stops the drain
/// of one node does not stop the others.
Result<> run_drainers(Drainers drainers, bool has_controller, const Deadline& deadline) {
  std::vector<Error> failures;
  const auto run_round = [&](NodeDrainer& drainer) {
    Result<> outcome = drainer.advance(deadline);
    if (outcome && drainer.is_finished()) outcome = report_outcome(drainer, deadline);
    if (!outcome) failures.push_back(outcome.error());
    return !outcome || drainer.is_finished();
  };
  for (drainers.remove_if(run_round); !drainers.empty(); drainers.remove_if(run_round)) {
    const Result<> waited = wait_for_next_round(drainers, has_controller, deadline);
    if (waited) continue;
    failures.push_back(waited.error());
    break;
  }
  return failures.empty() ? Result<>() : fail(failures.front().fault, "{}", join(failures, "\n", &Error::message));
}

}  // namespace

Result<> check_drained_drivers(const Cluster& cluster, const api::NodeDrainRules& rules) {
  if (fleet::check_drivers(fleet::Fleet(), rules.drivers)) return {};
  constexpr std::array kinds{api::Kind::Slice, api::Kind::Claim, api::Kind::Inventory};
  return fleet::check_drivers(DRAY_TRY(cluster.read_permitted({kinds})).fleet, rules.drivers);
}

Result<> drain_nodes(const Cluster& cluster, const NodeCommand& command, const Deadline& deadline) {
  Drainers drainers = DRAY_TRY(drainers_for(cluster, command));
  const bool is_dry_run = command.dry_run != DryRun::None;
  const bool is_recorded = std::ranges::any_of(drainers, &NodeDrainer::is_recorded);
  if (is_dry_run || is_recorded || drainers.size() > 1) DRAY_TRY(check_before_evicting(drainers, is_dry_run, deadline));
  if (is_dry_run) return {};
  for (const NodeDrainer& drainer : drainers) DRAY_TRY(drainer.record(deadline));
  const bool has_controller = is_recorded && !cluster.lacks_controller();
  if (!has_controller && std::ranges::any_of(drainers, &NodeDrainer::waits_for_jobs))
    warn("no controller holds the lease, so pods are evicted at their deadline only while this command runs");
  return run_drainers(std::move(drainers), has_controller, deadline);
}

Result<> preview_planned_drain(const Cluster& cluster, const NodeCommand& command, const Deadline& deadline) {
  Drainers drainers = DRAY_TRY(drainers_for(cluster, command));
  print_line(planned_drain_heading);
  warn_of_consent_at_start(DRAY_TRY(preview_all(drainers, true, deadline)).holders);
  return {};
}

}  // namespace dray::cli
