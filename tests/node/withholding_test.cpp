// One card behind a device plugin, taken out of service by dray cordon, the controller and the agent on a real kubelet.

#include <csignal>

#include "base/lookup.h"
#include "kube/read.h"
#include "kubelet/pod_resources.h"
#include "node/grpc_servers.h"
#include "node/pod_churn.h"
#include "node/real_node.h"

namespace dray::test {
namespace {

constexpr const char* nvidia_gpu = "nvidia.com/gpu";
/// The card that the plugin prefers, so that every pod would get it if it could.
constexpr const char* last_card = "GPU-real-4";

class Withholding : public OnARealNode {
 protected:
  void SetUp() override {
    OnARealNode::SetUp();
    if (IsSkipped()) return;
    for (int index = 2; index < 5; ++index)
      agent.script(fmt::format("gpu{0}.uuid GPU-real-{0}\ngpu{0}.bus 00000000:{1}B:00.0", index, index + 3));
    start_controller();
  }

  void TearDown() override {
    if (HasFailure()) std::cerr << plane.kubectl({"get", "pluginreports,devicetaints", "-o", "yaml"}).out;
    plugin.reset();
    OnARealNode::TearDown();
  }

  void start_plugin() {
    plugin.reset();
    plugin = std::make_unique<DevicePlugin>(kubelet_file("device-plugins"), settings);
  }
  void start_node_agent(std::vector<std::string> flags = {}) {
    flags.insert(flags.end(), {"-k", "--kubeconfig", plane.kubeconfig_of("dray-agent", real_node)});
    start_agent(std::move(flags));
  }
  /// Returns once dray knows every card.
  void start_plugin_and_agent(std::vector<std::string> flags = {}) {
    start_plugin();
    start_node_agent(std::move(flags));
    ASSERT_TRUE(offers(settings.ids.size()));
    ASSERT_TRUE(eventually([&] {
      const api::PluginReportStatus status = report().status;
      return status.devices.size() == settings.ids.size() && status.cards.back().index.has_value();
    }));
  }
  void stop_agent() {
    agent.process->signal(SIGTERM);
    ASSERT_EQ(agent.process->wait().status, 0);
  }

  /// With `has_init`, an init container asks for the card too.
  void create_gpu_pod(const std::string& name, bool has_init = false) {
    const std::string limit = fmt::format("{}, resources: {{limits: {{{}: 1}}}}", busybox, nvidia_gpu);
    plane.create(fmt::format(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: {}, namespace: ml}}, spec: {{containers: [{{name: main, {}}}], "
        "initContainers: [{}]}}}}",
        name, limit, has_init ? "{name: init, command: ['true'], " + limit + "}" : ""));
  }
  std::string run_gpu_pod(const std::string& name, bool has_init = false) {
    create_gpu_pod(name, has_init);
    return container_of(name);
  }
  [[nodiscard]] bool is_unschedulable(const std::string& pod, std::string_view reason) {
    return eventually([&] { return pod_field(pod, ".status.conditions[*].message").contains(reason); });
  }

  [[nodiscard]] api::PluginReport report() {
    const auto stored = kube::get(plane.client(), {api::Kind::PluginReport, {"", real_node}});
    return stored ? std::get<api::PluginReport>(*stored) : api::PluginReport{};
  }
  [[nodiscard]] api::PluginDevice reported(const std::string& id) {
    const api::PluginReport stored = report();
    const api::PluginDevice* device = find_by(stored.status.devices, id, &api::PluginDevice::id);
    return device ? *device : api::PluginDevice{};
  }
  [[nodiscard]] bool offers(std::size_t count) { return shows_allocatable(nvidia_gpu, count); }
  [[nodiscard]] testing::AssertionResult is_standing_in(bool expected) const {
    return agent.shows("dray_guard_standing_in", {}, {expected ? 1.0 : 0.0});
  }
  /// Waits until kubelet has begun to admit the churn's next pod, which it cannot finish while the plugin is away.
  [[nodiscard]] bool holds_up_a_pod(const PodChurn& churn) const {
    return eventually([&] {
      const auto known = kubelet::list_pod_names(kubelet_file("pod-resources/kubelet.sock"));
      return known && contains(*known, churn.pending_pod());
    });
  }

