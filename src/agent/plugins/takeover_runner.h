#pragma once

#include <functional>
#include <set>
#include <string>

#include "agent/plugins/takeover.h"
#include "api/meta.h"

namespace dray::agent::takeover {

/// The clock, the state file and the sockets, as the runner uses them.
class Effects {
 public:
  Effects() = default;
  Effects(const Effects&) = delete;
  Effects& operator=(const Effects&) = delete;
  virtual ~Effects() = default;

  [[nodiscard]] virtual Instant now() const = 0;
  /// Writes the state file with these resources as pending, and returns whether that worked.
  virtual bool save(const std::set<std::string>& pending) = 0;
  /// Returns the action's reply, if it has one.
  virtual std::optional<Event> perform(const std::string& resource, Action action) = 0;
  virtual void report(const std::string& resource, Outcome outcome) = 0;
};

/// Runs the state machine of each of a node's resources, and keeps the state file in step with them.
class Runner {
 public:
  Runner(Effects& effects, Duration timeout) : effects_(effects), timeout_(timeout) {}

  /// Takes up the resources that an earlier agent left pending in the state file.
  void resume(const std::set<std::string>& pending);
  /// Decides for every resource, saves the state file once, and only then registers proxies.
  void on_kubelet_started(const api::Named<KubeletStarted>& resources);
  /// Advances each resource that is pending or has devices to withhold, and then saves the state file.
  void poll(std::set<std::string> ordered, const std::function<Polled(const std::string&)>& observe);
  /// Leaves each resource as well as can be done at once. The state file stays as it is, for the next agent.
  void stop(const std::function<AgentStopping(const std::string&)>& observe);

  [[nodiscard]] State state_of(const std::string& resource) const;
  /// The resources that are not Idle.
  [[nodiscard]] std::set<std::string> pending() const;

 private:
  /// Saves the state file, and tells each resource whether that worked.
  void save();
  /// Makes the step for an event, and then one for each reply to its actions.
  void dispatch(const std::string& resource, const Event& event, Instant now);

  Effects& effects_;
  Duration timeout_;
  api::Named<Status> resources_;
};

}  // namespace dray::agent::takeover
