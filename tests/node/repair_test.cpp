// Repairs from a fault to the card's return, with a real kubelet, controller and agent. NVML, nvidia-smi and the reboot
// are stand-ins.

#include <csignal>

#include "cluster/upgrades.h"
#include "node/grpc_servers.h"
#include "node/real_node.h"
#include "os/clock.h"

namespace dray::test {
namespace {

using api::RepairOutcome;
using api::Step;

constexpr const char* exporter_label = "nvidia.com/gpu.deploy.dcgm-exporter";
constexpr const char* plugin_label = "nvidia.com/gpu.deploy.device-plugin";

/// The node has two cards, with one pod on each. It has DRA unless the profile has none.
class RepairsOnARealNode : public OnARealNode {
 protected:
  void SetUp() override {
    OnARealNode::SetUp();
    if (IsSkipped()) return;
    output_of(plane.kubectl(
        {"label", "node", real_node, fmt::format("{}=true", exporter_label), fmt::format("{}=true", plugin_label)}));
    create_daemon_set("exporter", fmt::format("nodeSelector: {{{}: 'true'}}, containers: [{{name: main, {}}}]",
                                              exporter_label, busybox));
    start_agent(agent.repair_flags(
        {"-k", "--kubeconfig", plane.kubeconfig_of("dray-agent", real_node), "--reset-timeout", "6s"}));
    has_dra() ? install_dra_driver() : follow_plugin_label();
    for (const char* name : {"first", "second"}) create_gpu_deployment(name);
    await_both_pods();
  }

  void TearDown() override {
    if (HasFailure()) std::cerr << plane.kubectl({"get", "devicerepairs,devicetaints,healthreports", "-o", "yaml"}).out;
    plugin_ = {};
    OnARealNode::TearDown();
  }

  /// The pod that has a card, going by the agent's metrics; empty if none has.
  [[nodiscard]] std::string pod_on(const std::string& card) {
    for (const api::Pod& pod : all<api::Pod>(plane.client())) {
      if (pod.ready && !agent.values("DCGM_FI_DEV_GPU_UTIL", {card, "pod='" + pod.meta.name + "'"}).empty())
        return pod.meta.name.str();
    }
    return "";
  }

  void await_both_pods() {
    ASSERT_TRUE(eventually([&] { return !pod_on(bad_card).empty() && !pod_on("GPU-real-1").empty(); }, 90s));
    neighbour_ = container_of(pod_on("GPU-real-1"));
  }

  void expect_neighbour_untouched() { EXPECT_TRUE(is_running(neighbour_)); }

  /// The latest repair; an empty one if there is none.
  [[nodiscard]] api::Repair repair() {
    std::vector<api::Repair> repairs = all<api::Repair>(plane.client());
    std::ranges::sort(repairs, {}, [](const api::Repair& each) { return each.meta.created; });
    return repairs.empty() ? api::Repair{} : repairs.back();
  }

  [[nodiscard]] bool says(std::string_view text) {
    return eventually([&] { return repair().status.message.contains(text); }, 90s);
  }

  void expect_end(RepairOutcome outcome) {
    ASSERT_TRUE(eventually([&] { return repair().status.is(api::conditions::complete); }, 2min));
    EXPECT_EQ(repair().status.outcome, outcome) << repair().status.message;
    const api::Node returned = all<api::Node>(plane.client()).at(0);
    EXPECT_FALSE(returned.unschedulable);
    EXPECT_THAT(returned.meta.annotations, IsEmpty());
    EXPECT_EQ(returned.meta.label(exporter_label), "true");
    if (outcome == RepairOutcome::Repaired) {
      EXPECT_TRUE(eventually([&] { return !pod_on(bad_card).empty(); }, 90s)) << "the waiting pod gets the card";
    } else {
      EXPECT_THAT(must_dray({"get", bad_card}), HasSubstr("Cordoned"));
    }
  }

  [[nodiscard]] std::vector<std::string> resets() const {
    std::vector<std::string> calls = agent.calls(Tool::NvidiaSmi);
    std::erase_if(calls, [](const std::string& call) { return !call.starts_with("--gpu-reset"); });
    return calls;
  }

