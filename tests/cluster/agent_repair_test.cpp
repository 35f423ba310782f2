// dray-agent's HealthReport, and its part in a repair, on a real control plane. The tests write the orders themselves.

#include "cluster/scenario.h"
#include "kube/read.h"
#include "node/pod_resources_stand_in.h"
#include "os/files.h"
#include "support/agent.h"

namespace dray::test {
namespace {

using api::OrderState;
using api::Step;

class AgentOrders : public Scenario {
 protected:
  void SetUp() override {
    Scenario::SetUp();
    // An earlier test's report goes only some time after its node.
    output_of(plane.kubectl({"delete", "healthreports", "--all"}));
    add_node("n1", gpus("n1", 2));
  }

  void start_agent(std::vector<std::string> flags) {
    flags.insert(flags.begin(), {"-k", "--kubeconfig", plane.kubeconfig_of("dray-agent", "n1")});
    agent.start(std::move(flags));
  }
  void start_repairer(std::vector<std::string> flags = {}) {
    start_agent(agent.repair_flags(std::move(flags)));
    ASSERT_TRUE(agent.logs("NVML shows"));
    ASSERT_TRUE(eventually([&] { return report().status.cards.size() == 2; }));
  }
  void break_card(int xid) {
    agent.script(fmt::format("xid 0 {}", xid));
    ASSERT_TRUE(eventually([&] { return fault().code == fmt::format("xid-{}", xid); }));
  }

  /// Puts a repair's record on the node, in this step of the current attempt.
  void order(Step step, const std::string& card = "GPU-n1-0") {
    const api::NodeOperationRecord record{
        .owner = "r",
        .uid = "u",
        .step = step,
        .repair = api::RepairRecord{.card = card, .attempt = attempt, .boot_id = "boot-1"}};
    api::Meta meta;
    api::set_operation_record(meta, record);
    order_id_ = api::order_in(record).value_or(api::RepairOrder{}).id;
    output_of(plane.kubectl({"annotate", "--overwrite", "node/n1",
                             fmt::format("{}={}", api::keys::repair, meta.annotation(api::keys::repair))}));
  }

  [[nodiscard]] api::HealthReport report() {
    const auto object = kube::get(plane.client(), {api::Kind::HealthReport, {.name = "n1"}});
    return object ? std::get<api::HealthReport>(*object) : api::HealthReport{};
  }
  [[nodiscard]] api::CardHealth card(std::string_view id = "GPU-n1-0") {
    const api::HealthReport current = report();
    return current.card(id) ? *current.card(id) : api::CardHealth{};
  }
  [[nodiscard]] api::CardFault fault() { return card().fault.value_or(api::CardFault{}); }
  [[nodiscard]] testing::AssertionResult answers(OrderState state, std::string_view words = "") {
    api::OrderAnswer answer;
    return testing::AssertionResult(eventually([&] {
             answer = report().status.answer.value_or(api::OrderAnswer{});
             return answer.order == order_id_ && answer.state == state && answer.message.contains(words);
           }))
           << answer.order << " is " << api::order_state_names.at(std::to_underlying(answer.state)) << ": "
           << answer.message;
  }
  [[nodiscard]] bool has_taints(std::size_t count) {
    return eventually(
        [&] { return must(kube::list(plane.client(), {.kind = api::Kind::DeviceTaint})).objects.size() == count; });
  }
  [[nodiscard]] bool holds_nvml() const {
    return must(os::read_file(fmt::format("/proc/{}/maps", agent.process->id()))).contains("libnvidia-ml");
  }

  Agent agent;
  std::shared_ptr<void> kubelet = serve_empty_kubelet(agent.files.path("kubelet.sock"));
  std::size_t attempt = 0;

