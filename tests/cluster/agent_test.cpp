// dray-agent against a real control plane. Its node has no kubelet.

#include "support/agent.h"

#include "cluster/scenario.h"
#include "kube/read.h"
#include "os/files.h"

namespace dray::test {
namespace {

class WithAnAgent : public Scenario {
 protected:
  void start_agent(std::vector<std::string> flags = {}) { start_agent(agent, std::move(flags)); }
  void start_agent(Agent& which, std::vector<std::string> flags) {
    flags.insert(flags.begin(),
                 {"-k", "--kubeconfig", plane.kubeconfig_of("dray-agent", which.node()), "--recovery-period", "0s"});
    which.start_sampling(std::move(flags));
  }

  /// A pod on n1 whose claim has this device, as the scheduler would leave them. Returns its UID.
  std::string place(const std::string& name, const std::string& device) {
    deploy({.name = name, .kind = "Pod", .shared = true, .spec = "nodeName: n1"});
    std::string uid = api::meta_of(must(kube::get(plane.client(), {api::Kind::Pod, {"ml", name}}))).uid;
    must(plane.client().send(
        {.method = "PATCH",
         .path = must(kube::path_of(plane.client(), api::Kind::Claim, {"ml", name})) + "/status",
         .body = fmt::format(R"({{"status": {{"reservedFor": [{{"resource": "pods", "name": "{}", "uid": "{}"}}],
        "allocation": {{"devices": {{"results": [{{"request": "gpu", "driver": "{}", "pool": "n1", "device": "{}"}}]}}}}}}}})",
                             name, uid, driver, device)}));
    return uid;
  }

  [[nodiscard]] bool is_tainted_for(const std::string& fault) {
    return eventually([&] { return the_taint().spec.taint.value == fault; });
  }
  [[nodiscard]] std::list<api::Object> taints() {
    return must(kube::list(plane.client(), {.kind = api::Kind::DeviceTaint})).objects;
  }
  [[nodiscard]] bool is_untainted() {
    return eventually([&] { return taints().empty(); });
  }
  [[nodiscard]] bool holds_nvml() const {
    return must(os::read_file(fmt::format("/proc/{}/maps", agent.process->id()))).contains("libnvidia-ml");
  }

  Agent agent;
};

class OnEachDraVersion : public WithAnAgent {};

INSTANTIATE_TEST_SUITE_P(Plain134, WithAnAgent, testing::Values(plain_134));
INSTANTIATE_TEST_SUITE_P(Plain134, OnEachDraVersion, testing::Values(plain_134));
INSTANTIATE_TEST_SUITE_P(Plain132, OnEachDraVersion, testing::Values(plain_132));
INSTANTIATE_TEST_SUITE_P(Beta134, OnEachDraVersion, testing::Values(Profile{"v1beta2", "1.34.3"}));

TEST_P(OnEachDraVersion, LabelsComeThoughTheAgentWasFirstAndOutlastAWipe) {
  add_node("n1", {});
  start_agent({"--kubernetes-enable-pod-labels"});
  publish(slice("n1", gpus("n1", 2)));
  place("train", "gpu-1");
  const std::vector<std::string> labels{
      "UUID='GPU-n1-1'",
      "container='main',namespace='ml',pod='train',dra_claim_name='train',dra_claim_namespace='ml',"
      "dra_driver_name='gpu.example.com',dra_pool_name='n1',dra_device_name='gpu-1',app='train'"};
  EXPECT_TRUE(agent.shows("DCGM_FI_DEV_GPU_UTIL", labels, {90}));
  remove(api::id_of(slice("n1", {})));
  place("late", "gpu-0");
  EXPECT_TRUE(agent.shows("DCGM_FI_DEV_GPU_UTIL", {"UUID='GPU-n1-0'", "pod='late'"}, {90}));
  EXPECT_THAT(agent.values("DCGM_FI_DEV_GPU_UTIL", labels), SizeIs(1));
  remove({api::Kind::Pod, {"ml", "train"}});
  EXPECT_TRUE(agent.shows("DCGM_FI_DEV_GPU_UTIL", {"pod='train'"}, {}));
  EXPECT_THAT(agent.values("DCGM_FI_DEV_GPU_UTIL"), SizeIs(2));
}

