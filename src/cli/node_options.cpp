#include "cli/node_options.h"

#include "base/lookup.h"
#include "base/text.h"
#include "cli/flag_values.h"

namespace dray::cli {
namespace {

Result<> refuse_given(const Options& options, std::initializer_list<const char*> flags, std::string_view why) {
  for (const char* flag : flags) {
    if (options.given.contains(flag)) return fail(Fault::BadInput, "{} {}", flag, why);
  }
  return {};
}

void fill_in_rules(Options& options) {
  api::NodeDrainRules& rules = options.nodes.rules;
  rules.consent = options.wish.eviction.consent;
  for (const std::string_view driver : split(options.query.driver, ',')) {
    if (!trim(driver).empty()) rules.drivers.emplace_back(trim(driver));
  }
}

/// As Go reads them.
Result<bool> parse_truth(const std::string& text) {
  if (contains(std::array{"1", "t", "true"}, to_lower(text))) return true;
  if (contains(std::array{"0", "f", "false"}, to_lower(text))) return false;
  return fail(Fault::BadInput, "\"{}\" is neither true nor false", text);
}

/// A Go duration, in spite of the variable's name; or seconds, as the name says.
Result<std::optional<Duration>> parse_seconds(const std::string& text) {
  return parse_timeout(parse_integer(text) ? text + "s" : text);
}

/// A flag beats its variable.
Result<> read_variables(Options& options, const kube::Environment& environment) {
  const auto read = [&](const char* variable, const char* flag, auto& field, auto parse) -> Result<> {
    const std::string text(trim(environment[variable]));
    if (!text.empty() && !options.given.contains(flag)) field = DRAY_TRY(within(variable, parse(text)));
    return {};
  };
  api::Consent& consent = options.wish.eviction.consent;
  DRAY_TRY(read("DRAIN_USE_FORCE", "--force", consent.force, parse_truth));
  DRAY_TRY(read("DRAIN_DELETE_EMPTYDIR_DATA", "--delete-emptydir-data", consent.delete_empty_dir_data, parse_truth));
  DRAY_TRY(read("DRAIN_POD_SELECTOR_LABEL", "--pod-selector", options.nodes.pod_selector, parse_node_labels));
  DRAY_TRY(read("DRAIN_TIMEOUT_SECONDS", "--timeout", options.timeout, parse_seconds));
  if (!options.nodes.is_own) return {};
  bool is_enabled = true;
  DRAY_TRY(read("ENABLE_GPU_POD_EVICTION", "", is_enabled, parse_truth));
  options.nodes.is_disabled = !is_enabled;
  if (!options.given.contains("--ignore-daemonsets")) consent.ignore_daemon_sets = true;
  return {};
}

}  // namespace

Result<> take_nodes(Options& options, const kube::Environment& environment) {
  const fleet::Query& query = options.query;
  std::vector<std::string>& names = options.nodes.names;
  const std::string own_node(trim(environment["NODE_NAME"]));
  const bool is_own = options.command != Command::Cordon && query.targets.empty() && !own_node.empty();
  options.nodes.is_own = is_own;
  if (is_own) names = {own_node};
  for (const std::string& target : query.targets) {
    if (const auto node = fleet::node_named(target); node && !node->empty()) names.push_back(*node);
  }
  if (names.empty()) {
    return refuse_given(
        options, {"--grace-period", "--pod-selector", "--device-resource", "--runtime-class", "--if-module-loaded"},
        "applies only to node/NAME");
  }
  if (!is_own && names.size() < query.targets.size())
    return fail(Fault::BadInput, "give either nodes or devices, and no empty target");
  const std::string_view hint =
      "applies to devices, not to a node; for all of a node's devices, use: dray taint node/NAME";
  DRAY_TRY(refuse_given(
      options, {"--class", "--cel", "--selector", "--expires-in", "--override-limit", "--ignore-budgets-after"}, hint));
  if (options.command != Command::Drain) return refuse_given(options, {"--driver"}, hint);
  DRAY_TRY(read_variables(options, environment));
  fill_in_rules(options);
  return {};
}

Result<> take_upgrade(Options& options) {
  const std::vector<std::string>& words = options.query.targets;
  const auto action =
      words.empty() ? std::nullopt : enum_named<UpgradeAction>(upgrade_action_names, to_lower(words.front()));
  if (!action)
    return fail(Fault::BadInput, "say what to do: {} (see: dray upgrade --help)", join(upgrade_action_names, ", "));
  options.action = *action;
  const bool has_name = words.size() == 2 && !trim(words.back()).empty();
  if (!has_name && (words.size() > 1 || action != UpgradeAction::Status))
    return fail(Fault::BadInput, "write: dray upgrade {} NAME", words.front());
  if (has_name) options.subject = {api::Kind::Upgrade, {.name = to_lower(trim(words.back()))}};
  if (options.watch && !options.given.contains("--timeout")) options.timeout.reset();

  for (const std::string& flag : options.given) {
    const bool is_for_all = contains(std::array{"--timeout", "--dry-run", "--watch", "--wait", "--output"}, flag);
    if (!is_for_all && action != UpgradeAction::Start)
      return fail(Fault::BadInput, "{} applies only to start; to change a running upgrade: kubectl edit driverupgrade",
                  flag);
  }
  if (action != UpgradeAction::Status || options.watch)
    DRAY_TRY(refuse_given(options, {"--output"}, "applies only to status, without --watch"));
  if (action == UpgradeAction::Pause || action == UpgradeAction::Abort)
    DRAY_TRY(refuse_given(options, {"--watch", "--wait"}, "applies only to start, status and resume"));
  if (action == UpgradeAction::Start && !options.given.contains("--daemonset"))
    return fail(Fault::BadInput, "name the driver with --daemonset NAMESPACE/NAME");
  fill_in_rules(options);
  options.upgrade.drain = options.nodes.rules;
  return {};
}

}  // namespace dray::cli
