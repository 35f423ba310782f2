// Each test brings about a fault, runs the command that `dray doctor` prints for it, and sees the finding go.

#include <csignal>

#include "base/text.h"
#include "cluster/scenario.h"
#include "cluster/upgrades.h"
#include "os/files.h"

namespace dray::test {
namespace {

using api::Kind;

/// An admin at a terminal, who has dray and kubectl.
class Terminal {
 public:
  explicit Terminal(const ControlPlane& plane, std::string doctor = "dray doctor")
      : plane_(plane), doctor_(std::move(doctor)) {}

  [[nodiscard]] std::unique_ptr<Process> start(const std::string& command) const { return plane_.start_shell(command); }
  [[nodiscard]] Outcome run(const std::string& command) const { return start(command)->wait(); }

  /// The lines of doctor's first finding with this code; empty if there is none.
  [[nodiscard]] std::string finding(std::string_view code) const {
    const std::string out = run(doctor_).out;
    if (!out.contains(" warning")) throw std::runtime_error("doctor has failed: " + out);
    const std::size_t start = out.find(fmt::format("  {}  ", code));
    return start == std::string::npos ? "" : out.substr(start, out.find("\n\n", start) + 1 - start);
  }

  /// Waits for the finding, and returns what it has between `opening` and `closing`.
  [[nodiscard]] std::string part_of(std::string_view code, std::string_view opening, std::string_view closing) const {
    std::string text;
    const bool has_it = eventually(
        [&] {
          text = finding(code);
          return text.contains(opening);
        },
        60s);
    if (!has_it) throw std::runtime_error(fmt::format("no {} with \"{}\" in:\n{}", code, opening, run(doctor_).out));
    text.erase(0, text.find(opening) + opening.size());
    return text.substr(0, text.find(closing));
  }
  [[nodiscard]] std::string command_for(std::string_view code) const { return part_of(code, "  Run: ", "\n"); }
  /// The output of the command that the finding refers to for more.
  [[nodiscard]] std::string look_into(std::string_view code) const {
    return output_of(run(part_of(code, "(see: ", ")")));
  }

  [[nodiscard]] testing::AssertionResult is_rid_of(std::string_view code) const {
    if (eventually([&] { return finding(code).empty(); }, 60s)) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "still there:" << finding(code);
  }

  [[nodiscard]] testing::AssertionResult cures(std::string_view code) const {
    const std::string command = command_for(code);
    const Outcome outcome = run(command);
    if (outcome.status != 0) return testing::AssertionFailure() << command << ": " << outcome;
    return is_rid_of(code) << "after: " << command;
  }

 private:
  const ControlPlane& plane_;
  std::string doctor_;
};

/// Keeps kube-controller-manager from cleaning up for as long as it lives.
class FrozenManager {
 public:
  explicit FrozenManager(const ControlPlane& plane) : pid_(std::stoi(must(os::read_file(plane.file("manager.pid"))))) {
    kill(pid_, SIGSTOP);
  }
  FrozenManager(const FrozenManager&) = delete;
  FrozenManager& operator=(const FrozenManager&) = delete;
  ~FrozenManager() { kill(pid_, SIGCONT); }

 private:
  pid_t pid_;
};

class Remedies : public Scenario {
 protected:
  void patch_status(const std::string& object, const std::string& status) const {
    output_of(plane.kubectl({"patch", "-n", "ml", object, "--subresource=status", "--type=merge", "-p",
                             fmt::format(R"({{"status": {}}})", status)}));
  }

  void await_inventory(const std::string& text) const {
    ASSERT_TRUE(eventually([&] { return admin.run("kubectl get nodeinventories -o yaml").out.contains(text); }));
  }

