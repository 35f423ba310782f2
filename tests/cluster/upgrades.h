#pragma once

#include "cluster/scenario.h"
#include "kube/read.h"

namespace dray::test {

template <class T>
std::vector<T> all(kube::Client& client) {
  std::vector<T> objects;
  for (api::Object& object : kube::list(client, {.kind = T::kind}).value_or(kube::Listed{}).objects)
    objects.push_back(std::get<T>(std::move(object)));
  return objects;
}

[[nodiscard]] bool is_of(const api::Pod& pod, std::string_view daemon_set);

/// A scenario whose nodes get their devices from DaemonSets.
class Upgrades : public Scenario {
 protected:
  void TearDown() override;

  /// With the DaemonSets, whose plugin publishes two GPUs on each.
  void add_nodes(int count);
  /// A driver of version 1, a plugin and an exporter, on all the nodes so far.
  void add_daemon_sets();
  void set_driver(std::string_view version, bool broken = false);
  Outcome upgrade(std::vector<std::string> flags = {});

  /// Of the drivers, by node.
  std::string versions();
  /// Those that are cordoned, or have a paused label or one of dray's annotations.
  std::vector<std::string> marked_nodes();
  [[nodiscard]] bool status_shows(std::string_view text);

 private:
  std::jthread plugins_;
};

}  // namespace dray::test
