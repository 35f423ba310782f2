#include "agent/plugins/takeover_runner.h"

#include "base/lookup.h"

namespace dray::agent::takeover {

void Runner::resume(const std::set<std::string>& pending) {
  for (const std::string& resource : pending) dispatch(resource, AgentResumed{}, effects_.now());
}

void Runner::on_kubelet_started(const api::Named<KubeletStarted>& resources) {
  resources_.clear();
  for (const auto& [resource, started] : resources) dispatch(resource, started, effects_.now());
  save();
}

void Runner::save() {
  const Event result = effects_.save(pending()) ? Event(StateSaved{}) : Event(SaveFailed{});
  for (const std::string& resource : pending()) dispatch(resource, result, effects_.now());
}

void Runner::poll(std::set<std::string> ordered, const std::function<Polled(const std::string&)>& observe) {
  ordered.merge(pending());
  for (const std::string& resource : ordered) {
    // Observing can be slow, and a deadline must not be applied to what was seen before it had passed.
    const Instant now = effects_.now();
    dispatch(resource, observe(resource), now);
  }
  save();
}

void Runner::stop(const std::function<AgentStopping(const std::string&)>& observe) {
  for (const auto& [resource, status] : resources_) {
    if (has_proxy(status.state)) dispatch(resource, observe(resource), effects_.now());
  }
}

State Runner::state_of(const std::string& resource) const {
  const Status* status = find_in(resources_, resource);
  return status ? status->state : State::Idle;
}

std::set<std::string> Runner::pending() const {
  std::set<std::string> names;
  for (const auto& [resource, status] : resources_) {
    if (status.state != State::Idle) names.insert(resource);
  }
  return names;
}

void Runner::dispatch(const std::string& resource, const Event& event, Instant now) {
  Status& status = resources_[resource];
  const Step next = step(status, event, now, timeout_);
  status = next.status;
  std::vector<Event> replies;
  for (const Action action : next.actions) {
    const std::optional<Event> reply = effects_.perform(resource, action);
    if (!reply) continue;
    replies.push_back(*reply);
    if (std::holds_alternative<ProxyFailed>(*reply)) break;
  }
  if (next.outcome) effects_.report(resource, *next.outcome);
  for (const Event& reply : replies) dispatch(resource, reply, effects_.now());
}

}  // namespace dray::agent::takeover