TEST_P(WithAnAgent, TellsTwoDynamicMigDevicesOfOneProfileApart) {
  std::vector<api::Device> devices;
  for (int start = 0; start < 2; ++start) {
    devices.push_back(partition(fmt::format("gpu-1-mig-1g12gb-19-{}", start), "GPU-n1-0"));
    devices.back().attributes.edit()["profile"] = "1g.12gb";
    agent.script(fmt::format(
        "gpu0.mig{0}.id {1}\ngpu0.mig{0}.uuid MIG-{1}\ngpu0.mig{0}.name H100 MIG 1g.12gb\ngpu0.mig{0}.placement 19 {2}",
        start, 13 + start, 1 - start));
  }
  add_node("n1", devices);
  place("first", devices[0].name);
  place("second", devices[1].name);
  start_agent();
  EXPECT_TRUE(
      agent.shows("DCGM_FI_DEV_GPU_TEMP", {"GPU_I_ID='14'", "pod='first'", "dra_mig_device_uuid='MIG-14'"}, {41}));
  EXPECT_TRUE(agent.shows("DCGM_FI_DEV_GPU_TEMP", {"GPU_I_ID='13'", "pod='second'"}, {41}));
  EXPECT_THAT(agent.values("dray_gpu_pod_power_watts"), ElementsAre(150, 150));
}

TEST_P(WithAnAgent, ThreePodsOnOneGpuEachGetTheirOwnPart) {
  add_node("n1", gpus("n1", 2));
  for (int pid = 1; pid <= 3; ++pid)
    agent.files.write(fmt::format("proc/{}/cgroup", pid),
                      fmt::format("0::/kubepods/besteffort/pod{}/abc\n", place(fmt::format("p{}", pid), "gpu-0")));
  agent.script("gpu0.processes 1 100 50 2 200 25 3 300 0");
  start_agent();
  EXPECT_TRUE(agent.shows("dray_gpu_pod_memory_used_bytes", {}, {100, 200, 300}));
  EXPECT_THAT(agent.values("dray_gpu_pod_utilization_ratio"), ElementsAre(0.5, 0.25, 0));
  EXPECT_THAT(agent.values("dray_gpu_pod_power_watts"), ElementsAre(200, 100, 0));
  EXPECT_THAT(agent.values("DCGM_FI_DEV_POWER_USAGE", {"gpu='0'"}), ElementsAre(300, 300, 300));
  EXPECT_THAT(agent.values("dray_gpu_power_watts", {"gpu='0'"}), ElementsAre(300));
}

TEST_P(WithAnAgent, AllocationsNeedNoNvmlAndGpuMetricsNoCluster) {
  add_node("n1", gpus("n1", 2));
  place("train", "gpu-1");
  agent.start({"-k", "--kubeconfig", plane.kubeconfig_of("dray-agent", "n1"), "--nvml=false"});
  EXPECT_TRUE(
      agent.shows("dray_device_allocated", {"driver='gpu.example.com',pool='n1',device='gpu-1',claim='train'"}, {1}));
  agent.start_sampling({"-k", "--kubeconfig", agent.files.path("none")});
  EXPECT_THAT(agent.values("DCGM_FI_DEV_GPU_TEMP"), SizeIs(2));
  EXPECT_TRUE(agent.shows("dray_agent_source_up", {"kube"}, {0, 0}));
}

TEST_P(WithAnAgent, AFatalXidKeepsPodsOffThatGpuUntilItIsReset) {
  add_node("n1", gpus("n1", 2));
  start_controller();
  agent.script("gpu0.field4 0");
  start_agent();
  agent.script("gpu0.field4 1\nxid 0 94");
  ASSERT_TRUE(agent.shows("dray_gpu_xid_errors_total", {}, {1}));
  agent.await_sample();
  EXPECT_THAT(taints(), IsEmpty());

  agent.script("xid 0 119");
  ASSERT_TRUE(is_tainted_for("xid-119"));
  EXPECT_THAT(the_taint().spec.selector.ids, ElementsAre("GPU-n1-0"));
  output_of(plane.kubectl({"wait", "--for=condition=Enforced", "devicetaint", "--all"}));
  deploy({.replicas = 2});
  EXPECT_TRUE(allocates({"n1/gpu-1"}));

  const std::string uid = the_taint().meta.uid;
  agent.script("xid 0 43");
  ASSERT_TRUE(agent.shows("dray_gpu_xid_errors_total", {"xid='43'"}, {1}));
  start_agent({"--state-dir", agent.files.path("lost")});
  EXPECT_TRUE(agent.shows("dray_gpu_fault", {"xid-119"}, {1})) << "even without its files";
  agent.await_sample();
  EXPECT_EQ(the_taint().meta.uid, uid);
  EXPECT_THAT(allocated(), ElementsAre("n1/gpu-1"));

  agent.script("gpu0.field83 1");
  EXPECT_TRUE(is_untainted());
  EXPECT_TRUE(allocates({"n1/gpu-0", "n1/gpu-1"}));
}