  /// Waits for the reboot command, and then does to kubelet, the plugin, the agent and the card what a reboot would.
  void let_node_reboot() {
    ASSERT_TRUE(eventually([&] { return !agent.calls(Tool::Reboot).empty(); }, 2min));
    EXPECT_FALSE(is_running(neighbour_));
    agent.reboot();
    plugin_ = {};
    restart_kubelet();
    if (!has_dra()) follow_plugin_label();
    agent.cure(bad_card);
    agent.restart();
  }

  const std::string bad_card = "GPU-real-0";

 private:
  [[nodiscard]] static bool has_dra() { return std::string_view(GetParam().features) != "no-dra"; }

  void create_daemon_set(const std::string& name, const std::string& pod_spec) {
    plane.create(
        fmt::format("{{apiVersion: apps/v1, kind: DaemonSet, metadata: {{name: {0}, namespace: web}}, spec: "
                    "{{selector: {{matchLabels: "
                    "{{app: {0}}}}}, template: {{metadata: {{labels: {{app: {0}}}}}, spec: "
                    "{{terminationGracePeriodSeconds: 1, {1}}}}}}}}}",
                    name, pod_spec));
  }

  void install_dra_driver() {
    create_daemon_set(
        "dra",
        fmt::format("hostNetwork: true, volumes: [{{name: host, hostPath: {{path: /}}}}], containers: [{{name: main, "
                    "{}, volumeMounts: [{{name: host, mountPath: /host}}], command: [chroot, /host, '{}', '{}', {}, "
                    "GPU-real-, '1']}}]",
                    busybox, DRAY_TEST_DRIVER, plane.file("kubeconfig"), driver));
  }

  /// The device plugin runs in this process, for as long as its DaemonSet's pod would.
  void follow_plugin_label() {
    plugin_ = std::jthread([this](const std::stop_token& stop) {
      std::optional<DevicePlugin> plugin;
      while (os::sleep_for(200ms, stop)) {
        const std::vector<api::Node> nodes = all<api::Node>(plane.client());
        if (!nodes.empty() && nodes.front().meta.label(plugin_label) != "true") {
          plugin.reset();
        } else if (!plugin) {
          plugin.emplace(kubelet_file("device-plugins"), DevicePlugin::Settings{.resource = "nvidia.com/gpu",
                                                                                .socket = "nvidia-gpu.sock",
                                                                                .ids = {"GPU-real-0", "GPU-real-1"}});
        }
      }
    });
  }

  void create_gpu_deployment(const std::string& name) {
    if (has_dra()) return deploy({.name = name, .spec = "terminationGracePeriodSeconds: 1"});
    plane.create(fmt::format(
        "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: {0}, namespace: ml}}, spec: {{selector: "
        "{{matchLabels: "
        "{{app: {0}}}}}, template: {{metadata: {{labels: {{app: {0}}}}}, spec: {{terminationGracePeriodSeconds: 1, "
        "containers: [{{name: main, {1}, resources: {{limits: {{nvidia.com/gpu: 1}}}}}}]}}}}}}}}",
        name, busybox));
  }

