#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "api/features.h"
#include "controller/runtime/health.h"
#include "controller/runtime/workers.h"
#include "controller/settings.h"
#include "kube/client.h"

namespace dray::controller {

/// Those of the API server's features that the scheduler is taken to have too.
[[nodiscard]] api::Features features_to_use(api::Features served, const Settings& settings);

/// Finds out what the API server offers for enforcing taints, and again whenever that may have changed.
class FeatureProber {
 public:
  FeatureProber(kube::Client& client, Workers& workers, Health& health, const Settings& settings);

  /// Nothing while the features are in doubt.
  [[nodiscard]] std::optional<api::Features> served() const { return state_ == State::Known ? served_ : std::nullopt; }

  /// Puts the features in doubt.
  void invalidate();

  /// Starts a probe if one is needed, and the last one has not just failed.
  void probe_if_due(Time now);

 private:
  enum class State : std::uint8_t {
    Unknown,
    Probing,
    /// A probe is running, but it began before the latest reason for doubt, so its answer is not believed.
    ProbingOutdated,
    Known,
  };

  void on_answer(Result<api::Features> answer);

  kube::Client& client_;
  Workers& workers_;
  Health& health_;
  bool trusts_feature_gates_;
  State state_ = State::Unknown;
  /// The last answer that a probe got.
  std::optional<api::Features> served_;
  /// Why the last probe failed, so that the log has it once; empty if it did not.
  std::string failure_;
  Time next_probe_;
};

}  // namespace dray::controller