  DevicePlugin::Settings settings{.resource = nvidia_gpu,
                                  .socket = "nvidia-gpu.sock",
                                  .ids = {"GPU-real-0", "GPU-real-1", "GPU-real-2", "GPU-real-3", last_card},
                                  .options = {.has_preferences = true},
                                  .tells_one_stream = true};
  std::unique_ptr<DevicePlugin> plugin;
};

class WithholdingOnEachKubelet : public Withholding {};

INSTANTIATE_TEST_SUITE_P(Withhold134, Withholding, testing::Values(plain_134));
INSTANTIATE_TEST_SUITE_P(Withhold134, WithholdingOnEachKubelet, testing::Values(plain_134));
INSTANTIATE_TEST_SUITE_P(Withhold132, WithholdingOnEachKubelet, testing::Values(Profile{"no-dra", "1.32.3"}));

TEST_P(WithholdingOnEachKubelet, WhilePodsComeAndGoNoneGetsTheCardAndNoneIsRejected) {
  // So that the plugin below is back in time, however busy this machine is.
  const std::vector<std::string> patient{"--guard-timeout=10m"};
  start_plugin_and_agent(patient);
  PodChurn churn(plane.client());
  ASSERT_TRUE(churn.completes(1));
  must_dray({"cordon", last_card});
  std::size_t uses_of_card = plugin->calls(last_card);
  EXPECT_GT(uses_of_card, 0);
  const auto goes_on = [&](const char* after, std::size_t devices) {
    SCOPED_TRACE(after);
    EXPECT_TRUE(churn.completes(3));
    EXPECT_TRUE(offers(devices));
    EXPECT_EQ(plugin->calls(last_card), uses_of_card);
    EXPECT_THAT(churn.failures(), IsEmpty());
    return !HasFailure();
  };
  ASSERT_TRUE(goes_on("the cordon", 4));

  settings.unhealthy = {"GPU-real-0"};
  plugin->set_unhealthy(settings.unhealthy);
  ASSERT_TRUE(goes_on("another card became unhealthy", 3));
  EXPECT_FALSE(reported("GPU-real-0").healthy);

  stop_agent();
  ASSERT_TRUE(goes_on("the agent stopped", 3));
  start_node_agent(patient);
  ASSERT_TRUE(is_standing_in(true));
  ASSERT_TRUE(goes_on("the agent returned", 3));
  EXPECT_EQ(plugin->calls("Cancel"), 0) << "some plugins exit when their stream ends";

  // Kubelet rejects a pod that comes in the milliseconds until the agent has noticed the plugin's end.
  churn.between_admissions([&] {
    plugin.reset();
    EXPECT_TRUE(agent.logs("its plugin has gone") && offers(3));
  });
  ASSERT_TRUE(holds_up_a_pod(churn));
  start_plugin();
  uses_of_card = 0;
  ASSERT_TRUE(goes_on("the plugin restarted", 3));

  plugin->set_restart_delay(1h);
  churn.between_admissions([&] {
    // A pod fails, whatever its devices, if kubelet is stopped while it starts the pod's container.
    EXPECT_TRUE(churn.finish());
    restart_kubelet();
  });
  ASSERT_TRUE(holds_up_a_pod(churn));
  plugin->set_restart_delay(0s);
  ASSERT_TRUE(goes_on("kubelet restarted", 3));

  plugin->set_repeats_list(true);
  ASSERT_TRUE(eventually([&, goal = plugin->calls("Send") + 4] { return plugin->calls("Send") >= goal; }));
  ASSERT_TRUE(goes_on("the plugin began to repeat its list", 3));
  plugin->set_repeats_list(false);
  ASSERT_TRUE(churn.finish());
  EXPECT_THAT(churn.failures(), IsEmpty());

  ASSERT_TRUE(offers(3));
  for (const char* name : {"a", "b", "c"}) create_gpu_pod(name);
  for (const char* name : {"a", "b", "c"}) container_of(name);
  create_gpu_pod("one-too-many");
  EXPECT_TRUE(is_unschedulable("one-too-many", "Insufficient nvidia.com/gpu"));
  EXPECT_EQ(plugin->calls(last_card), 0);
  must_dray({"uncordon", last_card});
  EXPECT_THAT(variables_of(container_of("one-too-many")), HasSubstr(last_card));
  EXPECT_TRUE(is_standing_in(false));
  plugin.reset();
  EXPECT_TRUE(offers(0)) << "kubelet must still notice the plugin's end";
}

TEST_P(WithholdingOnEachKubelet, ATenantWithAnInitContainerOutlivesAKubeletRestartAndOnlyItIsDrained) {
  start_plugin_and_agent();
  const std::string tenant = run_gpu_pod("tenant", true);
  const std::string neighbour = run_gpu_pod("neighbour", true);
  const std::string uid = pod_field("tenant", ".metadata.uid");
  EXPECT_TRUE(eventually(
      [&] { return reported(last_card).holders == std::vector<api::PluginHolder>{{uid, "init"}, {uid, "main"}}; }));
  must_dray({"cordon", last_card});

  for (const Duration plugin_delay : {0s, 3s}) {
    SCOPED_TRACE(fmt::format("with the plugin {} ms late", plugin_delay.count()));
    plugin->set_restart_delay(plugin_delay);
    restart_kubelet();
    // Kubelet admits its pods oldest first, so the others have been admitted again when this one runs.
    EXPECT_THAT(variables_of(run_gpu_pod("later")), Not(HasSubstr(last_card)));
    ASSERT_TRUE(offers(4));
    ASSERT_TRUE(is_running(tenant) && is_running(neighbour));
    delete_pod("later");
  }
  must_dray({"drain", last_card, "--force"});
  EXPECT_FALSE(is_running(tenant));
  EXPECT_TRUE(is_running(neighbour));
  EXPECT_THAT(variables_of(run_gpu_pod("successor")), Not(HasSubstr(last_card)));
}

TEST_P(Withholding, TheNodeIsClosedUntilItsCountIsRightAndACardTakesItsReplicasAlong) {
  settings.ids = {"GPU-real-0::0", "GPU-real-1::0", "GPU-real-1::1"};
  settings.options = {};
  start_plugin_and_agent();
  agent.process->signal(SIGSTOP);
  const auto cordon = start({"cordon", "GPU-real-1"});
  ASSERT_TRUE(eventually([&] { return !report().spec.withhold.empty(); }));
  for (const char* name : {"first", "second"}) create_gpu_pod(name);
  EXPECT_TRUE(is_unschedulable("second", "untolerated taint"));
  agent.process->signal(SIGCONT);
  output_of(cordon->wait());
  EXPECT_EQ(plane.kubectl({"get", "node", real_node, "-o", "jsonpath={.status.allocatable.nvidia\\.com/gpu}"}).out,
            "1");
  EXPECT_THAT(variables_of(container_of("first")), HasSubstr("GPU-real-0::0"));
  EXPECT_TRUE(is_unschedulable("second", "Insufficient nvidia.com/gpu"));
  EXPECT_TRUE(agent.shows("dray_plugin_withheld_devices", {}, {2}));

  // The plugin has no preferences, so kubelet must not ask it for any once the agent has left.
  stop_agent();
  EXPECT_TRUE(report().status.stopped_at);
  delete_pod("first");
  EXPECT_THAT(variables_of(container_of("second")), HasSubstr("GPU-real-0::0"));
  const Outcome handed_back =
      Process({DRAY_AGENT, "--hand-back", "--state-dir", agent.files.path("state"), "--proc-dir",
               agent.files.path("proc"), "--device-plugin-dir", kubelet_file("device-plugins"),
               "--pod-resources-kubelet-socket", kubelet_file("pod-resources/kubelet.sock")})
          .wait();
  EXPECT_EQ(handed_back.status, 0) << handed_back;
  EXPECT_TRUE(offers(3));
}

TEST_P(Withholding, ADeadAgentFailsClosedAndAPodThatSlipsPastAStalledOneIsReported) {
  start_plugin_and_agent();
  must_dray({"cordon", last_card});
  const std::string tenant = run_gpu_pod("tenant");
  agent.process.reset();
  EXPECT_TRUE(offers(0));
  std::filesystem::remove_all(agent.files.path("state"));
  start_node_agent();
  ASSERT_TRUE(is_standing_in(true));
  EXPECT_TRUE(offers(4));
  EXPECT_TRUE(is_running(tenant));

  agent.process->signal(SIGSTOP);
  start_plugin();
  ASSERT_TRUE(offers(5));
  EXPECT_THAT(variables_of(run_gpu_pod("intruder")), HasSubstr(last_card));
  agent.process->signal(SIGCONT);
  EXPECT_TRUE(agent.logs("pod ml/intruder has got device GPU-real-4"));
  EXPECT_TRUE(agent.shows("dray_plugin_slipped_pods_total", {}, {1}));
  EXPECT_TRUE(offers(4));

  must_dray({"cleanup", "--yes"});
  EXPECT_TRUE(offers(5));
  EXPECT_TRUE(is_standing_in(false));
}

TEST_P(Withholding, APluginThatStaysAwayLosesItsDevicesAndReturnsWithoutTheCard) {
  start_plugin_and_agent();
  must_dray({"cordon", last_card});
  plugin.reset();
  EXPECT_TRUE(agent.logs("its plugin has not come back"));
  EXPECT_TRUE(offers(0));
  start_plugin();
  ASSERT_TRUE(offers(4));
  EXPECT_THAT(variables_of(run_gpu_pod("later")), Not(HasSubstr(last_card)));
}

TEST_P(Withholding, AFaultyCardIsWithheldAndNoneThatThePluginCallsUnhealthyIsReturned) {
  start_plugin_and_agent();
  agent.script("xid 1 79");
  ASSERT_TRUE(eventually([&] { return the_taint().status.is(api::conditions::enforced); }));
  EXPECT_TRUE(reported("GPU-real-1").withheld);
  must_dray({"cordon", last_card});
  ASSERT_TRUE(offers(3));

  // Kubelet shows nothing new for this list, since the agent has both cards as unhealthy already.
  const std::size_t lists = plugin->calls("Send");
  plugin->set_unhealthy({"GPU-real-1", last_card});
  ASSERT_TRUE(eventually([&] { return plugin->calls("Send") > lists; }));
  must_dray({"uncordon", last_card});
  EXPECT_TRUE(eventually([&] { return !reported(last_card).healthy; }));
  EXPECT_TRUE(offers(3));
  plugin->set_unhealthy({});
  EXPECT_TRUE(eventually([&] { return reported(last_card).is_offered(); }));
  EXPECT_TRUE(offers(4));
  EXPECT_EQ(plugin->calls("Cancel"), 0) << "some plugins exit when their stream ends";
}

TEST_P(Withholding, WithNoCordonTheAgentOnlyReportsAndWritesOnlyOnChange) {
  agent.script("gpu1.serial 1650123");
  start_plugin_and_agent();
  EXPECT_EQ(report().status.cards.at(1),
            (api::PluginCard{"GPU-real-1", 1, PciAddress::parse("0000:4b:00.0"), "1650123", "NVIDIA H100"}));
  const std::size_t earlier_writes = count_writes("update pluginreports/status");
  plugin->set_repeats_list(true);
  ASSERT_TRUE(eventually([&] { return plugin->calls("Send") >= 4; }));
  EXPECT_EQ(count_writes("update pluginreports/status"), earlier_writes);
  EXPECT_EQ(plugin->calls("GetDevicePluginOptions"), 1) << "only kubelet has called the plugin";
  EXPECT_THAT(agent.values("dray_guard_actions_total"), IsEmpty());

  start_node_agent({"--plugin-cordons=false"});
  ASSERT_TRUE(eventually([&] { return !report().status.cannot_withhold.empty(); }));
  const Outcome refused = dray({"cordon", last_card});
  EXPECT_NE(refused.status, 0);
  EXPECT_THAT(refused.err, AllOf(HasSubstr("--plugin-cordons=false"), HasSubstr("dray cordon node/real")));
  EXPECT_TRUE(offers(5));
}

}  // namespace
}  // namespace dray::test
