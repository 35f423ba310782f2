#include "controller/runtime/evictor.h"

#include "base/lookup.h"
#include "telemetry/log.h"

namespace dray::controller {
namespace {

constexpr Duration refusals_kept_for = std::chrono::minutes(1);
constexpr telemetry::Counter evictions_counter{"dray_evictions_total",
                                               "Eviction requests, by result: evicted, deleted or refused."};

}  // namespace

Evictor::Evictor(Clock clock, Writer& writer, telemetry::Metrics& metrics,
                 std::function<void(const Attempt&)> on_refusal)
    : clock_(std::move(clock)), writer_(writer), metrics_(metrics), on_refusal_(std::move(on_refusal)) {
  for (const char* result : {"evicted", "deleted", "refused"}) metrics_.add(evictions_counter, {{"result", result}}, 0);
}

Evictor::Handle Evictor::request(PlannedEviction planned) {
  std::weak_ptr<const Attempt>& known = attempts_[key_of(planned.eviction)];
  if (Handle running = known.lock()) return running;

  Handle attempt(new Attempt{.planned = planned},
                 [this](const Attempt* unwanted) { withdraw(*std::unique_ptr<const Attempt>(unwanted)); });
  known = attempt;
  writer_.evict(attempt->planned.eviction, attempt->withdrawal.get_token(),
                [this, planned = std::move(planned), known](const Result<>& result) {
                  if (result) return on_evicted(planned);
                  const Handle wanted = known.lock();
                  if (wanted && result.error().fault != Fault::NotFound) on_refused(*wanted, result.error());
                });
  return attempt;
}

void Evictor::withdraw(const Attempt& attempt) {
  attempt.withdrawal.request_stop();
  // After a refusal, the key may belong to a later attempt.
  const Key key = key_of(attempt.planned.eviction);
  if (const auto* known = find_in(attempts_, key); known && known->expired()) attempts_.erase(key);
}

void Evictor::on_evicted(PlannedEviction planned) {
  metrics_.add(evictions_counter, {{"result", planned.eviction.ignores_budget ? "deleted" : "evicted"}});
  planned.event.time = clock_();
  writer_.record(planned.event);
  refusals_.erase(planned.eviction.uid);
}

void Evictor::on_refused(const Attempt& attempt, const Error& error) {
  const api::Eviction& eviction = attempt.planned.eviction;
  const Time now = clock_();
  std::erase_if(refusals_, [&](const auto& entry) { return entry.second.retry_at + refusals_kept_for < now; });
  plan::Refusal& refusal = refusals_[eviction.uid];
  if (refusal.message != error.message) log::warn("cannot evict {}: {}", eviction.pod.text(), error.message);
  refusal = {.message = error.message, .retry_at = now + plan::eviction_retry};
  metrics_.add(evictions_counter, {{"result", "refused"}});
  attempts_.erase(key_of(eviction));
  on_refusal_(attempt);
}

}  // namespace dray::controller
