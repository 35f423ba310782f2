#include "controller/controller.h"

#include <random>
#include <thread>

#include "controller/all_controllers.h"
#include "controller/runtime/health.h"
#include "controller/runtime/loop.h"
#include "kube/read.h"
#include "os/environment.h"
#include "telemetry/log.h"

namespace dray::controller {
namespace {

Result<> lead(kube::LeaderElection& election, Mailbox& mailbox, Health& health, const std::stop_token& stop) {
  const auto on_waiting = [&](const Error& reason) {
    log::info("standing by: {}", reason.message);
    // A standby is ready, unless it could never take over.
    health.report(Obstacle::Lease, reason.fault == Fault::Conflict
                                       ? Result<>{}
                                       : within("cannot take the lease", Result<>(std::unexpected(reason))));
  };
  if (!election.acquire(stop, on_waiting)) return {};
  log::info("elected leader");
  health.report(Obstacle::Lease, {});
  mailbox.post([] {});  // Wakes the loop.
  return election.hold(stop);
}

}  // namespace

Result<> run(const kube::Config& config, kube::ClientOptions client_options, const Settings& settings,
             const std::stop_token& stop) {
  kube::LeaseSettings lease = settings.election.value_or(kube::LeaseSettings{});
  lease.annotations.emplace(api::keys::max_unavailable, fmt::format("{}%", settings.limit.percent));
  client_options.on_warning = [](std::string_view warning) { log::warn("the server warns: {}", warning); };
  kube::Client lease_client(config, {.timeout = lease.duration / 3,
                                     .plugin_timeout = client_options.plugin_timeout,
                                     .user_agent = client_options.user_agent});
  kube::LeaderElection election(lease_client, lease, fmt::format("{}_{:08x}", os::host_name(), std::random_device()()));
  const auto leading = [&] { return !settings.election || election.leading(); };
  client_options.may_write = leading;
  kube::Client client(config, client_options);
  if (const auto minor = kube::server_minor(client, stop); !minor) {
    return stop.stop_requested() ? Result<>{} : std::unexpected(minor.error());
  }

  telemetry::Metrics metrics;
  Health health;
  Mailbox mailbox;
  Loop loop(all_controllers, settings, client, mailbox, metrics, health, leading);
  std::optional<telemetry::Server> server;
  if (settings.metrics_address) {
    const telemetry::ServerOptions options{.address = *settings.metrics_address,
                                           .probes = {"/healthz", "/readyz"},
                                           .web_config_file = settings.web_config_file};
    server = DRAY_TRY(telemetry::Server::start(options, pages_for(metrics, health, leading)));
    log::info("serving /metrics, /healthz and /readyz on {}:{}", settings.metrics_address->host, server->port());
  }
  log::info("watching {}", config.endpoint.url);
  std::vector<std::jthread> watches = start_watches(client, mailbox);
  if (settings.watchdog.restores_slices) watches.push_back(watch_kubelet_starts(client, mailbox));

  std::stop_source end;
  const std::stop_callback forward(stop, [&] { end.request_stop(); });
  Result<> outcome;
  {
    const std::jthread elector([&](const std::stop_token& resign) {
      if (settings.election) outcome = lead(election, mailbox, health, resign);
      if (!outcome) end.request_stop();
    });
    loop.run(end.get_token());
  }
  if (settings.election && outcome) {
    if (const auto released = election.release(); !released)
      log::warn("cannot release the lease: {}", released.error().message);
  }
  log::info("stopped");
  return outcome;
}

}  // namespace dray::controller
