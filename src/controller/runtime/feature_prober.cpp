#include "controller/runtime/feature_prober.h"

#include "kube/feature_probe.h"
#include "kube/read.h"
#include "os/clock.h"
#include "telemetry/log.h"

namespace dray::controller {
namespace {

constexpr Duration probe_retry = std::chrono::seconds(5);

/// Features that will not be used are not probed, so that a cluster which refuses the probe has a way out.
Result<api::Features> ask_server(kube::Client& client, bool trusts_feature_gates, const std::stop_token& stop) {
  if (trusts_feature_gates) return kube::probe_features(client, stop);
  const int minor = DRAY_TRY(kube::server_minor(client, stop));
  return api::Features{.server_minor = minor};
}

}  // namespace

api::Features features_to_use(api::Features served, const Settings& settings) {
  if (!settings.trust_feature_gates) return {.server_minor = served.server_minor};
  served.rules = served.rules && settings.use_rules.value_or(!served.version().scheduler_needs_gate_for_rules());
  return served;
}

FeatureProber::FeatureProber(kube::Client& client, Workers& workers, Health& health, const Settings& settings)
    : client_(client), workers_(workers), health_(health), trusts_feature_gates_(settings.trust_feature_gates) {
  health_.report(Obstacle::Features, fail(Fault::Unavailable, "the cluster's features have not been probed yet"));
}

void FeatureProber::invalidate() {
  if (state_ == State::Known) state_ = State::Unknown;
  if (state_ == State::Probing) state_ = State::ProbingOutdated;
}

void FeatureProber::probe_if_due(Time now) {
  if (state_ != State::Unknown || now < next_probe_) return;
  state_ = State::Probing;
  workers_.submit(Priority::Enforce, [this](const std::stop_token& stop) {
    return [this, answer = ask_server(client_, trusts_feature_gates_, stop)] { on_answer(answer); };
  });
}

void FeatureProber::on_answer(Result<api::Features> answer) {
  const bool is_outdated = state_ == State::ProbingOutdated;
  state_ = State::Unknown;
  if (answer && is_outdated) return;

  const std::string failure = answer ? "" : answer.error().message;
  const bool is_new_failure = failure != failure_;
  failure_ = failure;
  const bool is_denied = !answer && kube::is_admission_denial(answer.error());
  // A new admission policy changes no feature, and the writes that it refuses are reported one by one.
  if (is_denied && served_) {
    if (is_new_failure) log::warn("going on with the features last seen: {}", failure);
    answer = *served_;
  }
  if (!answer) {
    const std::string problem = fmt::format(
        "not acting until the cluster's features are known: {}{}", failure,
        is_denied ? "; have the policy admit dray's ResourceSlices, or run with --trust-feature-gates=false" : "");
    if (is_new_failure) log::warn("{}", problem);
    health_.report(Obstacle::Features, fail(answer.error().fault, "{}", problem));
    next_probe_ = os::now() + probe_retry;
    return;
  }
  served_ = *answer;
  state_ = State::Known;
  health_.report(Obstacle::Features, {});
}

}  // namespace dray::controller
