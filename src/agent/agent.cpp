#include "agent/agent.h"

#include <future>
#include <thread>

#include "agent/attribution.h"
#include "agent/guard.h"
#include "agent/kernel_log.h"
#include "agent/page.h"
#include "agent/sampler.h"
#include "agent/tainter.h"
#include "base/text.h"
#include "kube/host.h"
#include "telemetry/log.h"

namespace dray::agent {
namespace {

using namespace std::chrono_literals;

std::unique_ptr<kube::Client> connect(const Options& options, Board& board) {
  if (!options.uses_kubernetes) return nullptr;
  const auto config = kube::load_config(options.config, kube::Environment::of_process());
  if (!Source(board, "kubeconfig", "pods are known only as far as kubelet tells, and no GPU is tainted").report(config))
    return nullptr;
  return std::make_unique<kube::Client>(
      *config, kube::ClientOptions{.qps = 10, .burst = 60, .user_agent = "dray-agent/" DRAY_VERSION});
}

/// Empty if it cannot be read.
std::string boot_id_of(const Options& options) {
  return std::string(trim(kube::read_file(options.proc / "sys/kernel/random/boot_id").value_or("")));
}

}  // namespace

Result<> run(const Options& options, const std::stop_token& stop) {
  for (const std::string& warning : options.warnings) log::warn("{}", warning);
  const std::string boot_id = boot_id_of(options);
  Board board;
  Monitor monitor(board, options.health, options.state_dir / "health.json", boot_id);
  Sampler sampler(options, board, monitor);
  const auto client = connect(options, board);

  const auto metrics = [&] {
    return render_page(options, *board.cards.get(), *board.tenancies.get(), monitor.report(), kube::now()) +
           board.metrics.text();
  };
  const auto health = [&]() -> Result<std::string> { return fmt::format("OK\n{}\n", DRAY_TRY(sampler.status())); };
  const auto server = DRAY_TRY(telemetry::Server::start(
      options.address,
      {{"/metrics", metrics}, {"/health", health}, {"/", [] { return "dray-agent: see /metrics and /health\n"; }}}));
  log::info("serving /metrics and /health on {}:{}", options.address.host, server.port());

  std::future<void> sampling;
  {
    std::vector<std::jthread> threads;
    if (options.guards) threads.emplace_back([&] { guard_restarts(options, boot_id, board, stop); });
    if (options.uses_kubernetes) threads.emplace_back([&] { attribute(options, client.get(), board, stop); });
    if (options.uses_nvml) {
      if (client) threads.emplace_back([&] { keep_taints(options, *client, board, monitor, stop); });
      if (!options.kernel_log.empty())
        threads.emplace_back([&] { follow_kernel_log(options.kernel_log, board, monitor, stop); });
      threads.emplace_back([&] { sampler.watch_for_hangs(stop); });
      sampling = std::async(std::launch::async, [&] { sampler.run(stop); });
    }
    while (kube::pause_for(1h, stop)) {
    }
  }
  const bool hangs = sampling.valid() && sampling.wait_for(2s) != std::future_status::ready;
  log::info("stopped{}", hangs ? ", with a call to NVML still hanging" : "");
  if (hangs) std::_Exit(0);
  return {};
}

}  // namespace dray::agent
