#include "controller/runtime/loop.h"

#include <algorithm>

#include "base/lookup.h"
#include "os/clock.h"
#include "telemetry/log.h"

namespace dray::controller {
namespace {

constexpr Duration measurement_interval = std::chrono::seconds(1);

std::string_view mechanism_of(const api::Features& features) {
  if (features.rules) return "DeviceTaintRules";
  return features.slice_taints ? "overlays that taint devices" : "overlays that hide devices";
}

}  // namespace

Loop::Loop(const MakeControllers& make_controllers, const Settings& settings, kube::Client& client, Mailbox& mailbox,
           telemetry::Metrics& metrics, Health& health, std::function<bool()> is_leader)
    : settings_(settings),
      mailbox_(mailbox),
      metrics_(metrics),
      health_(health),
      is_leader_(std::move(is_leader)),
      workers_(mailbox),
      writer_(client, workers_, metrics),
      prober_(client, workers_, health, settings),
      manager_(make_controllers, settings, os::now, writer_, metrics, [this] { prober_.invalidate(); }) {}

void Loop::run(const std::stop_token& stop) {
  using std::chrono::seconds;
  Time next_measurement;
  while (!stop.stop_requested()) {
    health_.begin_pass();
    const std::optional<Time> next = act_if_allowed();
    const Time now = os::now();
    const bool clock_went_back = now + measurement_interval < next_measurement;
    if (now >= next_measurement || clock_went_back) {
      manager_.measure();
      watches_.measure(metrics_);
      next_measurement = now + measurement_interval;
    }
    receive(mailbox_.collect(std::min(next.value_or(next_measurement), next_measurement) - os::now(), stop));
  }
  manager_.suspend();
  // Wait for the evictions that have been sent, and then for their events.
  workers_.wait_until_idle(seconds(1));
  receive(mailbox_.collect(seconds(0), stop));
  workers_.wait_until_idle(seconds(2));
  workers_.stop();
}

std::optional<Time> Loop::act_if_allowed() {
  const Result<> watches = watches_.check();
  health_.report(Obstacle::Watch, watches);
  const bool is_leader = is_leader_();
  // What a standby has probed may be days old.
  if (is_leader && !was_leader_) prober_.invalidate();
  was_leader_ = is_leader;

  const std::optional<api::Features> served = prober_.served();
  if (watches && is_leader && served) {
    if (!features_) features_ = choose_features(*served);
    return manager_.run(*features_);
  }
  features_.reset();
  manager_.suspend();
  // A standby probes too, so that it is ready only if it could take over.
  if (watches) prober_.probe_if_due(os::now());
  return std::nullopt;
}

api::Features Loop::choose_features(api::Features served) {
  api::Features usable = features_to_use(served, settings_);
  usable.rules = usable.rules && watches_.is_watching(api::Kind::Rule);
  if (served.rules && !usable.rules && settings_.trust_feature_gates && !settings_.use_rules.has_value())
    log::info("not using DeviceTaintRules; give --use-rules if the scheduler has the feature gate DRADeviceTaintRules");
  log::info("Kubernetes 1.{}: enforcing taints through {}", usable.server_minor,
            watches_.is_watching(api::Kind::Slice) ? mechanism_of(usable) : "agents alone, since there is no DRA API");
  return usable;
}

void Loop::receive(std::vector<Message> messages) {
  std::vector<api::Update> updates;
  for (Message& message : messages) {
    std::visit(Match{[&](api::Update& update) { updates.push_back(std::move(update)); },
                     [&](const kube::WatchHealth& health) { on_health(health, updates); },
                     [](const Completion& completion) { completion(); }},
               message);
  }
  for (const api::Update& update : updates) watches_.observe(update);
  if (!updates.empty()) manager_.apply(std::move(updates));
}

void Loop::on_health(const kube::WatchHealth& health, std::vector<api::Update>& updates) {
  watches_.observe(health);
  manager_.set_absent(health.kind, watches_.is_absent(health));
  if (watches_.is_absent(health)) updates.emplace_back(api::Listing{.kind = health.kind});
  // The API server may have been restarted with other feature gates.
  if (health.kind == api::Kind::Rule || health.kind == api::Kind::Slice) prober_.invalidate();
}

}  // namespace dray::controller