 private:
  std::string order_id_;
};

INSTANTIATE_TEST_SUITE_P(Plain134, AgentOrders, testing::Values(plain_134));

TEST_P(AgentOrders, TheReportChangesOnlyWithHealthAndRemembersAMissingCard) {
  agent.script("gpu1.serial 1650123\ngpu1.field5 100");
  output_of(plane.kubectl({"label", "node/n1", "nvidia.com/gpu.count=3"}));
  start_repairer();
  ASSERT_TRUE(eventually([&] { return report().status.warnings.size() == 1; }));
  const api::HealthReport first = report();
  EXPECT_EQ(first.status.warnings.at(0).code, "missing-gpus");
  EXPECT_EQ(first.meta.owners.at(0).name, "n1");
  EXPECT_TRUE(first.status.allows_reset);
  for (int count = 101; count < 105; ++count) {
    agent.script(fmt::format("gpu1.field5 {}", count));
    agent.await_sample();
  }
  EXPECT_EQ(report().meta.resource_version, first.meta.resource_version);
  remove(api::id_of(first));
  EXPECT_TRUE(eventually([&] { return card("GPU-n1-1").facts.corrected_ecc_errors == 104; }));

  ASSERT_TRUE(agent.stores("1650123"));
  agent.process.reset();
  agent.script("gpu1.uuid");
  agent.restart();
  ASSERT_TRUE(eventually([&] { return card("GPU-n1-1").fault.has_value(); }));
  EXPECT_EQ(card("GPU-n1-1").facts.serial, "1650123");
  ASSERT_TRUE(has_taints(1));
  EXPECT_THAT(the_taint().spec.reason, HasSubstr("needs a reboot"));
}

TEST_P(AgentOrders, AResetWaitsForEveryUserAndAVerificationReturnsTheCard) {
  agent.script("gpu0.persistence 1\ngpu0.processes 7 100 0");
  agent.open_device(8, "dcgm", 1);
  agent.open_device(9, "neighbour", 0);
  deploy({.name = "train", .kind = "Pod", .shared = true, .spec = "nodeName: n1"});
  must(plane.client().send(
      {.method = "PATCH",
       .path = must(kube::path_of(plane.client(), api::Kind::Claim, {"ml", "train"})) + "/status",
       .body =
           fmt::format(R"({{"status": {{"reservedFor": [{{"resource": "pods", "name": "train", "uid": "{}"}}],
        "allocation": {{"devices": {{"results": [{{"request": "gpu", "driver": "{}", "pool": "n1", "device": "gpu-0"}}]}}}}}}}})",
                       api::meta_of(must(kube::get(plane.client(), {api::Kind::Pod, {"ml", "train"}}))).uid, driver)}));
  kubelet.reset();
  start_repairer();
  break_card(119);
  EXPECT_EQ(fault().action, api::FaultAction::Reset);
  order(Step::Reset, "gpu-n1-0");
  ASSERT_TRUE(answers(OrderState::Waiting, "cannot tell which pods"));
  kubelet = serve_empty_kubelet(agent.files.path("kubelet.sock"));
  ASSERT_TRUE(answers(OrderState::Waiting, "pod ml/train has GPU-n1-0"));
  remove({api::Kind::Pod, {"ml", "train"}});
  ASSERT_TRUE(answers(OrderState::Waiting, "process 7 runs on"));
  agent.script("gpu0.processes");
  ASSERT_TRUE(answers(OrderState::Waiting, "process 8 (dcgm)"));
  EXPECT_THAT(agent.calls(Tool::NvidiaSmi), IsEmpty());

  agent.set(Tool::NvidiaSmi, Behaviour::Hangs);
  agent.end_process(8);
  ASSERT_TRUE(answers(OrderState::Working, "resetting"));
  EXPECT_FALSE(holds_nvml());
  agent.set(Tool::NvidiaSmi, Behaviour::Succeeds);
  ASSERT_TRUE(answers(OrderState::Done));
  agent.restart();
  agent.await_sample();
  EXPECT_THAT(agent.calls(Tool::NvidiaSmi),
              ElementsAre("-pm 0 -i GPU-n1-0", "--gpu-reset -i GPU-n1-0", "-pm 1 -i GPU-n1-0"));
  EXPECT_TRUE(has_taints(1));
  order(Step::Verify);
  ASSERT_TRUE(answers(OrderState::Done));
  EXPECT_FALSE(card().fault);
  EXPECT_TRUE(has_taints(0));
  EXPECT_THAT(agent.calls(Tool::Verify), ElementsAre("GPU-n1-0"));
}

