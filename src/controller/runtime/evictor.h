#pragma once

#include <functional>
#include <map>
#include <memory>
#include <stop_token>
#include <string>
#include <utility>

#include "controller/runtime/clock.h"
#include "controller/runtime/writer.h"
#include "plan/failures.h"
#include "telemetry/metrics.h"

namespace dray::controller {

struct PlannedEviction {
  api::Eviction eviction;
  /// Recorded if the eviction succeeds.
  api::Event event;
};

/// Evicts each pod once, however many controllers ask for that, and remembers what the server refuses.
class Evictor {
 public:
  struct Attempt {
    PlannedEviction planned;
    std::stop_source withdrawal;
  };
  /// When the last handle on an attempt is dropped, the eviction is withdrawn, even if it already waits for the rate
  /// limit. No handle may outlive the Evictor.
  using Handle = std::shared_ptr<const Attempt>;

  Evictor(Clock clock, Writer& writer, telemetry::Metrics& metrics, std::function<void(const Attempt&)> on_refusal);

  /// Starts an attempt, or joins the one that is under way or has succeeded.
  [[nodiscard]] Handle request(PlannedEviction planned);

  [[nodiscard]] const plan::EvictionRefusals& refusals() const { return refusals_; }

 private:
  /// The pod's UID, and whether to go past its budget.
  using Key = std::pair<std::string, bool>;

  [[nodiscard]] static Key key_of(const api::Eviction& eviction) { return {eviction.uid, eviction.ignores_budget}; }
  void withdraw(const Attempt& attempt);
  void on_evicted(PlannedEviction planned);
  void on_refused(const Attempt& attempt, const Error& error);

  Clock clock_;
  Writer& writer_;
  telemetry::Metrics& metrics_;
  std::function<void(const Attempt&)> on_refusal_;
  std::map<Key, std::weak_ptr<const Attempt>> attempts_;
  plan::EvictionRefusals refusals_;
};

}  // namespace dray::controller
