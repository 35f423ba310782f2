#include "cli/node.h"

#include <filesystem>

#include "cli/commands.h"
#include "cli/console.h"
#include "kube/read.h"
#include "plan/node_marks.h"

namespace dray::cli {
namespace {

/// The owner of a cordon that was set with NODE_NAME. Such a cordon takes over no other, and lifts no other.
constexpr const char* drivers_pod = "the driver's pod";

Result<> cordon(const Cluster& cluster, const std::string& name, const Options& options, const Deadline& deadline) {
  const std::string user = options.nodes.is_own ? drivers_pod : cluster.user();
  const api::Node before =
      DRAY_TRY(edit_node(cluster, name, options.dry_run, deadline, [&](api::Node& node) -> Result<> {
        if (!node.unschedulable || !options.nodes.is_own) plan::cordon(node, user, options.wish.reason);
        if (options.command == Command::Drain) node.meta.annotations[std::string(api::keys::draining)] = "true";
        return {};
      }));
  if (!before.unschedulable) {
    say(told(options.dry_run, "cordon", "cordoned", "node/" + name));
  } else {
    say(fmt::format("node/{} is already cordoned{}", name,
                    plan::cordon_owner(before).empty() ? ", not by dray, which will not undo that" : ""));
  }
  return {};
}

Result<> uncordon(const Cluster& cluster, const std::string& name, const Options& options, const Deadline& deadline) {
  const auto is_anothers = [&](const api::Node& node) {
    return options.nodes.is_own && node.unschedulable && plan::cordon_owner(node) != drivers_pod;
  };
  const api::Node before =
      DRAY_TRY(edit_node(cluster, name, options.dry_run, deadline, [&](api::Node& node) -> Result<> {
        if (is_anothers(node)) return {};
        if (const auto record = api::record_of(node.meta); record && !record->upgrade.empty()) {
          return fail(Fault::Rejected,
                      "DriverUpgrade {1} is at work on node/{0}; let it finish, or: dray upgrade abort {1}", name,
                      record->upgrade);
        }
        if (node.unschedulable && plan::cordon_owner(node).empty()) {
          return fail(Fault::Rejected,
                      "dray did not cordon node/{0}, and leaves it so; if you are sure: kubectl uncordon {0}", name);
        }
        plan::uncordon(node);
        return {};
      }));
  if (!before.unschedulable || is_anothers(before)) {
    say(fmt::format(
        "node/{} {}", name,
        before.unschedulable ? "stays cordoned, since that was not done from the driver's pod" : "is not cordoned"));
  } else {
    say(told(options.dry_run, "uncordon", "uncordoned", "node/" + name));
  }
  return {};
}

/// Why there is nothing to do; empty if there is.
std::string excuse_of(const NodeOptions& options) {
  if (options.is_disabled) return "ENABLE_GPU_POD_EVICTION is false";
  std::error_code error;
  const bool is_absent =
      !options.module.empty() && !std::filesystem::exists("/sys/module/" + options.module, error) && !error;
  return is_absent ? fmt::format("kernel module {} is not loaded, so no pod can be using it", options.module) : "";
}

}  // namespace

Result<api::Node> edit_node(const Cluster& cluster, const std::string& name, DryRun dry_run, const Deadline& deadline,
                            const std::function<Result<>(api::Node&)>& change) {
  const auto attempt = [&]() -> Result<api::Node> {
    auto node = std::get<api::Node>(DRAY_TRY(kube::get(cluster.client(), {api::Kind::Node, {.name = name}})));
    api::Node changed = node;
    DRAY_TRY(change(changed));
    for (const plan::Write& write : plan::writes_for(node, std::move(changed)))
      DRAY_TRY(cluster.perform(write, dry_run));
    return node;
  };
  for (;;) {
    Result<api::Node> before = attempt();
    if (before || (!is_passing(before.error()) && before.error().fault != Fault::Conflict)) return before;
    if (before.error().fault != Fault::Conflict) warn(before.error().message + "; trying again");
    DRAY_TRY(deadline.wait(fmt::format("node/{} to be updated", name)));
  }
}

Result<std::size_t> restore_nodes(const Cluster& cluster, const std::string& upgrade, DryRun dry_run,
                                  const Deadline& deadline) {
  const auto restore = [&](api::Node& node) -> Result<> {
    if (upgrade.empty() || api::record_of(node.meta).value_or(api::NodeRecord{}).upgrade == upgrade)
      plan::release(node);
    if (upgrade.empty()) plan::uncordon(node);
    return {};
  };
  std::size_t count = 0;
  for (const api::Object& object : DRAY_TRY(kube::list(cluster.client(), {.kind = api::Kind::Node})).objects) {
    const auto& node = std::get<api::Node>(object);
    api::Node restored = node;
    DRAY_TRY(restore(restored));
    if (plan::writes_for(node, restored).empty()) continue;
    DRAY_TRY(edit_node(cluster, node.meta.name, dry_run, deadline, restore));
    say(told(dry_run, "restore", "restored",
             fmt::format("node/{}{}", node.meta.name,
                         restored.unschedulable ? ", but for a cordon that is not the upgrade's" : "")));
    ++count;
  }
  return count;
}

Result<> act_on_nodes(const Options& options) {
  if (const std::string excuse = excuse_of(options.nodes); !excuse.empty()) {
    say("nothing to do: " + excuse);
    return {};
  }
  const Cluster cluster = DRAY_TRY(Cluster::connect(options, api::Kind::Node));
  const Deadline deadline(options.timeout);
  // All first, so that no pod moves from one of them to the next.
  for (const std::string& name : options.nodes.names) {
    DRAY_TRY(options.command == Command::Uncordon ? uncordon(cluster, name, options, deadline)
                                                  : cordon(cluster, name, options, deadline));
  }
  for (const std::string& name : options.nodes.names) {
    if (options.command == Command::Drain) DRAY_TRY(drain_node(cluster, name, options, deadline));
  }
  return {};
}

}  // namespace dray::cli
