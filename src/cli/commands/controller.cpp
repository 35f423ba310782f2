#include "controller/controller.h"

#include <ranges>

#include <malloc.h>

#include "base/flag_reader.h"
#include "base/lookup.h"
#include "base/text.h"
#include "base/time.h"
#include "cli/commands.h"
#include "cli/input/flag_values.h"
#include "kube/leader_election.h"
#include "os/environment.h"
#include "os/signals.h"
#include "plan/limit.h"

namespace dray::cli::controller_command {
namespace {

using namespace std::chrono_literals;

Result<Duration> parse_lease_duration(std::string_view text) {
  const Duration duration = DRAY_TRY(parse_duration(text));
  if (duration < 2s || duration > 1h) return fail(Fault::BadInput, "use a duration from 2s to 1h");
  return duration;
}

Result<plan::AutoRepair> parse_auto_repair(std::string_view text) {
  constexpr std::array<std::string_view, 3> names{"off", "reset", "reboot"};
  if (const auto policy = enum_named<plan::AutoRepair>(names, to_lower(trim(text)))) return *policy;
  return fail(Fault::BadInput, "\"{}\" is not one of {}", text, join(names, ", "));
}

struct Arguments {
  /// Its `ids` and `election` are filled in by `run`, since they depend on the global flags.
  controller::Settings settings;
  bool leader_elect = true;
  Duration lease_duration = kube::LeaseSettings().duration;

  void declare(FlagSet& flags) {
    flags.value("--max-unavailable", "PERCENT",
                "The share of each model's cards that taints, upgrades and repairs may take out (25%)",
                into(settings.limit, plan::Limit::parse));
    flags.value("--metrics-address", "HOST:PORT", "Serve /metrics, /healthz and /readyz here (off by default)",
                into(settings.metrics_address, telemetry::ListenAddress::parse));
    flags.value("--web-config-file", "FILE", "TLS and passwords for that address, in the format of exporter-toolkit",
                into(settings.web_config_file, [](const std::string& text) { return Result<std::string>(text); }));
    flags.value("--max-overlays", "NUMBER", "With this many pools overlaid, patches for further pools wait (100)",
                into(settings.max_overlays, parse_count));
    flags.toggle("--trust-feature-gates", "Assume that the scheduler has the API server's feature gates (true)",
                 settings.trust_feature_gates);
    flags.toggle(
        "--use-rules",
        "Use DeviceTaintRules where the cluster has them (true, except on 1.35 and 1.36; =false uses overlays)",
        settings.use_rules);
    flags.toggle("--slice-watchdog", "Remember each node's pools, and report those that are lost (true)",
                 settings.watches_slices);
    flags.value("--slice-grace", "DURATION",
                "How long a pool may be missing, incomplete or empty on a Ready node before it counts as lost (70s)",
                into(settings.watchdog.grace, parse_duration));
    flags.value("--repair-driver", "DRIVER[=LABELS]",
                "Restart the plugin pod, which has these labels, of a lost pool; may be repeated",
                [this](const std::string& text) { return settings.watchdog.allow_repair(text); });
    flags.toggle("--restore-slices", "For those drivers, put back at once the slices that a starting kubelet deletes",
                 settings.watchdog.restores_slices);
    flags.value("--max-repairs", "NUMBER",
                "The most plugin pods that --repair-driver restarts in the whole fleet in ten minutes (5)",
                into(settings.watchdog.max_repairs, parse_count));
    flags.value("--auto-repair", "off|reset|reboot", "How far to go for a fault that an agent reports (off)",
                into(settings.auto_repair.policy, parse_auto_repair));
    flags.value("--auto-repair-wait-for-jobs", "DURATION", "How long such a repair lets jobs finish (no time)",
                into(settings.auto_repair.wait_for_jobs, parse_duration));
    flags.value("--auto-repair-window", "WINDOW", "When such a repair may evict, reset and reboot (at any time)",
                into(settings.auto_repair.window, parse_window));
    flags.toggle("--delete-rejected-pods", "Delete device pods that kubelet has rejected, where an owner replaces them",
                 settings.deletes_rejected_pods);
    flags.toggle("--leader-elect", "Act only while holding the lease (true; turn it off with =false)", leader_elect);
    flags.value("--leader-elect-lease-duration", "DURATION", "How long a standby waits for a dead leader (15s)",
                into(lease_duration, parse_lease_duration));
  }
};

Result<> run(const Arguments& arguments, const GlobalFlags& global) {
  const plan::WatchdogSettings& watchdog = arguments.settings.watchdog;
  if (watchdog.restores_slices &&
      std::ranges::none_of(watchdog.plugins | std::views::values, &plan::PluginPods::may_restart))
    return fail(Fault::BadInput,
                "--restore-slices needs a driver to do that for, as in --repair-driver gpu.nvidia.com");
  if (!arguments.settings.web_config_file.empty() && !arguments.settings.metrics_address)
    return fail(Fault::BadInput, "--web-config-file needs --metrics-address");
  const kube::Config config = DRAY_TRY(kube::load_config(global.config, os::Environment::of_process()));
  // The controller's thread frees what the watch threads allocate. With a malloc arena for each thread, it could not
  // reuse that memory.
  mallopt(M_ARENA_MAX, 1);  // NOLINT(concurrency-mt-unsafe): there are no other threads yet
  controller::Settings settings = arguments.settings;
  settings.ids = global.ids;
  if (arguments.leader_elect)
    settings.election = kube::LeaseSettings{.lease = global.lease, .duration = arguments.lease_duration};
  return os::until_signalled(
      [&](const std::stop_token& stop) { return controller::run(config, global.client, settings, stop); });
}

constexpr std::string_view examples = R"(
  dray controller
  dray controller --metrics-address :8080 --max-unavailable 10%)";

}  // namespace

const Command definition{
    .name = "controller",
    .summary =
        "Put DeviceTaints and patches in force, evict pods, and carry out upgrades and repairs; runs until stopped",
    .examples = examples,
    .declare = bind_arguments<Arguments, run>};

}  // namespace dray::cli::controller_command
