#include "agent/usage/idle_loop.h"

#include "agent/state_file.h"
#include "api/codec/codec.h"
#include "telemetry/log.h"

namespace dray::agent {
namespace {

using namespace std::chrono_literals;

Result<api::IdleReport> read_idle_file(const std::filesystem::path& path) {
  return api::read_json(DRAY_TRY(os::read_file(path)), api::read_idle_report);
}

api::IdleReport load_idle_report(const std::filesystem::path& path) {
  const auto report = read_idle_file(path);
  if (!report && !failed_with(report, Fault::NotFound))
    log::warn("{}: {}; idle times start anew", path.string(), report.error().message);
  return report.value_or(api::IdleReport{});
}

/// The text changes once a minute while a device is idle, and not at all otherwise.
std::string idle_file_text(api::IdleReport report) {
  std::erase_if(report.devices, std::mem_fn(&api::QuietDevice::is_unmeasured));
  report.confirmed_at = report.devices.empty() ? Time{} : std::chrono::floor<std::chrono::minutes>(report.confirmed_at);
  return api::to_compact_json(api::idle_report_json(report));
}

}  // namespace

void track_idle_devices(const Options& options, SharedState& shared, Latest<IdleTracker>& published,
                        const std::stop_token& stop) {
  StateFile file(options.state_dir / "idle.json",
                 SourceStatus(shared, "idle-file", "idle times will start anew with the next agent"));
  file.assume_stored(idle_file_text({.delay = options.idle_delay}));
  IdleTracker tracker(std::max<Duration>(3 * options.interval, 3min), load_idle_report(file.path()));
  while (os::sleep_for(std::min<Duration>(options.interval / 2, 1s), stop)) {
    const Time now = os::now();
    tracker.observe(*shared.cards.get(), *shared.container_devices.get(), now);
    published.set(tracker);
    // Otherwise the times of the agent before this one would be lost before the first sample.
    if (!shared.cards.get()->empty()) file.store(idle_file_text(tracker.report(options.idle_delay, now)));
  }
}

}  // namespace dray::agent
