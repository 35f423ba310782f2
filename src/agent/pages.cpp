#include "agent/pages.h"

#include "agent/metrics/amd_metrics.h"
#include "agent/metrics/dcgm_series.h"
#include "agent/metrics/metrics_page.h"
#include "agent/usage/usage_metrics.h"

namespace dray::agent {

telemetry::Pages pages_of(const Options& options, const SharedState& shared, const HealthMonitor& monitor,
                          const Samplers& samplers, const Latest<IdleTracker>& idle) {
  enum class Extent : bool { Usage, All };
  const auto metrics = [&](Extent extent) {
    const auto cards = shared.cards.get();
    const auto held = shared.container_devices.get();
    const HealthSnapshot health = monitor.snapshot();
    const Time now = os::now();
    std::string usage =
        render_metrics_page(options, *cards, *held, health, now) +
        render_usage_metrics(options, with_silent_cards(*cards, monitor, health.records), *held, *idle.get(), now);
    if (extent == Extent::Usage) return usage;
    return render_dcgm_series(options, *cards, *held, health, now) + usage +
           render_amd_metrics(options, *cards, *held, health.records, now) + shared.metrics.text();
  };
  return {{"/metrics", std::bind_front(metrics, Extent::All)},
          {"/usage", std::bind_front(metrics, Extent::Usage)},
          {"/health", [&]() -> Result<std::string> { return "OK\n" + DRAY_TRY(samplers.status()); }},
          {"/", [] { return "dray-agent: see /metrics and /health\n"; }}};
}

}  // namespace dray::agent
