#include "controller/runtime/health.h"

#include <string>
#include <utility>

#include "os/clock.h"
#include "telemetry/log.h"

namespace dray::controller {
namespace {

constexpr telemetry::Gauge leader_gauge{"dray_leader", "1 while this replica is the one that acts."};
constexpr telemetry::Gauge ready_gauge{"dray_ready", "1 while nothing keeps this replica from acting."};
constexpr telemetry::Gauge cannot_act_gauge{"dray_cannot_act",
                                            "1 for each reason that keeps this replica from acting."};
constexpr telemetry::Gauge loop_gauge{"dray_loop_pass_seconds",
                                      "How long the controller's loop has been in its present pass."};

std::unexpected<Error> stalled_for(Duration time) {
  return fail(Fault::Unavailable, "the controller's loop has been stalled for {}",
              format_duration(std::chrono::floor<std::chrono::seconds>(time)));
}

Result<std::string> page_of(const Result<>& state) {
  DRAY_TRY(state);
  return "ok\n";
}

}  // namespace

Health::Health(StallLimits limits) : limits_(limits) {
  report(Obstacle::Watch, fail(Fault::Unavailable, "the watches have not started yet"));
}

void Health::begin_pass() {
  const Duration last = pass_time();
  if (last >= limits_.readiness)
    log::warn("the loop was stalled for {}, and did not act meanwhile", format_duration(last));
  const std::scoped_lock lock(mutex_);
  pass_began_ = os::Steady::now();
}

void Health::report(Obstacle obstacle, const Result<>& state) {
  const std::scoped_lock lock(mutex_);
  if (state) {
    reported_.erase(obstacle);
  } else {
    reported_.insert_or_assign(obstacle, state.error());
  }
}

Duration Health::pass_time() const {
  const std::scoped_lock lock(mutex_);
  return std::chrono::floor<Duration>(os::Steady::now() - pass_began_);
}

std::map<Obstacle, Error> Health::obstacles() const {
  const Duration pass = pass_time();
  const std::scoped_lock lock(mutex_);
  std::map<Obstacle, Error> all = reported_;
  if (pass >= limits_.readiness) all.emplace(Obstacle::Stalled, stalled_for(pass).error());
  return all;
}

Result<> Health::readiness() const {
  const std::map<Obstacle, Error> all = obstacles();
  if (!all.empty()) return std::unexpected(all.begin()->second);
  return {};
}

Result<> Health::liveness() const {
  if (const Duration pass = pass_time(); pass >= limits_.liveness) return stalled_for(pass);
  return {};
}

void Health::measure(telemetry::Metrics& metrics) const {
  const std::map<Obstacle, Error> all = obstacles();
  metrics.set(ready_gauge, {}, all.empty() ? 1 : 0);
  metrics.set(loop_gauge, {}, std::chrono::duration<double>(pass_time()).count());
  for (std::size_t index = 0; index < obstacle_names.size(); ++index) {
    metrics.set(cannot_act_gauge, {{"reason", std::string(obstacle_names.at(index))}},
                all.contains(static_cast<Obstacle>(index)) ? 1 : 0);
  }
}

telemetry::Pages pages_for(telemetry::Metrics& metrics, const Health& health, std::function<bool()> leading) {
  const auto metrics_page = [&metrics, &health, leading = std::move(leading)] {
    metrics.set(leader_gauge, {}, leading() ? 1 : 0);
    health.measure(metrics);
    return metrics.text();
  };
  return {{"/metrics", metrics_page},
          {"/healthz", [&health] { return page_of(health.liveness()); }},
          {"/readyz", [&health] { return page_of(health.readiness()); }}};
}

}  // namespace dray::controller
