#include "agent/pages.h"

#include "agent/metrics/amd_metrics.h"
#include "agent/metrics/card_metrics.h"
#include "agent/metrics/dcgm_series.h"
#include "agent/usage/usage_metrics.h"

namespace dray::agent {
namespace {

/// A page that outgrows its buffer is in memory twice while it is moved. Room that it does not fill costs nothing.
constexpr std::size_t room_for_metrics = std::size_t{4} << 20U;

}  // namespace

telemetry::Pages pages_of(const Options& options, const SharedState& shared, const HealthMonitor& monitor,
                          const Samplers& samplers, const Latest<IdleTracker>& idle) {
  enum class Extent : bool { Usage, All };
  const auto metrics = [&](Extent extent) {
    const auto cards = shared.cards.get();
    const auto held = shared.container_devices.get();
    const HealthSnapshot health = monitor.snapshot();
    const Time now = os::now();
    telemetry::Exposition page(extent == Extent::All ? room_for_metrics : 0);
    if (extent == Extent::All) {
      write_dcgm_series(page, options, *cards, *held, health, now);
      write_amd_metrics(page, options, *cards, *held, health.records, now);
    }
    write_card_metrics(page, options, *cards, *held, health, now);
    write_usage_metrics(page, options, with_silent_cards(*cards, monitor, health.records), *held, *idle.get(), now);
    return std::move(page).text() + (extent == Extent::All ? shared.metrics.text() : "");
  };
  return {{"/metrics", std::bind_front(metrics, Extent::All)},
          {"/usage", std::bind_front(metrics, Extent::Usage)},
          {"/health", [&]() -> Result<std::string> { return "OK\n" + DRAY_TRY(samplers.status()); }},
          {"/", [] { return "dray-agent: see /metrics and /health\n"; }}};
}

}  // namespace dray::agent
