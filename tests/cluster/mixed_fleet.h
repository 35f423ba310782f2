#pragma once

#include <string>
#include <string_view>

#include "cluster/scenario.h"

namespace dray::test {

/// NVIDIA's GPUs beside NICs, device plugins and Jobs. The class "gpu" has only those GPUs.
class OnAMixedFleet : public Scenario {
 protected:
  void SetUp() override;

  /// A node with so many H100s on DRA and four NICs, labelled rack=r1.
  void add_dra_node(const std::string& name, int gpus);
  /// Has a device plugin offer some resources there: "nvidia.com/gpu: 2". The node is made if it is not there.
  void add_plugin(const std::string& name, std::string_view resources);
  /// A Deployment without claims, whose one pod runs on that node.
  void run_unclaimed(const std::string& name, const std::string& node, std::string_view container);
  /// Job ml/train, each of whose pods has a GPU and shared memory.
  void run_job(int pods, std::string_view spec);
  /// Pod ml/late, for which the scheduler has chosen the only free GPU, and which then waits for its volume.
  void start_pod_that_waits_for_a_volume();
  void provide_the_volume();

  /// What kubectl prints of some objects in namespace ml.
  [[nodiscard]] std::string field_of(const std::string& objects, const std::string& json_path);
};

/// What only matters where the scheduler is told by rules.
class OnAMixedFleetWithRules : public OnAMixedFleet {};

}  // namespace dray::test
