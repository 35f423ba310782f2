#pragma once

#include <future>
#include <thread>

#include "agent/metrics/sampler.h"

namespace dray::agent {

/// A sampler for each vendor, on threads of its own, so that one driver's hang does not stop the other's samples.
class Samplers {
 public:
  Samplers(const Options& options, SharedState& shared, HealthMonitor& monitor);

  /// Starts each sampler for which the node has a use by now, and returns whether any runs. A driver may be loaded
  /// long after the agent has started, so call this again from time to time.
  bool start_wanted(const std::stop_token& stop);
  /// After the stop: waits a moment for the samplers, and returns the name of a backend that hangs; empty if none does.
  /// While one hangs, this object cannot be destroyed.
  [[nodiscard]] std::string await_end();

  /// A line for NVML, and one for amdgpu if that is read, from any thread. An error means that only a restart can help.
  [[nodiscard]] Result<std::string> status() const;

 private:
  struct Entry {
    Entry(const Options& options, gpu::BackendFactory factory, SharedState& shared, HealthMonitor& monitor)
        : sampler(options, std::move(factory), shared, monitor) {}

    Sampler sampler;
    std::atomic<bool> is_started = false;
    std::jthread watchdog;
    std::future<void> sampling;
  };

  [[nodiscard]] bool wants_nvml() const;
  [[nodiscard]] bool wants_amdgpu() const;
  static void start(Entry& entry, const std::stop_token& stop);

  const Options& options_;
  const HealthMonitor& monitor_;
  Entry nvml_;
  Entry amdgpu_;
};

}  // namespace dray::agent
