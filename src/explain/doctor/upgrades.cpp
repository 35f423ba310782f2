// Checks for driver upgrades that will not finish by themselves.

#include "base/lookup.h"
#include "base/text.h"
#include "explain/doctor/checks.h"
#include "explain/doctor/remedies.h"

namespace dray::explain {
namespace {

constexpr Code upgrade_halted{"UpgradeHalted", Severity::Fault};
constexpr Code upgrade_stuck{"UpgradeStuck", Severity::Warning};

/// No step takes this long on a sound node, other than the wait for jobs that the user has asked for.
constexpr Duration longest_usual_step = std::chrono::minutes(30);

std::string progress_text(const api::NodeProgress& progress, Time now) {
  return fmt::format("node {} is out of service, in step {}{}: {}", progress.node, name_of(progress.step),
                     progress.since ? " for " + format_age(now - *progress.since) : "", progress.message);
}

void check_upgrade_of_node(CheckContext& context, const api::Upgrade& upgrade, const api::NodeProgress& progress) {
  const std::string name = shell_word(upgrade.meta.name);
  const auto report = [&](Code code, std::string_view state, Remedy remedy) {
    context.report(code, "DriverUpgrade/" + upgrade.meta.name, progress.node,
                   fmt::format("it {}; {}", state, progress_text(progress, context.now)), std::move(remedy));
  };
  const api::Condition* blocked = upgrade.status.condition(api::conditions::blocked);
  const bool is_blocked_here = blocked && blocked->holds && blocked->message.starts_with("node " + progress.node + ",");
  const bool is_overdue =
      progress.step != api::Step::WaitForPods && progress.since && context.now > *progress.since + longest_usual_step;
  if (progress.failed) {
    report(upgrade_halted, "has halted",
           {fmt::format("fix the cause or revert the DaemonSet, and then resume; to give up, use dray upgrade abort {}",
                        name),
            "dray upgrade resume " + name});
  } else if (upgrade.spec.paused) {
    report(upgrade_stuck, "is paused", {"resume it, to bring the node back", "dray upgrade resume " + name});
  } else if (is_blocked_here || is_overdue) {
    report(
        upgrade_stuck, "is stuck",
        {fmt::format("remove what the node waits for, and the upgrade goes on; to give up, use dray upgrade abort {0} "
                     "(see: dray upgrade status {0})",
                     name)});
  }
}

void check_upgrade(CheckContext& context, const api::Upgrade& upgrade) {
  const std::string subject = "DriverUpgrade/" + upgrade.meta.name;
  const std::string name = shell_word(upgrade.meta.name);
  const api::Condition* blocked = upgrade.status.condition(api::conditions::blocked);
  const std::string_view reason = blocked && blocked->holds ? std::string_view(blocked->reason) : "";
  if (reason == "Invalid") {
    context.report(upgrade_halted, subject, "", "it cannot go on: " + blocked->message,
                   {"correct that, or give up the upgrade, which undoes its cordons", "dray upgrade abort " + name});
    return;
  }
  if (reason == "NoNodeAvailable" && !upgrade.spec.paused) {
    context.report({upgrade_stuck, subject, "", "it can start on no node: " + blocked->message,
                    fmt::format("remove that obstacle, and the upgrade goes on (see: dray upgrade status {})", name)});
  }
  for (const api::NodeProgress& progress : upgrade.status.nodes) check_upgrade_of_node(context, upgrade, progress);
}

}  // namespace

void check_upgrades(CheckContext& context) {
  for (const auto& [name, upgrade] : context.fleet.upgrades()) {
    if (!upgrade.spec.aborted && !upgrade.status.is(api::conditions::complete)) check_upgrade(context, upgrade);
  }
}

}  // namespace dray::explain