  Terminal admin{plane};
};

class DriverRemedies : public Upgrades {
 protected:
  Terminal admin{plane};
};

INSTANTIATE_TEST_SUITE_P(Rules134, Remedies, testing::Values(rules_134));
INSTANTIATE_TEST_SUITE_P(Upgrades134, DriverRemedies, testing::Values(plain_134));

TEST_P(Remedies, ACardThatDropsOutOfItsSliceIsCordonedAndThenForgotten) {
  auto devices = gpus("n1", 7);
  devices.push_back(gpu("gpu-7", "GPU-00000000-1111-2222-3333-444444444444"));
  add_node("n1", devices);
  start_controller();
  await_inventory("gpu-7");
  publish(slice("n1", gpus("n1", 7)));
  EXPECT_TRUE(admin.cures("CardMissing"));
  output_of(admin.run(admin.part_of("CardMissingAndCordoned", "forget it with ", ". Otherwise")));
  EXPECT_TRUE(admin.is_rid_of("CardMissingAndCordoned"));
  EXPECT_THAT(must_dray({"doctor"}), HasSubstr("0 faults, 0 warnings"));
}

TEST_P(Remedies, PodsLeaveADeviceThatIsGoneOrThatKubeletCallsUnhealthy) {
  add_node("n1", gpus("n1", 3));
  start_controller();
  run({.name = "bare", .kind = "Pod", .spec = "volumes: [{name: scratch, emptyDir: {}}]"});
  run({});
  ASSERT_TRUE(allocates({"n1/gpu-0", "n1/gpu-1"}));
  // This server drops the field, for want of the feature gate ResourceHealthStatus, so a file adds it to a dump.
  Scratch files;
  const std::string verdict = R"({"status": {"containerStatuses": [{"name": "main", "allocatedResourcesStatus": [{
      "name": "claim:gpu", "resources": [{"resourceID": "gpu.example.com/n1/gpu-0", "health": "Unhealthy"}]}]}]}})";
  files.write("1-dump.json", must_dray({"dump"}));
  files.write("2-pod.json", output_of(plane.kubectl({"patch", "-n", "ml", "pod/bare", "--dry-run=client", "-o", "json",
                                                     "--type=merge", "-p", verdict})));
  output_of(admin.run(Terminal(plane, "dray doctor --from " + files.path()).command_for("UnhealthyDeviceInUse")));
  EXPECT_TRUE(allocates({"n1/gpu-1"}));

  auto devices = gpus("n1", 3);
  devices.erase(devices.begin() + 1);
  publish(slice("n1", devices));
  EXPECT_THAT(admin.look_into("DeviceGone"), HasSubstr("Deployment/app"));
  EXPECT_TRUE(admin.cures("DeviceGone"));
  EXPECT_TRUE(allocates({"n1/gpu-2"}));
}

TEST_P(Remedies, TheLaterOfTwoClaimsThatOverlapMakesWay) {
  api::Slice overlapping = slice(
      "n1", {consuming(partition("a", "GPU-0"), "card", "40Gi"), consuming(partition("b", "GPU-0"), "card", "40Gi")});
  overlapping.spec.shared_counters = {memory_counter("card", "80Gi")};
  add_node("n1", {});
  publish(overlapping);
  run({.replicas = 2});
  overlapping.spec.shared_counters = {memory_counter("card", "60Gi")};
  publish(overlapping);
  EXPECT_TRUE(admin.cures("Overcommitted"));
  EXPECT_THAT(allocated(), SizeIs(1));
}

TEST_P(Remedies, ADeviceThatIsAllocatedTwiceKeepsOneClaim) {
  add_node("n1", gpus("n1", 2));
  run({.name = "first", .kind = "Pod", .shared = true});
  run({.name = "second", .kind = "Pod", .shared = true});
  // An allocation cannot be changed, only taken back and made anew.
  const FrozenManager frozen(plane);
  patch_status("resourceclaim/second", R"({"allocation": null, "reservedFor": null})");
  patch_status("resourceclaim/second", R"({"allocation": {"devices": {"results": [{"request": "gpu",
      "driver": "gpu.example.com", "pool": "n1", "device": "gpu-0"}]}}})");
  output_of(admin.run(admin.command_for("DeviceAllocatedTwice")));
  EXPECT_TRUE(admin.cures("ClaimLeaked"));
  EXPECT_TRUE(admin.is_rid_of("DeviceAllocatedTwice"));
  EXPECT_THAT(running(), SizeIs(1));
}

