#pragma once

#include <memory>
#include <string>
#include <vector>

#include "cluster/control_plane.h"
#include "fleet/fleet.h"
#include "support/builders.h"
#include "support/testing.h"

namespace dray::test {

struct Workload {
  std::string name = "app";
  std::string ns = "ml";
  int replicas = 1;
  /// Deployment, DaemonSet or Pod.
  std::string kind = "Deployment";
  /// One claim for all its pods, instead of one each.
  bool shared = false;
  /// Further fields of the device request, the pod's spec and its labels, in YAML's flow style.
  std::string request;
  std::string spec;
  std::string labels;
};

/// DRAY_SEED, or 1.
[[nodiscard]] unsigned test_seed();

/// An empty cluster with dray's CRDs and, if it has DRA, a DeviceClass "gpu" that has every device.
class Scenario : public testing::TestWithParam<Profile> {
 protected:
  void SetUp() override;
  void TearDown() override;

  /// The node, and a slice of these devices.
  void add_node(const std::string& name, std::vector<api::Device> devices);
  void publish(const api::Slice& slice);
  void remove(const api::ObjectId& id);
  void deploy(const Workload& workload);
  /// Deploys it and waits until all its pods run.
  void run(const Workload& workload);
  /// For the pods of workload "app".
  void set_budget(int max_unavailable);
  void patch(std::string_view kind_and_name, std::string_view json_patch);

  /// With the chart's account for that command, or else its operator's role. The writes are audited.
  [[nodiscard]] std::unique_ptr<Process> start(std::vector<std::string> arguments);
  Outcome dray(std::vector<std::string> arguments) { return start(std::move(arguments))->wait(); }
  /// Its standard output; any other exit status than 0 ends the test.
  std::string must_dray(std::vector<std::string> arguments);
  /// Returns once it is acting.
  void start_controller(std::vector<std::string> flags = {});

  [[nodiscard]] fleet::Fleet snapshot();
  /// POOL/DEVICE for each allocation, sorted.
  [[nodiscard]] std::vector<std::string> allocated();
  [[nodiscard]] testing::AssertionResult allocates(const std::vector<std::string>& devices, Duration within = 30s);
  /// The UIDs of the pods that are running and not being deleted.
  [[nodiscard]] std::set<std::string> running();
  /// The one DeviceTaint in the cluster.
  [[nodiscard]] api::DeviceTaint the_taint();
  /// dray's rules, overlays and node taints.
  [[nodiscard]] std::vector<std::string> traces();
  /// The writes by dray since the test began.
  [[nodiscard]] std::vector<std::string> writes();
  [[nodiscard]] std::size_t count_writes(std::string_view which);
  [[nodiscard]] std::string events();
  /// A page of the controller's own server.
  [[nodiscard]] Result<std::string> scrape(const std::string& path) const;

  ControlPlane& plane = ControlPlane::with(GetParam());
  std::unique_ptr<Process> controller;
  /// For commands that do the work of an absent controller, which an operator may not.
  bool is_admin = false;

 private:
  std::size_t earlier_writes_ = 0;
};

/// What must hold whichever way taints are enforced.
class Everywhere : public Scenario {};
/// What does not depend on that, and so runs on one cluster.
class Anywhere : public Scenario {};
class WithRules : public Scenario {};
class WithOverlays : public Scenario {};
/// Nodes, not devices.
class OnNodes : public Scenario {};

/// One for each of the scheduler's allocators.
class AgainstTheScheduler : public Scenario {};

/// The API server has device taints, and the scheduler does not.
class WithADeafScheduler : public Scenario {};

inline constexpr Profile rules_134{"rules", "1.34.3"};
inline constexpr Profile taints_134{"rules", "1.34.3", "--use-rules=false"};
inline constexpr Profile plain_134{"plain", "1.34.3"};
inline constexpr Profile plain_132{"plain", "1.32.3"};

}  // namespace dray::test
