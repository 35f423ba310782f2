#include "controller/loop.h"

#include <algorithm>

#include "base/lookup.h"
#include "controller/instruments.h"
#include "kube/write.h"
#include "telemetry/log.h"

namespace dray::controller {
namespace {

using namespace std::chrono_literals;

constexpr Duration between_measurements = 1s;
constexpr Duration between_failed_probes = 5s;

/// A cluster without rules gets overlays, and one without those CRDs has no upgrades or no watchdog.
bool does_without(const kube::WatchHealth& health) {
  return contains(std::array{api::Kind::Rule, api::Kind::Upgrade, api::Kind::Inventory}, health.kind) &&
         health.problem && health.problem->fault == Fault::NotServed;
}

std::string_view mechanism(const plan::Features& features) {
  if (features.rules) return "DeviceTaintRules";
  return features.slice_taints ? "overlays that taint devices" : "overlays that hide devices";
}

}  // namespace

Loop::Loop(Mailbox& mailbox, Outlet outlet, const Settings& settings, std::function<bool()> leading)
    : mailbox_(mailbox),
      outlet_(outlet),
      settings_(settings),
      leading_(std::move(leading)),
      reconciler_(outlet, settings, [this] { doubt_features(); }),
      readiness_(check_watches()) {}

void Loop::run(const std::stop_token& stop) {
  Time next_measurement;
  while (!stop.stop_requested()) {
    const Time now = kube::now();
    const bool ready = check_watches().has_value();
    const bool leading = leading_();
    std::optional<Time> next;
    if (ready && leading && features_) {
      next = reconciler_.act(*features_, now);
    } else {
      reconciler_.suspend();
      if (ready && leading) probe_features();
    }
    if (now >= next_measurement || now + between_measurements < next_measurement) {
      reconciler_.measure();
      outlet_.metrics.set(leader_gauge, {}, leading ? 1 : 0);
      outlet_.metrics.set(ready_gauge, {}, ready ? 1 : 0);
      next_measurement = now + between_measurements;
    }
    receive(mailbox_.collect(std::min(next.value_or(next_measurement), next_measurement) - kube::now(), stop));
  }
  reconciler_.suspend();
  // Evictions that were already sent still deserve their events.
  outlet_.workers.wait_until_idle(1s);
  receive(mailbox_.collect(0s, stop));
  outlet_.workers.wait_until_idle(2s);
}

void Loop::receive(std::vector<Message> messages) {
  std::vector<api::Update> updates;
  for (Message& message : messages) {
    std::visit(Match{[&](api::Update& update) { updates.push_back(std::move(update)); },
                     [&](const kube::WatchHealth& health) {
                       if (does_without(health)) updates.emplace_back(api::Listing{.kind = health.kind});
                       on_health(health);
                     },
                     [](const Completion& completion) { completion(); }},
               message);
  }
  if (!updates.empty()) reconciler_.apply(std::move(updates), kube::now());
}

void Loop::on_health(const kube::WatchHealth& health) {
  problems_[health.kind] = does_without(health) ? std::nullopt : health.problem;
  if (health.kind == api::Kind::Rule) has_rules_ = !health.problem;
  if (health.kind == api::Kind::Inventory) reconciler_.watch_slices(settings_.watches_slices && !does_without(health));
  if (health.kind == api::Kind::Rule || health.kind == api::Kind::Slice) doubt_features();
  if (health.problem && !does_without(health)) {
    log::warn("not acting while {} cannot be watched: {}", api::info(health.kind).plural, health.problem->message);
  }

  const Result<> readiness = check_watches();
  const std::scoped_lock lock(readiness_mutex_);
  if (readiness && !readiness_) log::info("ready: every watch is up to date");
  readiness_ = readiness;
}

Result<> Loop::check_watches() const {
  for (const api::Kind kind : watched_kinds) {
    const std::optional<Error>* problem = find_in(problems_, kind);
    if (!problem) return fail(Fault::Unavailable, "{} have not been listed yet", api::info(kind).plural);
    if (*problem) return std::unexpected(**problem);
  }
  return {};
}

Result<> Loop::readiness() const {
  const std::scoped_lock lock(readiness_mutex_);
  return readiness_;
}

void Loop::doubt_features() {
  features_.reset();
  ++doubts_;
}

void Loop::probe_features() {
  if (probing_ || kube::now() < next_probe_) return;
  probing_ = true;
  outlet_.workers.submit(
      Priority::Enforce, [this, &client = outlet_.client, doubts = doubts_](const std::stop_token& stop) {
        return [this, doubts, features = kube::probe_features(client, stop)] {
          probing_ = false;
          if (!features) {
            log::warn("not acting until the cluster's features are known: {}", features.error().message);
            next_probe_ = kube::now() + between_failed_probes;
          } else if (doubts == doubts_) {
            plan::Features& known = features_.emplace(
                settings_.trust_feature_gates ? *features : plan::Features{.server_minor = features->server_minor});
            known.rules = known.rules && has_rules_ && settings_.use_rules;
            log::info("Kubernetes 1.{}: enforcing taints through {}", known.server_minor, mechanism(known));
          }
        };
      });
}

}  // namespace dray::controller
