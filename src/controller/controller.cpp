#include "controller/controller.h"

#include <random>
#include <thread>

#include "controller/loop.h"
#include "kube/read.h"
#include "telemetry/log.h"

namespace dray::controller {
namespace {

std::vector<std::jthread> start_watches(kube::Client& client, Mailbox& mailbox) {
  std::vector<std::jthread> threads;
  threads.reserve(watched_kinds.size());
  for (const api::Kind kind : watched_kinds) {
    threads.emplace_back([&client, &mailbox, kind](const std::stop_token& stop) {
      const kube::WatchHandlers handlers{
          .on_update = [&](api::Update update) { mailbox.post(std::move(update)); },
          .on_health = [&](kube::WatchHealth health) { mailbox.post(std::move(health)); }};
      // A DeviceTaint or an upgrade that was removed during an outage must not get one more eviction in.
      const bool gives_orders = kind == api::Kind::DeviceTaint || kind == api::Kind::Upgrade;
      kube::watch(client, kind, handlers,
                  {.relist_after_outage = gives_orders,
                   .spares_unchanged = true,
                   .keep = fleet::is_relevant_to_upgrades,
                   .trim = fleet::drop_scheduling_details},
                  stop);
    });
  }
  return threads;
}

Result<> lead(kube::Election& election, Mailbox& mailbox, const std::stop_token& stop) {
  if (!election.acquire(stop, [](const std::string& reason) { log::info("standing by: {}", reason); })) return {};
  log::info("elected leader");
  mailbox.post([] {});
  return election.hold(stop);
}

telemetry::Pages pages_for(const telemetry::Metrics& metrics, const Loop& loop) {
  return {{"/metrics", [&] { return metrics.text(); }},
          {"/healthz", [] { return "ok\n"; }},
          {"/readyz", [&]() -> Result<std::string> {
             DRAY_TRY(loop.readiness());
             return "ok\n";
           }}};
}

}  // namespace

Result<> run(const kube::Config& config, kube::ClientOptions client_options, const Settings& settings,
             const std::stop_token& stop) {
  const kube::LeaseSettings lease = settings.election.value_or(kube::LeaseSettings{});
  client_options.on_warning = [](std::string_view warning) { log::warn("the server warns: {}", warning); };
  kube::Client lease_client(config, {.timeout = lease.duration / 3, .user_agent = client_options.user_agent});
  kube::Election election(lease_client, lease, fmt::format("{}_{:08x}", kube::host_name(), std::random_device()()));
  const auto leading = [&] { return !settings.election || election.leading(); };
  client_options.may_write = leading;
  kube::Client client(config, client_options);
  if (const auto minor = kube::server_minor(client, stop); !minor) {
    return stop.stop_requested() ? Result<>{} : std::unexpected(minor.error());
  }

  telemetry::Metrics metrics;
  Mailbox mailbox;
  std::optional<Workers> workers(std::in_place, mailbox);
  Loop loop(mailbox, {client, *workers, metrics}, settings, leading);
  std::optional<telemetry::Server> server;
  if (settings.metrics_address) {
    server = DRAY_TRY(telemetry::Server::start(*settings.metrics_address, pages_for(metrics, loop)));
    log::info("serving /metrics, /healthz and /readyz on {}:{}", settings.metrics_address->host, server->port());
  }
  log::info("watching {}", config.endpoint.url);
  const std::vector<std::jthread> watches = start_watches(client, mailbox);

  std::stop_source end;
  const std::stop_callback forward(stop, [&] { end.request_stop(); });
  Result<> outcome;
  {
    const std::jthread elector([&](const std::stop_token& resign) {
      if (settings.election) outcome = lead(election, mailbox, resign);
      if (!outcome) end.request_stop();
    });
    loop.run(end.get_token());
    workers.reset();
  }
  if (settings.election && outcome) {
    if (const auto released = election.release(); !released)
      log::warn("cannot release the lease: {}", released.error().message);
  }
  log::info("stopped");
  return outcome;
}

}  // namespace dray::controller