TEST_P(AgentOrders, RefusesWhatIsNotAllowedAndCardsThatAreNotItsOwn) {
  start_agent({});
  order(Step::Reset);
  EXPECT_TRUE(answers(OrderState::Refused, "--allow-reset"));
  order(Step::Reboot);
  EXPECT_TRUE(answers(OrderState::Refused, "--allow-reboot"));
  start_repairer();
  for (const char* card : {"GPU-n2-0", "GPU-n1-0,GPU-n1-1", "0"}) {
    ++attempt;
    order(Step::Reset, card);
    EXPECT_TRUE(answers(OrderState::Refused, "has no GPU"));
  }
  EXPECT_THAT(agent.calls(Tool::NvidiaSmi), IsEmpty());
  EXPECT_THAT(agent.calls(Tool::Reboot), IsEmpty());
}

TEST_P(AgentOrders, ABusyCardIsTriedAgainAndAFailureOrAHangIsReported) {
  agent.script("gpu0.persistence 1");
  start_repairer({"--reset-timeout", "3s"});
  agent.set(Tool::NvidiaSmi, Behaviour::IsBusy);
  order(Step::Reset);
  ASSERT_TRUE(answers(OrderState::Waiting, "In use by another client"));
  agent.set(Tool::NvidiaSmi, Behaviour::Fails);
  ASSERT_TRUE(answers(OrderState::Failed, "told to fail"));
  EXPECT_EQ(agent.calls(Tool::NvidiaSmi).back(), "-pm 1 -i GPU-n1-0");
  agent.set(Tool::NvidiaSmi, Behaviour::Hangs);
  ++attempt;
  order(Step::Reset);
  ASSERT_TRUE(answers(OrderState::Failed, "did not finish within 3s"));
  EXPECT_TRUE(eventually([&] { return holds_nvml(); }));
}

TEST_P(AgentOrders, AnAgentThatIsKilledInAResetRestoresPersistenceModeAfterTheOrderHasGone) {
  agent.script("gpu0.persistence 1");
  start_repairer();
  agent.set(Tool::NvidiaSmi, Behaviour::Hangs);
  order(Step::Reset);
  ASSERT_TRUE(eventually([&] { return agent.calls(Tool::NvidiaSmi).size() == 2; }));
  agent.process.reset();
  order(Step::Return);
  agent.restart();
  EXPECT_TRUE(eventually([&] { return agent.calls(Tool::NvidiaSmi).back() == "-pm 1 -i GPU-n1-0"; }));
}

TEST_P(AgentOrders, OldCardsWithNvlinksAreResetTogetherEvenIfOneIsLost) {
  agent.script("gpu0.architecture 5\ngpu0.nvlink0 1\ngpu1.architecture 5\ngpu1.nvlink0 1");
  agent.open_device(9, "neighbour", 0);
  start_repairer();
  EXPECT_TRUE(card().resets_with_peers);
  agent.script("gpu0.status 15");
  ASSERT_TRUE(eventually([&] { return fault().code == "lost"; }));
  order(Step::Reset);
  ASSERT_TRUE(answers(OrderState::Waiting, "has GPU-n1-1 open"));
  agent.end_process(9);
  ASSERT_TRUE(answers(OrderState::Done));
  EXPECT_THAT(agent.calls(Tool::NvidiaSmi), ElementsAre("--gpu-reset -i GPU-n1-0,GPU-n1-1"));
  agent.set(Tool::Verify, Behaviour::Fails);
  order(Step::Verify);
  ASSERT_TRUE(answers(OrderState::Failed, "told to fail"));
  EXPECT_EQ(fault().code, "verification");
  EXPECT_EQ(fault().action, api::FaultAction::Reboot);
}

