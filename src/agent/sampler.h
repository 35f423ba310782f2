#pragma once

#include <stop_token>

#include "agent/monitor.h"
#include "agent/options.h"
#include "kube/clock.h"
#include "nvml/session.h"

namespace dray::agent {

/// The one thread that calls NVML. Nothing ever waits for it.
class Sampler {
 public:
  Sampler(const Options& options, Board& board, Monitor& monitor);

  void run(const std::stop_token& stop);
  /// On another thread: counts a card as lost while a call about it hangs.
  void watch_for_hangs(const std::stop_token& stop) const;

  /// From any thread: a line on how NVML fares. An error means that only a restart of the agent can help.
  [[nodiscard]] Result<std::string> status() const;

 private:
  [[nodiscard]] bool hangs() const;
  [[nodiscard]] bool must_let_go() const;
  [[nodiscard]] Result<nvml::Session> open() const;
  /// Until it fails, or must let go.
  [[nodiscard]] Result<> use(nvml::Session& session, const std::stop_token& stop);
  [[nodiscard]] Result<> sample(nvml::Session& session);
  void place_processes(gpu::Engine& engine) const;

  const Options& options_;
  Board& board_;
  Monitor& monitor_;
  Source source_;
  Source cards_source_;
  Source events_source_;
  Latest<Result<std::string>> status_;
  /// The index of the card that NVML is being asked about.
  std::atomic<std::optional<unsigned>> reading_;
  /// When a call last returned, while NVML is loaded.
  std::atomic<kube::Steady::time_point> heartbeat_ = kube::Steady::time_point::max();
};

}  // namespace dray::agent
