#include <filesystem>

#include "api/labels.h"
#include "base/flag_reader.h"
#include "base/lookup.h"
#include "base/text.h"
#include "cli/cluster/add_taint.h"
#include "cli/cluster/cluster.h"
#include "cli/cluster/deadline.h"
#include "cli/cluster/node_cordon.h"
#include "cli/cluster/node_drain.h"
#include "cli/commands.h"
#include "cli/input/flag_values.h"
#include "cli/input/node_targets.h"
#include "cli/input/read_flags.h"
#include "cli/input/write_flags.h"
#include "cli/output/console.h"
#include "cli/write_options.h"
#include "os/environment.h"
#include "plan/taint/edit.h"

namespace dray::cli::drain_command {
namespace {

struct Arguments {
  QueryFlags targets;
  TaintFlags taint;
  WriteOptions write{.timeout = std::nullopt};
  FlagHandle timeout_flag;
  FlagHandle output_flag;
  EvictionFlags eviction;
  NodeDrainFlags node_drain;
  std::optional<api::LabelSelector> pod_selector;
  /// Do nothing unless this kernel module is loaded on the machine that runs the command.
  std::string kernel_module;
  FlagHandle node_only_flags;

  void declare(FlagSet& flags) {
    targets.declare(flags);
    taint.declare(flags);
    timeout_flag = declare_write_options(flags, write);
    output_flag = declare_manifest_format(flags, write);
    eviction.declare(flags);
    node_only_flags = flags.group([&] {
      node_drain.declare(flags);
      flags.value("--pod-selector", "LABELS", "On a node: evict only the device pods with these labels",
                  into(pod_selector, parse_selector));
      flags.value("--if-module-loaded", "NAME", "On a node: do nothing unless this kernel module is loaded here",
                  into(kernel_module, non_empty));
    });
  }
};

Result<> run_on_devices(const Arguments& arguments, const GlobalFlags& global) {
  DRAY_TRY(arguments.node_only_flags.refuse("applies only to node/NAME"));
  if (arguments.taint.expires_in && arguments.taint.expires_in <= arguments.eviction.request.wait_for_jobs)
    return fail(Fault::BadInput,
                "--expires-in would end the drain before its deadline; make it longer than --wait-for-jobs, as in: "
                "--wait-for-jobs 6h --expires-in 12h");
  plan::TaintRequest request =
      arguments.taint.request_for({.key = std::string(api::keys::cordoned), .effect = api::Effect::NoExecute});
  request.eviction = arguments.eviction.request;
  request.only_escalate = true;
  return add_taint(global, {.purpose = TaintPurpose::Drain,
                            .query = arguments.targets.query,
                            .request = std::move(request),
                            .write = arguments.write,
                            .follows_labels = arguments.taint.follows_labels});
}

/// Takes the same words as Go's strconv.ParseBool.
Result<bool> parse_bool(const std::string& text) {
  if (contains(std::array{"1", "t", "true"}, to_lower(text))) return true;
  if (contains(std::array{"0", "f", "false"}, to_lower(text))) return false;
  return fail(Fault::BadInput, "\"{}\" is neither true nor false", text);
}

/// DRAIN_TIMEOUT_SECONDS holds a Go duration for k8s-driver-manager, in spite of its name. A bare number is seconds.
Result<std::optional<Duration>> parse_seconds(const std::string& text) {
  return parse_timeout(parse_integer(text) ? text + "s" : text);
}

/// Leaves the field as it is if the variable is unset or empty.
template <class Field, class Parse>
Result<> read_variable(const os::Environment& environment, std::string_view name, Field& field, Parse parse) {
  const std::string text(trim(environment[name]));
  if (!text.empty()) field = DRAY_TRY(within(name, parse(text)));
  return {};
}

/// Fills in the flags that were not given from the environment variables of NVIDIA's k8s-driver-manager.
Result<Arguments> with_driver_manager_variables(Arguments arguments, const os::Environment& environment) {
  plan::ConsentRequest& consent = arguments.eviction.request.consent;
  if (!consent.force.has_value()) DRAY_TRY(read_variable(environment, "DRAIN_USE_FORCE", consent.force, parse_bool));
  if (!consent.delete_empty_dir_data.has_value())
    DRAY_TRY(read_variable(environment, "DRAIN_DELETE_EMPTYDIR_DATA", consent.delete_empty_dir_data, parse_bool));
  if (!arguments.pod_selector)
    DRAY_TRY(read_variable(environment, "DRAIN_POD_SELECTOR_LABEL", arguments.pod_selector, parse_selector));
  if (!arguments.timeout_flag.was_given())
    DRAY_TRY(read_variable(environment, "DRAIN_TIMEOUT_SECONDS", arguments.write.timeout, parse_seconds));
  return arguments;
}

/// Why the drain has nothing to do; empty if it must go ahead.
Result<std::string> reason_to_skip(const Arguments& arguments, const NodeTargets& nodes,
                                   const os::Environment& environment) {
  bool is_enabled = true;
  if (nodes.is_in_driver_pod) DRAY_TRY(read_variable(environment, "ENABLE_GPU_POD_EVICTION", is_enabled, parse_bool));
  if (!is_enabled) return "ENABLE_GPU_POD_EVICTION is false";
  if (arguments.kernel_module.empty()) return "";
  std::error_code error;
  const bool is_loaded = std::filesystem::exists("/sys/module/" + arguments.kernel_module, error);
  if (is_loaded || error) return "";
  return fmt::format("kernel module {} is not loaded, so no pod can be using it", arguments.kernel_module);
}

plan::NodeDrainRequest node_drain_for(const Arguments& arguments, const NodeTargets& nodes) {
  plan::NodeDrainRequest drain{.rules = arguments.node_drain.rules(arguments.targets.query.driver),
                               .consent = arguments.eviction.request.consent,
                               .pod_selector = arguments.pod_selector.value_or(api::LabelSelector{}),
                               .wait_for_jobs = arguments.eviction.request.wait_for_jobs};
  // k8s-driver-manager always leaves DaemonSets' pods in place.
  if (nodes.is_in_driver_pod) drain.consent.ignore_daemon_sets = drain.consent.ignore_daemon_sets.value_or(true);
  return drain;
}

Result<> run_on_nodes(const Arguments& given, const GlobalFlags& global, const NodeTargets& nodes,
                      const os::Environment& environment) {
  DRAY_TRY(given.taint.device_only_flags.refuse(applies_to_devices_only));
  DRAY_TRY(given.eviction.device_only_flags.refuse(applies_to_devices_only));
  DRAY_TRY(given.output_flag.refuse(nodes_have_no_manifest));
  const Arguments arguments = DRAY_TRY(with_driver_manager_variables(given, environment));
  const std::string skipped = DRAY_TRY(reason_to_skip(arguments, nodes, environment));
  if (!skipped.empty()) {
    print_line("nothing to do: " + skipped);
    return {};
  }
  plan::OrderRequest request = arguments.taint.request_for_nodes();
  const plan::NodeDrainRequest& drain = request.drain.emplace(node_drain_for(arguments, nodes));
  const Cluster cluster = DRAY_TRY(Cluster::connect(global));
  const Deadline deadline(arguments.write.timeout);
  DRAY_TRY(check_drained_drivers(cluster, drain.rules));
  const NodeCommand command = DRAY_TRY(prepare_node_command(cluster, nodes, request, arguments.write.dry_run));
  if (request.start_at) {
    DRAY_TRY(plan_for_later(cluster, command, deadline));
    return preview_planned_drain(cluster, command, deadline);
  }
  // All nodes are cordoned before any is drained, so that no pod moves from one of them to the next.
  DRAY_TRY(cordon_nodes(cluster, command, deadline));
  return drain_nodes(cluster, command, deadline);
}

Result<> run(const Arguments& arguments, const GlobalFlags& global) {
  DRAY_TRY(refuse_namespace(global));
  const os::Environment environment = os::Environment::of_process();
  const NodeTargets nodes = DRAY_TRY(node_targets_or_own_node(arguments.targets, environment));
  return nodes.empty() ? run_on_devices(arguments, global) : run_on_nodes(arguments, global, nodes, environment);
}

constexpr std::string_view examples = R"(
  dray drain GPU-20f3 --dry-run
  dray drain GPU-20f3 --timeout 10m
  dray drain GPU-20f3 --force --delete-emptydir-data
  dray drain GPU-20f3 --wait-for-jobs 6h
  dray drain node/n1 --ignore-daemonsets --driver gpu.nvidia.com
  dray drain node -l rack=r1 --start-at "Sat 06:00 Europe/Berlin")";

}  // namespace

const Command definition{
    .name = "drain",
    .summary = "Cordon a device or a node, evict the pods that use its devices, and wait until those are released",
    .examples = examples,
    .declare = bind_arguments<Arguments, run>};

}  // namespace dray::cli::drain_command