TEST_P(Remedies, AClaimThatIsBeingDeletedGoesWithoutTheControllerManager) {
  add_node("n1", gpus("n1", 1));
  run({.kind = "Pod", .shared = true});
  const FrozenManager frozen(plane);
  output_of(admin.run("kubectl delete -n ml pod/app && kubectl delete -n ml resourceclaim/app --wait=false"));
  plane.create(
      "{apiVersion: v1, kind: Pod, metadata: {name: next, namespace: ml}, spec: {resourceClaims: [{name: gpu, "
      "resourceClaimName: app}], containers: [{name: main, image: none}]}}");
  EXPECT_TRUE(admin.cures("ClaimLeaked"));
  EXPECT_EQ(output_of(admin.run("kubectl get resourceclaims -A -o name")), "");
}

TEST_P(Remedies, WhatSelectsNothingOrEverythingOrHasNoNodeIsDeleted) {
  add_node("n1", gpus("n1", 2));
  start_controller();
  plane.create(
      "{apiVersion: dray.dev/v1alpha1, kind: DeviceTaint, metadata: {name: t}, spec: {selector: {ids: [none]}, "
      "taint: {key: a.com/k, effect: NoSchedule}}}");
  EXPECT_TRUE(admin.cures("MatchesNothing"));
  plane.create(
      "{apiVersion: resource.k8s.io/v1alpha3, kind: DeviceTaintRule, metadata: {name: r}, spec: "
      "{deviceSelector: {}, taint: {key: a.com/k, effect: NoSchedule}}}");
  EXPECT_TRUE(admin.cures("MatchesEverything"));
  publish(slice("gone", gpus("gone", 1), 0, 2));
  publish(slice("gone", {gpu("other", "GPU-other")}, 1, 2));
  EXPECT_TRUE(admin.cures("PoolWithoutNode"));
}

TEST_P(Remedies, APatchOutlastsAGapInItsSlice) {
  add_node("n1", gpus("n1", 2));
  add_node("n2", gpus("n2", 2));
  start_controller();
  must_dray({"patch", "GPU-n1-0", "example.com/tier=gold"});
  EXPECT_THAT(dray({"patch", "GPU-n1-0", "gpu.example.com/uiud=x", "example.com/teir-", "--dry-run"}).err,
              AllOf(HasSubstr("did you mean gpu.example.com/uuid?"), HasSubstr("did you mean example.com/tier?")));
  await_inventory("GPU-n1-0");
  remove({Kind::Slice, {.name = "n1-slice-0"}});
  EXPECT_THAT(admin.finding("MatchesNothingForNow"), HasSubstr("while pool gpu.example.com/n1 is missing"));
  EXPECT_THAT(admin.run("dray doctor").out, Not(HasSubstr("kubectl delete")));
}

TEST_P(Remedies, ATaintThatIsHeldBackOrADrainThatIsBlockedGoesAhead) {
  for (const char* name : {"n1", "n2", "n3"}) add_node(name, gpus(name, 1));
  run({.kind = "Pod", .spec = "volumes: [{name: scratch, emptyDir: {}}]"});
  start_controller();
  plane.create(
      "{apiVersion: dray.dev/v1alpha1, kind: DeviceTaint, metadata: {name: t}, spec: {selector: {all: true}, "
      "taint: {key: a.com/k, effect: NoExecute}}}");
  EXPECT_TRUE(admin.cures("NotInForce"));
  const std::string force = admin.command_for("DrainBlocked");
  output_of(admin.run(force));
  ASSERT_TRUE(eventually([&] { return admin.command_for("DrainBlocked") != force; }));
  EXPECT_TRUE(admin.cures("DrainBlocked"));
  EXPECT_TRUE(allocates({}));
}