TEST_P(WithAnAgent, EvictsOrOnlyObservesByChoice) {
  add_node("n1", gpus("n1", 1));
  start_controller();
  run({});
  start_agent({"--health-action", "observe"});
  agent.script("xid 0 48");
  ASSERT_TRUE(agent.shows("dray_gpu_unhealthy", {}, {1, 0}));
  agent.await_sample();
  EXPECT_THAT(taints(), IsEmpty());
  ASSERT_TRUE(agent.stores("ailment"));
  start_agent({"--health-action", "drain"});
  EXPECT_TRUE(allocates({}));
}

TEST_P(WithAnAgent, ACardThatKeepsFailingStaysOutUntilAPersonSaysOtherwise) {
  add_node("n1", gpus("n1", 2));
  start_agent({"--max-strikes", "2"});
  agent.script("gpu0.status 15");
  ASSERT_TRUE(is_tainted_for("lost"));
  agent.script("gpu0.status 0");
  ASSERT_TRUE(is_untainted());
  agent.script("gpu0.status 15");
  ASSERT_TRUE(is_tainted_for("lost"));
  agent.script("gpu0.status 0");
  agent.await_sample();
  agent.await_sample();
  EXPECT_THAT(the_taint().spec.reason, HasSubstr("keeps failing"));
  must_dray({"taint", "GPU-n1-0", "dray.dev/unhealthy-"});
  EXPECT_TRUE(agent.shows("dray_gpu_unhealthy", {}, {0, 0}));
  EXPECT_THAT(taints(), IsEmpty());
}

TEST_P(WithAnAgent, TheLimitStopsAStormAndLeavesNoBacklog) {
  Agent other("n2");
  add_node("n1", gpus("n1", 2));
  add_node("n2", gpus("n2", 2));
  start_controller();
  start_agent();
  start_agent(other, {});
  agent.script("gpu0.field230 1");
  ASSERT_TRUE(eventually([&] { return traces().size() == 1; }));
  other.script("gpu0.field230 1\ngpu1.field230 1");
  const auto reasons = [&] {
    return plane.kubectl({"get", "devicetaints", "-o", "jsonpath={..conditions[?(@.type=='Blocked')].reason}"}).out;
  };
  EXPECT_TRUE(eventually([&] { return reasons() == "NotBlocked OverLimit OverLimit"; })) << reasons();
  other.script("gpu0.field230 0\ngpu1.field230 0");
  ASSERT_TRUE(eventually([&] { return taints().size() == 1; }));
  start_controller({"--max-unavailable", "100%"});
  deploy({.replicas = 4});
  EXPECT_TRUE(allocates({"n1/gpu-1", "n2/gpu-0", "n2/gpu-1"}));
}

TEST_P(WithAnAgent, LetsGoOfNvmlWhileItsNodeIsDrainedAndPicksUpTheNewDriver) {
  add_node("n1", gpus("n1", 2));
  run({});
  start_agent();
  EXPECT_TRUE(holds_nvml());
  must_dray({"drain", "node/n1"});
  ASSERT_TRUE(agent.shows("dray_agent_nvml_released", {}, {1}));
  EXPECT_FALSE(holds_nvml());
  EXPECT_THAT(agent.values("DCGM_FI_DEV_GPU_TEMP"), IsEmpty());
  agent.script("driver 590.1");
  must_dray({"uncordon", "node/n1"});
  EXPECT_TRUE(agent.shows("DCGM_FI_DEV_GPU_TEMP", {"DRIVER_VERSION='590.1'"}, {41, 41}));
  EXPECT_THAT(taints(), IsEmpty());
}

}  // namespace
}  // namespace dray::test
