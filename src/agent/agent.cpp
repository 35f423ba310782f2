#include "agent/agent.h"

#include <thread>

#include "agent/health/health_report_writer.h"
#include "agent/health/kernel_log.h"
#include "agent/health/tainter.h"
#include "agent/metrics/attribution.h"
#include "agent/metrics/samplers.h"
#include "agent/pages.h"
#include "agent/plugins/plugin_loop.h"
#include "agent/repair/order_runner.h"
#include "agent/report/report_writer.h"
#include "agent/usage/idle_loop.h"
#include "base/text.h"
#include "os/clock.h"
#include "os/environment.h"
#include "os/files.h"
#include "telemetry/log.h"

namespace dray::agent {
namespace {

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

std::optional<api::AgentEndpoint> endpoint_of(const Options& options, const telemetry::Server& server) {
  if (options.pod.ns.empty() || options.pod.name.empty()) return std::nullopt;
  return api::AgentEndpoint{options.pod, options.pod_uid, server.port(), server.has_started_with_tls()};
}

}  // namespace

Result<> run(const Options& options, const std::stop_token& stop) {
  for (const std::string& warning : options.warnings) log::warn("{}", warning);
  const std::string boot_id = boot_id_of(options);
  SharedState shared;
  if (options.only_hands_back) return hand_back_resources(options, boot_id, shared, stop);
  HealthMonitor monitor(shared, options.health, options.state_dir / "health.json", boot_id);
  Samplers samplers(options, shared, monitor);
  const auto client = connect(options, shared);
  shared.is_node_awaited = client != nullptr;

  Latest<IdleTracker> idle;
  const auto server =
      DRAY_TRY(telemetry::Server::start(options.server, pages_of(options, shared, monitor, samplers, idle)));
  bool has_samplers = samplers.start_wanted(stop);
  log::info("serving /metrics and /health on {}:{}", options.server.address.host, server.port());

  {
    std::vector<std::jthread> threads;
    if (options.guards_restarts || options.uses_kubernetes)
      threads.emplace_back([&] { tend_device_plugins(options, boot_id, shared, stop); });
    if (client) threads.emplace_back([&] { sync_plugin_report(options, *client, shared, stop); });
    if (options.uses_kubernetes)
      threads.emplace_back([&] { track_container_devices(options, client.get(), shared, stop); });
    // A node without GPUs to read gets no HealthReport.
    while (!has_samplers && os::sleep_for(options.interval, stop)) has_samplers = samplers.start_wanted(stop);
    if (has_samplers && client) {
      threads.emplace_back([&] { reconcile_health_taints(options, *client, shared, monitor, stop); });
      threads.emplace_back(
          [&] { sync_health_report(options, *client, shared, {&monitor, &idle, endpoint_of(options, server)}, stop); });
      threads.emplace_back([&] { carry_out_orders(options, shared, monitor, stop); });
    }
    if (has_samplers && options.uses_kubernetes)
      threads.emplace_back([&] { track_idle_devices(options, shared, idle, stop); });
    if (has_samplers && !options.kernel_log.empty())
      threads.emplace_back([&] { follow_kernel_log(options, shared, monitor, stop); });
    while (os::sleep_for(options.interval, stop)) samplers.start_wanted(stop);
  }
  const std::string hanging = samplers.await_end();
  log::info("stopped{}", hanging.empty() ? "" : fmt::format(", with a call to {} still hanging", hanging));
  if (!hanging.empty()) std::_Exit(0);
  return {};
}

}  // namespace dray::agent
