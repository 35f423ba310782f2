#include "agent/metrics/samplers.h"

#include "amdgpu/backend.h"
#include "amdgpu/pci_bus.h"
#include "nvml/backend.h"

namespace dray::agent {

Samplers::Samplers(const Options& options, SharedState& shared, HealthMonitor& monitor)
    : options_(options),
      monitor_(monitor),
      nvml_(options, nvml::backend_factory(options.nvml_libraries, options.sampling), shared, monitor),
      amdgpu_(options, amdgpu::backend_factory(options.sys), shared, monitor) {}

/// A missing NVML is worth a complaint on every node but one whose GPUs are all AMD's.
bool Samplers::wants_nvml() const {
  using enum gpu::Vendor;
  if (!options_.uses_nvml) return false;
  return monitor_.expects_cards_of(Nvidia) || amdgpu::has_gpu_of(Nvidia, options_.sys) ||
         !amdgpu::has_gpu_of(Amd, options_.sys);
}

bool Samplers::wants_amdgpu() const {
  if (!options_.uses_amdgpu) return false;
  const auto cards = amdgpu::list_cards(options_.sys);
  return (cards && !cards->empty()) || monitor_.expects_cards_of(gpu::Vendor::Amd);
}

void Samplers::start(Entry& entry, const std::stop_token& stop) {
  entry.watchdog = std::jthread([&entry, stop] { entry.sampler.watch_for_hangs(stop); });
  entry.sampling = std::async(std::launch::async, [&entry, stop] { entry.sampler.run(stop); });
  entry.is_started = true;
}

bool Samplers::start_wanted(const std::stop_token& stop) {
  if (!nvml_.is_started && wants_nvml()) start(nvml_, stop);
  if (!amdgpu_.is_started && wants_amdgpu()) start(amdgpu_, stop);
  return nvml_.is_started || amdgpu_.is_started;
}

std::string Samplers::await_end() {
  const auto deadline = os::Steady::now() + std::chrono::seconds(2);
  for (const Entry* entry : {&nvml_, &amdgpu_}) {
    if (entry->is_started && entry->sampling.wait_until(deadline) != std::future_status::ready)
      return entry->sampler.backend_name();
  }
  return "";
}

Result<std::string> Samplers::status() const {
  std::string lines = "NVML is not used\n";
  if (nvml_.is_started) lines = DRAY_TRY(nvml_.sampler.status()) + "\n";
  if (amdgpu_.is_started) lines += DRAY_TRY(amdgpu_.sampler.status()) + "\n";
  return lines;
}

}  // namespace dray::agent
