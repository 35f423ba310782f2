#include "cli/upgrade_status.h"

#include "api/codec.h"
#include "base/text.h"
#include "cli/console.h"
#include "cli/documents.h"
#include "kube/read.h"

namespace dray::cli {
namespace {

namespace conditions = api::conditions;

api::Condition condition_of(const api::Upgrade& upgrade, std::string_view type) {
  const api::Condition* found = upgrade.status.condition(type);
  return found ? *found : api::Condition{.reason = "Pending", .message = "no controller has acted on it yet"};
}

std::string headline_of(const api::Upgrade& upgrade) {
  const api::Condition complete = condition_of(upgrade, conditions::complete);
  return fmt::format("{}: {}, {}", title_of(upgrade), complete.reason, complete.message);
}

void print_text(const api::Upgrade& upgrade) {
  say(headline_of(upgrade));
  if (upgrade.status.is(conditions::blocked)) say("Blocked: " + condition_of(upgrade, conditions::blocked).message);
  if (upgrade.status.nodes.empty()) return;
  std::vector<Row> rows{{"NODE", "STEP", "WAITED", "POD", "BUDGET", "MESSAGE"}};
  for (const api::NodeProgress& node : upgrade.status.nodes) {
    rows.push_back({node.node,
                    {fmt::format("{}{}", name_of(node.step), node.failed ? "(failed)" : ""),
                     node.failed ? Colour::Red : Colour::Plain},
                    node.since ? format_age(kube::now() - *node.since) : "<none>",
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

void warn_if_unattended(const Cluster& cluster) {
  if (cluster.lacks_controller())
    warn(fmt::format("no controller holds the lease, so this may stand still; {}", how_to_start));
}

/// Nothing while the server is away.
Result<std::optional<api::Upgrade>> try_to_read(const Cluster& cluster, const std::string& name) {
  Result<api::Upgrade> upgrade = read_upgrade(cluster, name);
  if (upgrade || !is_passing(upgrade.error())) return upgrade;
  warn(upgrade.error().message);
  return std::nullopt;
}

}  // namespace

std::string title_of(const api::Upgrade& upgrade) {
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
  if (name.empty()) {
    for (api::Object& object : DRAY_TRY(kube::list(cluster.client(), {.kind = api::Kind::Upgrade})).objects) {
      upgrades.push_back(std::get<api::Upgrade>(std::move(object)));
    }
  } else {
    upgrades.push_back(DRAY_TRY(read_upgrade(cluster, name)));
  }
  if (is_document(format)) {
    print_json(
        name.empty() ? json::object{{"items", api::array_of(upgrades, upgrade_json)}} : upgrade_json(upgrades.front()),
        format);
    return {};
  }
  if (upgrades.empty()) note("No DriverUpgrades found.");
  for (const api::Upgrade& upgrade : upgrades) {
    if (&upgrade != upgrades.data()) say("");
    print_text(upgrade);
    if (!upgrade.spec.aborted && !upgrade.status.is(conditions::complete)) warn_if_unattended(cluster);
  }
  return {};
}

Result<api::Upgrade> await_answer(const Cluster& cluster, const std::string& name, const Deadline& deadline) {
  const Deadline since_written(std::nullopt);
  for (;;) {
    const std::optional<api::Upgrade> upgrade = DRAY_TRY(try_to_read(cluster, name));
    if (upgrade && upgrade->status.is_about(upgrade->meta) &&
        condition_of(*upgrade, conditions::complete).reason != conditions::pending)
      return *upgrade;
    if (upgrade && since_written.elapsed() > controller_patience && cluster.lacks_controller()) {
      return fail(Fault::Unavailable, "{} is recorded, but no controller is acting on it; {}", title_of(*upgrade),
                  how_to_start);
    }
    DRAY_TRY(deadline.wait(fmt::format("the controller to take up DriverUpgrade/{}; check its log", name)));
  }
}

Result<> follow_upgrade(const Cluster& cluster, const std::string& name, const Deadline& deadline) {
  api::Named<std::string> last_lines;
  const auto say_if_new = [&](const std::string& subject, const std::string& line) {
    if (std::exchange(last_lines[subject], line) != line && !line.empty()) say(line);
  };
  for (; !output_is_closed();
       DRAY_TRY(deadline.wait(fmt::format("DriverUpgrade/{} to complete; it goes on in the cluster", name)))) {
    const std::optional<api::Upgrade> upgrade = DRAY_TRY(try_to_read(cluster, name));
    if (!upgrade) continue;
    if (upgrade->spec.aborted) return fail(Fault::Cancelled, "{} has been aborted", title_of(*upgrade));
    for (const api::NodeProgress& node : upgrade->status.nodes) {
      if (!node.message.empty())
        say_if_new(node.node, fmt::format("node/{}: {}: {}", node.node, name_of(node.step), node.message));
    }
    say_if_new("", headline_of(*upgrade));
    const api::Condition blocked = condition_of(*upgrade, conditions::blocked);
    if (upgrade->status.is(conditions::complete)) return {};
    if (upgrade->status.is_about(upgrade->meta) && (blocked.reason == "NodeFailed" || blocked.reason == "Invalid"))
      return fail(Fault::Rejected, "{}", blocked.message);
    warn_if_unattended(cluster);
    say_if_new("/blocked", blocked.reason == "NoNodeAvailable" ? blocked.message : "");
  }
  return {};
}

}  // namespace dray::cli
