#pragma once

#include "cluster/scenario.h"
#include "support/agent.h"
#include "support/simulated_kubelet.h"

namespace dray::test {

inline constexpr const char* busybox = "image: 'dray.test/busybox:1', imagePullPolicy: Never";

/// A scenario with a fresh node that has a real kubelet and real containers. It is skipped where the host allows none.
class OnARealNode : public Scenario {
 protected:
  void SetUp() override;
  void TearDown() override;

  /// A file under the node's /var/lib/kubelet.
  [[nodiscard]] std::string kubelet_file(const std::string& name) const {
    return scratch_.path("node/lib/kubelet/") + name;
  }
  /// Returns once the new kubelet has made its socket for device plugins.
  void restart_kubelet(const std::string& signal = "TERM");
  /// Runs a shell command in the node's namespaces and folder, where kubelet.pid has kubelet's process ID.
  void run_on_node(const std::string& command) const;
  void start_agent(std::vector<std::string> flags);

  /// Waits until both kubelet's PodResources service and the Node show this many allocatable devices.
  [[nodiscard]] bool shows_allocatable(const std::string& resource, std::size_t count);

  /// A field of a pod in namespace ml.
  [[nodiscard]] std::string pod_field(const std::string& name, const std::string& path) const;
  /// Waits for the pod to run, and returns the ID of its container.
  std::string container_of(const std::string& pod);
  /// Asks the container runtime, since a pod that kubelet has killed still reads Running for a while.
  [[nodiscard]] bool is_running(const std::string& container) const;
  /// The environment of a running container.
  [[nodiscard]] std::string variables_of(const std::string& container) const;
  void delete_pod(const std::string& name) const;

  Agent agent{real_node};

 private:
  Scratch scratch_;
  std::string folder_ = scratch_.path("node");
  std::optional<Undertaker> undertaker_;
};

}  // namespace dray::test