TEST_P(Remedies, AControllerTakesUpWhatWasLeft) {
  add_node("n1", gpus("n1", 2));
  start_controller();
  must_dray({"cordon", "GPU-n1-0"});
  controller->signal(SIGTERM);
  controller->wait();
  output_of(admin.run("kubectl delete devicetaints --all --cascade=orphan"));
  plane.create(
      "{apiVersion: dray.dev/v1alpha1, kind: DeviceTaint, metadata: {name: t}, spec: {selector: {ids: "
      "[GPU-n1-1]}, taint: {key: a.com/k, effect: NoSchedule}}}");
  const std::string command = admin.command_for("NoController");
  EXPECT_EQ(admin.command_for("OverlayStale"), command);
  controller = admin.start("exec " + command + " --metrics-address 127.0.0.1:0 --leader-elect-lease-duration 4s");
  EXPECT_TRUE(admin.is_rid_of("NoController"));
  EXPECT_TRUE(admin.is_rid_of("OverlayStale"));
}

TEST_P(Remedies, ADriversTaintIsKeptByACordon) {
  add_node("n1", {});
  api::Slice tainted = h100s("n1", 2);
  tainted.spec.devices[0].taints = {
      {.key = "gpu.nvidia.com/xid", .value = "48", .effect = api::Effect::NoSchedule, .time_added = start_of_test}};
  publish(tainted);
  start_controller();
  EXPECT_TRUE(admin.cures("TaintedByDriver"));
  publish(h100s("n1", 2));
  EXPECT_THAT(must_dray({"get", "GPU-n1-0"}), HasSubstr("Cordoned")) << "after the driver has forgotten";
}

TEST_P(Remedies, ARejectedPodIsDeleted) {
  add_node("n1", gpus("n1", 1));
  plane.create(
      "{apiVersion: v1, kind: Pod, metadata: {name: dead, namespace: ml}, spec: {containers: [{name: main, "
      "image: none, resources: {limits: {nvidia.com/gpu: 1}}}]}}");
  patch_status("pod/dead", R"({"phase": "Failed", "reason": "UnexpectedAdmissionError"})");
  EXPECT_TRUE(admin.cures("PodRejected"));
}

TEST_P(Remedies, TheReportOfAnAgentThatIsGoneIsDeleted) {
  add_node("n1", {});
  patch_status("node/n1", R"({"capacity": {"nvidia.com/gpu": "2"}, "allocatable": {"nvidia.com/gpu": "1"}})");
  EXPECT_THAT(admin.look_into("DevicesUnhealthy"), IsEmpty()) << "the node has no pods";
  plane.create("{apiVersion: dray.dev/v1alpha1, kind: PluginReport, metadata: {name: n1}}");
  patch_status("pluginreport/n1", R"({"stoppedAt": "2024-01-01T00:00:00Z"})");
  EXPECT_TRUE(admin.cures("ReportStale"));
}

TEST_P(Remedies, KubectlListsEveryPoolOfAnInventoryUnderItsShortName) {
  add_node("n1", gpus("n1", 2));
  publish(nics("n1", 3));
  start_controller();
  await_inventory("dra.net");
  EXPECT_THAT(output_of(admin.run("kubectl get nodeinv")),
              testing::ContainsRegex("n1 +dra.net,gpu.example.com +3,2 +Present,Present"));
  EXPECT_EQ(admin.run("kubectl get pluginrep -o wide").status, 0);
}

