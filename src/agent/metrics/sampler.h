#pragma once

#include <stop_token>

#include "agent/health/health_monitor.h"
#include "agent/options.h"
#include "gpu/backend.h"
#include "os/clock.h"

namespace dray::agent {

/// Samples one vendor's cards through a backend, for the metrics and the health monitor. Only the thread that calls
/// `run` uses the backend, and no other thread waits for it, since a call to a driver may hang for good.
class Sampler {
 public:
  Sampler(const Options& options, gpu::BackendFactory factory, SharedState& shared, HealthMonitor& monitor);

  void run(const std::stop_token& stop);
  /// Runs on a second thread, and counts a card as lost while a call about it hangs.
  void watch_for_hangs(const std::stop_token& stop) const;

  /// One line on the state of the backend, from any thread. An error means that only a restart of the agent can help.
  [[nodiscard]] Result<std::string> status() const;
  [[nodiscard]] const std::string& backend_name() const { return factory_.name; }

 private:
  [[nodiscard]] bool is_hanging() const;
  [[nodiscard]] bool must_release_driver() const;
  /// Fails while the driver must be left alone.
  [[nodiscard]] bool try_take_driver();
  void wait_while_released(const std::stop_token& stop);
  /// Opens the backend and samples until it fails, the driver must be released, or the agent stops.
  [[nodiscard]] Result<> run_backend(const std::stop_token& stop);
  [[nodiscard]] Result<> sample_cards(gpu::Backend& backend);
  /// Counts the cards that the driver refuses without a reason as lost, unless it refuses them all.
  [[nodiscard]] Result<> judge_refusals(gpu::Backend& backend, const std::map<unsigned, Error>& refusals,
                                        unsigned count);
  [[nodiscard]] bool is_passed_through(const std::string& pci_address) const;
  void find_pods_of_processes(gpu::DeviceSample& sample) const;

  const Options& options_;
  gpu::BackendFactory factory_;
  SharedState& shared_;
  HealthMonitor& monitor_;
  /// The latest samples, sorted by index, as the shared state has them.
  std::vector<gpu::Card> cards_;
  SourceStatus source_;
  SourceStatus cards_source_;
  SourceStatus events_source_;
  /// True once the backend has worked or the driver has been released: from then on, the driver can be replaced.
  bool library_may_be_outdated_ = false;
  bool has_read_a_card_ = false;
  Latest<Result<std::string>> status_;
  /// The index of the card that the backend is being asked about.
  std::atomic<std::optional<unsigned>> card_being_read_;
  /// When a call to the backend last returned; the far future while the backend is closed.
  std::atomic<os::Steady::time_point> heartbeat_ = os::Steady::time_point::max();
};

}  // namespace dray::agent
