#include "agent/agent.h"

#include <future>
#include <thread>

#include "agent/health/health_report_writer.h"
#include "agent/health/kernel_log.h"
#include "agent/health/tainter.h"
#include "agent/metrics/attribution.h"
#include "agent/metrics/metrics_page.h"
#include "agent/metrics/sampler.h"
#include "agent/plugins/plugin_loop.h"
#include "agent/repair/order_runner.h"
#include "agent/report/report_writer.h"
#include "agent/usage/idle_loop.h"
#include "agent/usage/usage_metrics.h"
#include "base/text.h"
#include "nvml/backend.h"
#include "os/clock.h"
#include "os/environment.h"
#include "os/files.h"
#include "telemetry/log.h"

namespace dray::agent {
namespace {

using namespace std::chrono_literals;

std::unique_ptr<kube::Client> connect(const Options& options, SharedState& shared) {
  if (!options.uses_kubernetes) return nullptr;
  const auto config = kube::load_config(options.config, os::Environment::of_process());
  if (!SourceStatus(shared, "kubeconfig", "pod details come from kubelet alone, and no GPU is tainted").report(config))
    return nullptr;
  return std::make_unique<kube::Client>(
      *config, kube::ClientOptions{.qps = 10, .burst = 60, .user_agent = "dray-agent/" DRAY_VERSION});
}

/// The kernel's ID of this boot; empty if it cannot be read.
std::string boot_id_of(const Options& options) {
  return std::string(trim(os::read_file(options.proc / "sys/kernel/random/boot_id").value_or("")));
}

}  // namespace

Result<> run(const Options& options, const std::stop_token& stop) {
  for (const std::string& warning : options.warnings) log::warn("{}", warning);
  const std::string boot_id = boot_id_of(options);
  SharedState shared;
  if (options.only_hands_back) return hand_back_resources(options, boot_id, shared, stop);
  HealthMonitor monitor(shared, options.health, options.state_dir / "health.json", boot_id);
  Sampler sampler(options, nvml::backend_factory(options.nvml_libraries), shared, monitor);
  const auto client = connect(options, shared);
  shared.is_node_awaited = client != nullptr;

  Latest<IdleTracker> idle;
  const auto usage = [&] {
    return render_usage_metrics(options, *shared.cards.get(), *shared.container_devices.get(), *idle.get(), os::now());
  };
  const auto metrics = [&] {
    return render_metrics_page(options, *shared.cards.get(), *shared.container_devices.get(), monitor.snapshot(),
                               os::now()) +
           usage() + shared.metrics.text();
  };
  const auto health = [&]() -> Result<std::string> {
    if (!options.uses_nvml) return "OK\nNVML is not used\n";
    return fmt::format("OK\n{}\n", DRAY_TRY(sampler.status()));
  };
  const auto server = DRAY_TRY(
      telemetry::Server::start(options.server, {{"/metrics", metrics},
                                                {"/usage", metrics},
                                                {"/health", health},
                                                {"/", [] { return "dray-agent: see /metrics and /health\n"; }}}));
  log::info("serving /metrics and /health on {}:{}", options.server.address.host, server.port());

  std::future<void> sampling;
  {
    std::vector<std::jthread> threads;
    if (options.guards_restarts || options.uses_kubernetes)
      threads.emplace_back([&] { tend_device_plugins(options, boot_id, shared, stop); });
    if (client) threads.emplace_back([&] { sync_plugin_report(options, *client, shared, stop); });
    if (options.uses_kubernetes)
      threads.emplace_back([&] { track_container_devices(options, client.get(), shared, stop); });
    if (options.uses_nvml) {
      if (client) {
        threads.emplace_back([&] { reconcile_health_taints(options, *client, shared, monitor, stop); });
        threads.emplace_back([&] {
          sync_health_report(options, *client, shared,
                             {&monitor, &idle,
                              options.pod.name.empty()
                                  ? std::nullopt
                                  : std::optional(api::AgentEndpoint{options.pod, options.pod_uid, server.port()})},
                             stop);
        });
        threads.emplace_back([&] { carry_out_orders(options, shared, monitor, stop); });
      }
      threads.emplace_back([&] { track_idle_devices(options, shared, idle, stop); });
      if (!options.kernel_log.empty())
        threads.emplace_back([&] { follow_kernel_log(options.kernel_log, shared, monitor, stop); });
      threads.emplace_back([&] { sampler.watch_for_hangs(stop); });
      sampling = std::async(std::launch::async, [&] { sampler.run(stop); });
    }
    while (os::sleep_for(1h, stop)) {
    }
  }
  const bool hangs = sampling.valid() && sampling.wait_for(2s) != std::future_status::ready;
  log::info("stopped{}", hangs ? ", with a call to NVML still hanging" : "");
  if (hangs) std::_Exit(0);
  return {};
}

}  // namespace dray::agent
