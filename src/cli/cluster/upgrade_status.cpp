#include "cli/cluster/upgrade_status.h"

#include "api/codec/codec.h"
#include "base/text.h"
#include "cli/cluster/await_enforced.h"
#include "cli/output/console.h"
#include "cli/output/json.h"
#include "kube/read.h"
#include "kube/unreadable.h"
#include "os/clock.h"

namespace dray::cli {
namespace {

namespace conditions = api::conditions;

api::Condition condition_of(const api::Upgrade& upgrade, std::string_view type) {
  const api::Condition* found = upgrade.status.condition(type);
  return found ? *found : api::Condition{.reason = "Pending", .message = "no controller has acted on it yet"};
}

std::string headline_of(const api::Upgrade& upgrade) {
  const api::Condition complete = condition_of(upgrade, conditions::complete);
  return fmt::format("{}: {}, {}", upgrade_title(upgrade), complete.reason, complete.message);
}

void print_upgrade(const api::Upgrade& upgrade) {
  // Only a controller writes the status, and an abort needs none.
  if (upgrade.spec.aborted && !upgrade.status.describes_current_spec(upgrade.meta))
    return print_line(upgrade_title(upgrade) + ": Aborted, and no controller has updated its status since");
  print_line(headline_of(upgrade));
  if (upgrade.status.is(conditions::blocked))
    print_line("Blocked: " + condition_of(upgrade, conditions::blocked).message);
  if (upgrade.status.nodes.empty()) return;
  std::vector<Row> rows{{"NODE", "STEP", "WAITED", "POD", "BUDGET", "MESSAGE"}};
  for (const api::NodeProgress& node : upgrade.status.nodes) {
    rows.push_back({node.node,
                    {fmt::format("{}{}", name_of(node.step), node.failed ? "(failed)" : ""),
                     node.failed ? Colour::Red : Colour::Plain},
                    node.since ? format_age(os::now() - *node.since) : "<none>",
                    or_none(node.pod),
                    or_none(node.budget),
                    node.message});
  }
  print_table(rows);
}

json::value upgrade_json(const api::Upgrade& upgrade) {
  json::value out = api::to_json(upgrade, api::info(api::Kind::Upgrade).versions.front());
  out.as_object()["status"] = api::status_json(upgrade.status);
  return out;
}

void warn_if_no_controller(const Cluster& cluster) {
  if (cluster.lacks_controller())
    warn(
        fmt::format("no controller holds the lease, so the upgrade may make no progress; {}", how_to_start_controller));
}

/// Returns no upgrade, and no error, while the API server is away.
Result<std::optional<api::Upgrade>> try_to_read(const Cluster& cluster, const std::string& name) {
  Result<api::Upgrade> upgrade = read_upgrade(cluster, name);
  if (upgrade || !is_transient(upgrade.error())) return upgrade;
  warn(upgrade.error().message);
  return std::nullopt;
}

}  // namespace

std::string upgrade_title(const api::Upgrade& upgrade) {
  return api::ObjectId{api::Kind::Upgrade, upgrade.meta.ref()}.text();
}

Result<api::Upgrade> read_upgrade(const Cluster& cluster, const std::string& name) {
  const auto object = kube::get(cluster.client(), {api::Kind::Upgrade, {.name = name}});
  if (failed_with(object, Fault::NotFound))
    return fail(Fault::NotFound, "there is no DriverUpgrade {} (see: dray upgrade status)", name);
  return std::get<api::Upgrade>(DRAY_TRY(object));
}

Result<> print_upgrades(const Cluster& cluster, const std::string& name, Format format) {
  std::vector<api::Upgrade> upgrades;
  bool has_unreadable = false;
  if (name.empty()) {
    for (api::Object& object : DRAY_TRY(kube::list(cluster.client(), {.kind = api::Kind::Upgrade})).objects) {
      if (auto upgrade = kube::readable<api::Upgrade>(std::move(object))) {
        upgrades.push_back(*std::move(upgrade));
      } else {
        warn(upgrade.error().message);
        has_unreadable = true;
      }
    }
  } else {
    upgrades.push_back(DRAY_TRY(read_upgrade(cluster, name)));
  }
  if (is_json_or_yaml(format)) {
    print_json(
        name.empty() ? json::object{{"items", api::array_of(upgrades, upgrade_json)}} : upgrade_json(upgrades.front()),
        format);
    return {};
  }
  if (upgrades.empty() && !has_unreadable) print_note("No DriverUpgrades found.");
  for (const api::Upgrade& upgrade : upgrades) {
    if (&upgrade != upgrades.data()) print_line("");
    print_upgrade(upgrade);
    if (!upgrade.spec.aborted && !upgrade.status.is(conditions::complete)) warn_if_no_controller(cluster);
  }
  return {};
}

Result<api::Upgrade> await_upgrade_status(const Cluster& cluster, const std::string& name, const Deadline& deadline) {
  const Deadline since_written(std::nullopt);
  for (;;) {
    const std::optional<api::Upgrade> upgrade = DRAY_TRY(try_to_read(cluster, name));
    if (upgrade && upgrade->status.describes_current_spec(upgrade->meta) &&
        condition_of(*upgrade, conditions::complete).reason != conditions::pending)
      return *upgrade;
    if (upgrade && since_written.elapsed() > controller_response_time && cluster.lacks_controller()) {
      return fail(Fault::Unavailable, "{} is recorded, but no controller is acting on it; {}", upgrade_title(*upgrade),
                  how_to_start_controller);
    }
    DRAY_TRY(deadline.wait(fmt::format("the controller to report on DriverUpgrade/{}; check its log", name)));
  }
}

Result<> follow_upgrade(const Cluster& cluster, const std::string& name, const Deadline& deadline) {
  api::Named<std::string> last_lines;
  const auto print_if_changed = [&](const std::string& subject, const std::string& line) {
    if (last_lines[subject] != line && !line.empty()) print_line(line);
    last_lines[subject] = line;
  };
  for (; !output_is_closed();
       DRAY_TRY(deadline.wait(fmt::format("DriverUpgrade/{} to complete; it goes on in the cluster", name)))) {
    const std::optional<api::Upgrade> upgrade = DRAY_TRY(try_to_read(cluster, name));
    if (!upgrade) continue;
    if (upgrade->spec.aborted) return fail(Fault::Cancelled, "{} has been aborted", upgrade_title(*upgrade));
    for (const api::NodeProgress& node : upgrade->status.nodes) {
      if (!node.message.empty())
        print_if_changed(node.node, fmt::format("node/{}: {}: {}", node.node, name_of(node.step), node.message));
    }
    print_if_changed("", headline_of(*upgrade));
    const api::Condition blocked = condition_of(*upgrade, conditions::blocked);
    if (upgrade->status.is(conditions::complete)) return {};
    if (upgrade->status.describes_current_spec(upgrade->meta) &&
        (blocked.reason == "NodeFailed" || blocked.reason == "Invalid"))
      return fail(Fault::Rejected, "{}", blocked.message);
    warn_if_no_controller(cluster);
    print_if_changed("/blocked", blocked.reason == "NoNodeAvailable" ? blocked.message : "");
  }
  return {};
}

}  // namespace dray::cli