TEST_P(Everywhere, TheManualsKubectlLineSavesCordonsAndPatches) {
  add_node("n1", gpus("n1", 3));
  run({});
  start_controller();
  must_dray({"cordon", "GPU-n1-1"});
  must_dray({"patch", "GPU-n1-2", "example.com/tier=gold"});
  const std::string manual = must(os::read_file(DRAY_SOURCE_DIR "/docs/files.md"));
  const std::size_t start = manual.find("kinds=$(kubectl");
  ASSERT_NE(start, std::string::npos);
  const Scratch folder;
  output_of(Terminal(plane).run(
      fmt::format("set -e; cd '{}'\n{}", folder.path(), manual.substr(start, manual.find("```", start) - start))));
  const std::string saved = must_dray({"get", "--from", folder.path("fleet.json"), "--no-headers"});
  EXPECT_THAT(split(trim(saved), '\n'), ElementsAre(HasSubstr("InUse"), HasSubstr("Cordoned"), HasSubstr("Free")));
  EXPECT_THAT(must_dray({"describe", "GPU-n1-2", "--from", folder.path("fleet.json")}), HasSubstr("gold"));
}

TEST_P(DriverRemedies, AHaltedUpgradeIsResumedAndAnInvalidOneAborted) {
  add_nodes(2);
  start_controller();
  set_driver("2", true);
  must_dray({"upgrade", "start", "u", "--daemonset", "ml/driver", "--step-timeout", "replace=10s"});
  const std::string resume = admin.command_for("UpgradeHalted");
  set_driver("3");
  output_of(admin.run(resume));
  EXPECT_TRUE(eventually([&] { return versions() == "3 3"; }, 90s)) << must_dray({"upgrade", "status", "u"});
  EXPECT_TRUE(admin.is_rid_of("UpgradeHalted"));

  plane.create(
      "{apiVersion: dray.dev/v1alpha1, kind: DriverUpgrade, metadata: {name: typo}, spec: {daemonSet: "
      "{namespace: ml, name: drivr}}}");
  EXPECT_TRUE(admin.cures("UpgradeHalted"));
}

TEST_P(DriverRemedies, AnUpgradeIsStuckBehindABudgetOrWhilePaused) {
  add_nodes(1);
  run({});
  set_budget(0);
  start_controller();
  set_driver("2");
  must_dray({"upgrade", "start", "u", "--daemonset", "ml/driver"});
  EXPECT_THAT(admin.look_into("UpgradeStuck"), HasSubstr("app-budget"));
  must_dray({"upgrade", "pause", "u"});
  set_budget(1);
  EXPECT_TRUE(admin.cures("UpgradeStuck"));
}

TEST_P(DriverRemedies, ALostPoolsPodIsRestartedUnlessItCrashes) {
  add_node("n1", {});
  publish(h100s("n1", 2));
  plane.create(
      "{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: nvidia, namespace: ml}, spec: {selector: "
      "{matchLabels: {app: nvidia-dra-driver-kubelet-plugin}}, template: {metadata: {labels: {app: "
      "nvidia-dra-driver-kubelet-plugin}}, spec: {containers: [{name: main, image: none}]}}}}");
  const auto plugin = [&] { return std::string(trim(admin.run("kubectl get pods -n ml -o name").out)); };
  start_controller({"--slice-grace", "1s"});
  ASSERT_TRUE(
      eventually([&] { return !plugin().empty() && admin.run("kubectl get nodeinv").out.contains("Present"); }));
  const std::string first = plugin();
  remove(api::id_of(h100s("n1", 2)));
  output_of(admin.run(admin.command_for("PoolLost")));
  ASSERT_TRUE(eventually([&] { return !plugin().empty() && plugin() != first; }));

  // The new pod has started, and now crashes.
  EXPECT_THAT(admin.command_for("PoolLost"), StartsWith("kubectl delete pod nvidia-"));
  output_of(plane.kubectl({"patch", "-n", "ml", plugin(), "--subresource=status", "-p",
                           R"({"status": {"conditions": [{"type": "Ready", "status": "False"}]}})"}));
  EXPECT_THAT(admin.finding("PoolLost"), AllOf(HasSubstr("another restart will not help"), Not(HasSubstr("Run:"))));
  output_of(admin.run(admin.part_of("PoolLost", "forget it with ", ". ")));
  EXPECT_TRUE(admin.is_rid_of("PoolLost"));
}

}  // namespace
}  // namespace dray::test
