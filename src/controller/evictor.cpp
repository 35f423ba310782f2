#include "controller/evictor.h"

#include "controller/instruments.h"
#include "kube/write.h"
#include "telemetry/log.h"

namespace dray::controller {
namespace {

using namespace std::chrono_literals;

constexpr Duration retry_after = 3s;
constexpr Duration refusals_kept_for = 1min;

}  // namespace

Evictor::Evictor(Outlet outlet, plan::Setbacks& setbacks, plan::Stale& stale)
    : outlet_(outlet), setbacks_(setbacks), stale_(stale) {
  for (const char* result : {"evicted", "deleted", "refused"})
    outlet_.metrics.add(evictions_counter, {{"result", result}}, 0);
}

void Evictor::want(const std::string& taint, const std::vector<Order>& orders) {
  for (auto& [key, attempt] : attempts_) attempt.taints.erase(taint);
  for (const Order& order : orders) {
    const auto [entry, is_new] = attempts_.try_emplace({order.eviction.uid, order.eviction.past_budget});
    entry->second.taints.insert(taint);
    if (is_new) start(order, entry->second.withdrawal.get_token());
  }
  for (auto& [key, attempt] : attempts_) {
    if (attempt.taints.empty()) attempt.withdrawal.request_stop();
  }
  std::erase_if(attempts_, [](const auto& entry) { return entry.second.taints.empty(); });
}

void Evictor::withdraw_all() {
  for (auto& [key, attempt] : attempts_) {
    attempt.withdrawal.request_stop();
    stale_.taints.merge(attempt.taints);
  }
  attempts_.clear();
}

void Evictor::start(const Order& order, const std::stop_token& withdrawn) {
  outlet_.workers.submit(
      Priority::Evict, [this, &client = outlet_.client, order, withdrawn](const std::stop_token& stop) -> Completion {
        if (withdrawn.stop_requested()) return [] {};
        return [this, order, withdrawn, result = kube::evict(client, order.eviction, withdrawn, stop)] {
          conclude(order, withdrawn, result);
        };
      });
}

void Evictor::conclude(const Order& order, const std::stop_token& withdrawn, const Result<>& result) {
  const plan::Eviction& eviction = order.eviction;
  const Time now = kube::now();
  if (result) {
    outlet_.metrics.add(evictions_counter, {{"result", eviction.past_budget ? "deleted" : "evicted"}});
    api::Event event = order.event;
    event.time = now;
    outlet_.announce(event);
    setbacks_.evictions.erase(eviction.uid);
    return;
  }
  if (failed_with(result, Fault::NotFound) || withdrawn.stop_requested()) return;

  std::erase_if(setbacks_.evictions,
                [&](const auto& entry) { return entry.second.retry_at + refusals_kept_for < now; });
  plan::Refusal& refusal = setbacks_.evictions[eviction.uid];
  if (refusal.message != result.error().message)
    log::warn("cannot evict {}: {}", eviction.pod.text(), result.error().message);
  refusal = {.message = result.error().message, .retry_at = now + retry_after};
  outlet_.metrics.add(evictions_counter, {{"result", "refused"}});
  stale_.taints.merge(attempts_.extract({eviction.uid, eviction.past_budget}).mapped().taints);
}

}  // namespace dray::controller