  std::string neighbour_;
  std::jthread plugin_;
};

INSTANTIATE_TEST_SUITE_P(RepairDra134, RepairsOnARealNode, testing::Values(plain_134));
INSTANTIATE_TEST_SUITE_P(RepairPlugin132, RepairsOnARealNode, testing::Values(Profile{"no-dra", "1.32.3"}));

TEST_P(RepairsOnARealNode, AFatalXidIsRepairedWithoutAPersonUntilTheCardKeepsFailing) {
  start_controller({"--auto-repair", "reset"});
  for (std::size_t faults = 1; faults <= 3; ++faults) {
    agent.script("xid 0 48");
    ASSERT_TRUE(eventually([&] { return all<api::Repair>(plane.client()).size() == faults; }));
    expect_end(faults < 3 ? RepairOutcome::Repaired : RepairOutcome::NeedsReplacement);
    expect_neighbour_untouched();
  }
  EXPECT_THAT(resets(), ElementsAre("--gpu-reset -i GPU-real-0", "--gpu-reset -i GPU-real-0"));
  EXPECT_THAT(agent.calls(Tool::Verify), ElementsAre(bad_card, bad_card));
  EXPECT_THAT(agent.calls(Tool::Reboot), IsEmpty());
  EXPECT_TRUE(eventually([&] { return must_dray({"history", bad_card}).contains("NeedsReplacement"); }));
}

TEST_P(RepairsOnARealNode, ABusyCardIsAwaitedAndAFailedVerificationLeavesItClosed) {
  start_controller();
  agent.open_device(4412, "python", 1);
  agent.set(Tool::Verify, Behaviour::Fails);
  const auto command = start({"repair", bad_card, "--action", "reset", "--wait"});
  ASSERT_TRUE(says("4412"));
  EXPECT_THAT(resets(), IsEmpty());
  agent.end_process(4412);
  expect_end(RepairOutcome::Failed);
  EXPECT_THAT(command->wait().err, AllOf(HasSubstr("NOT repaired"), HasSubstr("--action reboot")));
  expect_neighbour_untouched();
}

TEST_P(RepairsOnARealNode, AResetThatFailsOrHangsLeadsToOneReboot) {
  start_controller();
  agent.set(Tool::NvidiaSmi, Behaviour::Fails);
  EXPECT_THAT(start({"repair", bad_card, "--action", "reset", "--wait"})->wait(2min).err, HasSubstr("told to fail"));
  expect_neighbour_untouched();

  agent.set(Tool::NvidiaSmi, Behaviour::Hangs);
  must_dray({"repair", bad_card});
  let_node_reboot();
  expect_end(RepairOutcome::Repaired);
  EXPECT_THAT(agent.calls(Tool::Reboot), SizeIs(1));
}

TEST_P(RepairsOnARealNode, ACardThatFellOffTheBusGetsOneRebootThoughTheAgentIsKilledMeanwhile) {
  start_controller({"--auto-repair", "reboot"});
  agent.script("xid 0 79\ngpu0.status 15");
  ASSERT_TRUE(eventually([&] { return !agent.calls(Tool::Reboot).empty(); }, 2min));
  agent.restart();
  ASSERT_TRUE(agent.logs("NVML shows"));
  agent.await_sample();
  let_node_reboot();
  expect_end(RepairOutcome::Repaired);
  EXPECT_THAT(agent.calls(Tool::Reboot), SizeIs(1));
  EXPECT_THAT(resets(), IsEmpty());
}

TEST_P(RepairsOnARealNode, ItEndsRightThoughTheControllerAndTheAgentAreKilledAfterEachStep) {
  const std::vector<std::string> flags{"--auto-repair", "reset", "--leader-elect=false"};
  start_controller(flags);
  // These two steps would otherwise be over before the test sees them.
  for (const Tool tool : {Tool::NvidiaSmi, Tool::Verify}) agent.set(tool, Behaviour::Hangs);
  agent.script("xid 0 48");
  ASSERT_TRUE(eventually([&] { return repair().status.step == Step::Drain; }));
  std::set<Step> killed_in;
  const auto kill_in_each_new_step = [&] {
    const auto record = api::operation_record_of(all<api::Node>(plane.client()).at(0).meta);
    const api::RepairStatus status = repair().status;
    const Step step = record ? record->step : status.step;
    if (!killed_in.contains(step)) {
      killed_in.insert(step);
      controller->signal(SIGKILL);
      agent.restart();
      if (step == Step::Reset) agent.set(Tool::NvidiaSmi, Behaviour::Succeeds);
      if (step == Step::Verify) agent.set(Tool::Verify, Behaviour::Succeeds);
      start_controller(flags);
    }
    return status.outcome.has_value();
  };
  ASSERT_TRUE(eventually(kill_in_each_new_step, 3min));
  EXPECT_THAT(killed_in, testing::IsSupersetOf({Step::Drain, Step::Release, Step::Reset, Step::Resume, Step::Verify}));
  expect_end(RepairOutcome::Repaired);
  expect_neighbour_untouched();
}

}  // namespace
}  // namespace dray::test
