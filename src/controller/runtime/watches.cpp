#include "controller/runtime/watches.h"

#include <array>

#include "base/lookup.h"
#include "fleet/fleet.h"
#include "telemetry/log.h"

namespace dray::controller {
namespace {

constexpr std::array watched_kinds{
    api::Kind::Slice,     api::Kind::Claim,        api::Kind::Rule,        api::Kind::DeviceTaint,
    api::Kind::Patch,     api::Kind::DeviceClass,  api::Kind::Pod,         api::Kind::Budget,
    api::Kind::Node,      api::Kind::DaemonSet,    api::Kind::Revision,    api::Kind::Upgrade,
    api::Kind::Inventory, api::Kind::Job,          api::Kind::VolumeClaim, api::Kind::PluginReport,
    api::Kind::Repair,    api::Kind::HealthReport, api::Kind::CardHistory};

/// The controllers act even if they may not watch these. The plans are then told that they cannot see them.
constexpr std::array optional_kinds{api::Kind::Job,    api::Kind::VolumeClaim,  api::Kind::PluginReport,
                                    api::Kind::Repair, api::Kind::HealthReport, api::Kind::CardHistory};

/// A cluster has all of these or none. Without the claims, every card would seem to be drained.
constexpr std::array dra_kinds{api::Kind::Slice, api::Kind::Claim, api::Kind::DeviceClass};

constexpr telemetry::Gauge unreadable_gauge{"dray_unreadable_objects",
                                            "Objects that dray cannot read, and has set aside."};
constexpr telemetry::Gauge forbidden_gauge{"dray_watch_forbidden",
                                           "1 for each optional kind that the controller may not watch."};

bool has_fault(const kube::WatchHealth& health, Fault fault) {
  return health.problem && health.problem->fault == fault;
}

bool is_optional_and_forbidden(const kube::WatchHealth& health) {
  return contains(optional_kinds, health.kind) && has_fault(health, Fault::Forbidden);
}

}  // namespace

std::vector<std::jthread> start_watches(kube::Client& client, Mailbox& mailbox) {
  std::vector<std::jthread> threads;
  threads.reserve(watched_kinds.size());
  for (const api::Kind kind : watched_kinds) {
    threads.emplace_back([&client, &mailbox, kind](const std::stop_token& stop) {
      const kube::WatchHandlers handlers{
          .on_update = [&](api::Update update) { mailbox.post(std::move(update)); },
          .on_health = [&](kube::WatchHealth health) { mailbox.post(std::move(health)); }};
      // What was removed during an outage must not cause one more eviction.
      const bool causes_evictions =
          contains(std::array{api::Kind::DeviceTaint, api::Kind::Upgrade, api::Kind::Repair}, kind);
      kube::watch(client, kind, handlers,
                  {.relist_after_outage = causes_evictions,
                   .omits_unchanged = true,
                   .delivers_forbidden = contains(optional_kinds, kind),
                   .keep = fleet::is_relevant_to_upgrades,
                   .trim = fleet::drop_scheduling_details},
                  stop);
    });
  }
  return threads;
}

std::jthread watch_kubelet_starts(kube::Client& client, Mailbox& mailbox) {
  return std::jthread([&client, &mailbox](const std::stop_token& stop) {
    const auto warn_if_failing = [](const kube::WatchHealth& health) {
      if (health.problem)
        log::warn("restoring no slices while kubelets' events cannot be watched: {}", health.problem->message);
    };
    // Events about nodes are in this namespace.
    kube::watch(
        client, api::Kind::KubeletStart,
        {.on_update = [&](api::Update update) { mailbox.post(std::move(update)); }, .on_health = warn_if_failing},
        {.omits_unchanged = true, .ns = "default", .only = {.is_kubelet_start = true}}, stop);
  });
}

bool WatchStatus::is_absent(const kube::WatchHealth& health) const {
  if (contains(optional_kinds, health.kind) && has_fault(health, Fault::NotFound)) return true;
  const bool is_an_addition = api::info(health.kind).group == api::dray_group &&
                              health.kind != api::Kind::DeviceTaint && health.kind != api::Kind::Patch;
  const bool may_be_absent =
      (contains(dra_kinds, health.kind) && !has_seen_dra_) || health.kind == api::Kind::Rule || is_an_addition;
  return may_be_absent && has_fault(health, Fault::NotServed);
}

bool WatchStatus::keeps_from_acting(const kube::WatchHealth& health) const {
  return health.problem && !is_absent(health) && !is_optional_and_forbidden(health);
}

void WatchStatus::observe(const kube::WatchHealth& health) {
  const std::string_view plural = api::info(health.kind).plural;
  const kube::WatchHealth* before = find_in(latest_, health.kind);
  if (before && is_optional_and_forbidden(*before) && !health.problem) log::info("{} can be watched now", plural);
  if (health.problem && is_optional_and_forbidden(health))
    log::warn("acting without {}, so what depends on them is unknown: {}", plural, health.problem->message);
  if (health.problem && keeps_from_acting(health))
    log::warn("not acting while {} cannot be watched: {}", plural, health.problem->message);

  const bool was_up_to_date = check().has_value();
  latest_.insert_or_assign(health.kind, health);
  has_seen_dra_ = has_seen_dra_ || (contains(dra_kinds, health.kind) && !health.problem);
  if (!was_up_to_date && check()) log::info("every watch is up to date");
}

void WatchStatus::observe(const api::Update& update) {
  for (const Error& problem : unreadable_.observe(update)) log::warn("{}", problem.message);
}

Result<> WatchStatus::check() const {
  for (const api::Kind kind : watched_kinds) {
    const kube::WatchHealth* health = find_in(latest_, kind);
    if (!health) return fail(Fault::Unavailable, "{} have not been listed yet", api::info(kind).plural);
    if (health->problem && keeps_from_acting(*health)) return std::unexpected(*health->problem);
  }
  return {};
}

bool WatchStatus::is_watching(api::Kind kind) const {
  const kube::WatchHealth* health = find_in(latest_, kind);
  return health && !health->problem;
}

void WatchStatus::measure(telemetry::Metrics& metrics) const {
  for (const auto& [kind, health] : latest_) {
    const telemetry::Labels labels{{"kind", std::string(api::info(kind).name)}};
    metrics.set(unreadable_gauge, labels, static_cast<double>(unreadable_.count(kind)));
    if (contains(optional_kinds, kind)) metrics.set(forbidden_gauge, labels, is_optional_and_forbidden(health) ? 1 : 0);
  }
}

}  // namespace dray::controller