TEST_P(AgentOrders, AHungDriverFailsTheResetAndTheNodeIsRebootedOnce) {
  start_repairer({"--hang-timeout", "2s"});
  break_card(79);
  agent.script("nvmlDeviceGetTemperature hang");
  ASSERT_TRUE(agent.logs("does not return"));
  order(Step::Reset);
  ASSERT_TRUE(answers(OrderState::Failed, "NVML hangs"));
  order(Step::Reboot);
  ASSERT_TRUE(eventually([&] { return !agent.calls(Tool::Reboot).empty(); }));
  agent.restart();
  ASSERT_TRUE(agent.logs("has asked for a reboot"));
  ASSERT_TRUE(answers(OrderState::Working));

  agent.reboot();
  agent.script("nvmlDeviceGetTemperature 0\nnvmlInit_v2 9");
  agent.restart();
  ASSERT_TRUE(answers(OrderState::Done));
  order(Step::Verify);
  ASSERT_TRUE(answers(OrderState::Working, "waiting for the driver"));
  agent.script("nvmlInit_v2 0");
  ASSERT_TRUE(answers(OrderState::Done));
  EXPECT_FALSE(card().fault);
  EXPECT_THAT(agent.calls(Tool::Reboot), ElementsAre("now"));
  EXPECT_THAT(agent.calls(Tool::NvidiaSmi), IsEmpty());
}

TEST_P(AgentOrders, ACardThatStaysAwayAfterTheRebootFailsItsVerification) {
  start_repairer();
  ASSERT_TRUE(agent.stores("GPU-n1-1"));
  agent.reboot();
  agent.script("gpu1.uuid");
  order(Step::Verify, "GPU-n1-1");
  agent.restart();
  ASSERT_TRUE(answers(OrderState::Failed));
  EXPECT_EQ(card("GPU-n1-1").fault.value_or(api::CardFault{}).action, api::FaultAction::Inspect);
}

TEST_P(AgentOrders, TheSentinelGoesWithTheOrder) {
  const std::string sentinel = agent.files.path("reboot-required");
  start_agent({"--allow-reboot", "--reboot-sentinel", sentinel});
  order(Step::Reboot);
  ASSERT_TRUE(eventually([&] { return std::filesystem::exists(sentinel); }));
  order(Step::Return);
  EXPECT_TRUE(eventually([&] { return !std::filesystem::exists(sentinel); }));
}

TEST_P(AgentOrders, NvmlIsNotLoadedBeforeTheNodeIsKnown) {
  output_of(plane.kubectl({"label", "node/n1", "nvidia.com/gpu.deploy.dcgm=paused-for-mig-change"}));
  start_agent({});
  ASSERT_TRUE(agent.shows("dray_agent_nvml_released", {}, {1}));
  EXPECT_THAT(agent.process->so_far().err, Not(HasSubstr("NVML shows")));
}

TEST_P(AgentOrders, AnObserverThatMayNotListTaintsOrWriteReportsKeepsItsFault) {
  start_repairer();
  break_card(119);
  ASSERT_TRUE(agent.stores("taintedFor"));
  output_of(plane.kubectl({"apply", "-f", "-"}, R"(---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: node-reader, namespace: dray-system}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: node-reader},
 rules: [{apiGroups: [""], resources: [nodes], verbs: [list, watch]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: node-reader},
 roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: node-reader},
 subjects: [{kind: ServiceAccount, name: node-reader, namespace: dray-system}]}
)"));
  start_agent({"--kubeconfig", plane.kubeconfig_of("node-reader"), "--health-action", "observe"});
  EXPECT_TRUE(agent.logs("none can be repaired"));
  ASSERT_TRUE(agent.shows("dray_agent_source_up", {"devicetaints"}, {1}));
  agent.await_sample();
  EXPECT_THAT(agent.values("dray_gpu_fault"), ElementsAre(1));
}

}  // namespace
}  // namespace dray::test
