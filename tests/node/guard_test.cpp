// Device plugins through restarts of a real kubelet.

#include <csignal>
#include <deque>
#include <thread>

#include "base/text.h"
#include "kube/host.h"
#include "kube/read.h"
#include "kubelet/pod_resources.h"
#include "node/peers.h"
#include "node/real_node.h"

namespace dray::test {
namespace {

constexpr const char* gpu_resource = "example.com/gpu";

class Restarts : public OnARealNode {
 protected:
  void TearDown() override {
    plugins.clear();
    OnARealNode::TearDown();
  }

  DevicePlugin& add_plugin(const DevicePlugin::Settings& settings = {}) {
    DevicePlugin& plugin = plugins.emplace_back(kubelet_file("device-plugins"), settings);
    EXPECT_TRUE(offers(settings.ids.size(), settings.resource));
    return plugin;
  }

  /// Its init container asks for the device too, unless it is to be safe.
  static std::string pod_spec(const std::string& resource, bool is_safe = false) {
    const std::string limit = fmt::format("{}, resources: {{limits: {{{}: 1}}}}", busybox, resource);
    return fmt::format("{{nodeName: {}, containers: [{{name: main, {}}}], initContainers: [{}]}}", real_node, limit,
                       is_safe ? "" : "{name: init, command: ['true'], " + limit + "}");
  }
  void create_pod(const std::string& name, const std::string& resource = gpu_resource, bool is_safe = false) {
    plane.create(fmt::format("{{apiVersion: v1, kind: Pod, metadata: {{name: {}, namespace: ml}}, spec: {}}}", name,
                             pod_spec(resource, is_safe)));
  }
  std::string run_pod(const std::string& name, const std::string& resource = gpu_resource) {
    create_pod(name, resource);
    return container_of(name);
  }

  void start_guard(std::vector<std::string> flags = {}) {
    flags.insert(flags.end(), {"--kubelet-restart-guard", "--nvml=false"});
    start_agent(std::move(flags));
  }
  [[nodiscard]] testing::AssertionResult covers_all() const {
    return agent.shows("dray_guard_covered", {}, std::vector(plugins.size(), 1.0));
  }
  [[nodiscard]] testing::AssertionResult has_done(const std::string& action, double times = 1) const {
    return agent.shows("dray_guard_actions_total", {action}, std::vector(plugins.size(), times));
  }

  /// Both in kubelet's mind and in the Node's allocatable.
  [[nodiscard]] bool offers(std::size_t count, const std::string& resource = gpu_resource) {
    return eventually([&] {
      auto held = kubelet::list_offers(kubelet_file("pod-resources/kubelet.sock"));
      auto node = std::get<api::Node>(must(kube::get(plane.client(), {api::Kind::Node, {"", real_node}})));
      return held && (*held)[resource].size() == count &&
             node.allocatable[resource] == must(Quantity::parse(std::to_string(count)));
    });
  }

  /// Since its start. Kubelet answers a registration before it has the plugin's list, and writes its checkpoint after.
  [[nodiscard]] bool has_heard_a_plugin() const {
    return std::filesystem::last_write_time(kubelet_file("device-plugins/kubelet_internal_checkpoint")) >=
           std::filesystem::last_write_time(kubelet_file("device-plugins/kubelet.sock"));
  }

  /// Kubelet must follow a change in the plugin's list, which no stand-in would know of.
  [[nodiscard]] bool is_registered(DevicePlugin& plugin, const std::string& resource = gpu_resource,
                                   std::size_t devices = 4) {
    plugin.set_unhealthy({"d0"});
    const bool has_followed = offers(devices - 1, resource);
    plugin.set_unhealthy({});
    return has_followed && offers(devices, resource);
  }

  std::deque<DevicePlugin> plugins;
};

class OnEachKubelet : public Restarts {};

INSTANTIATE_TEST_SUITE_P(Guard134, Restarts, testing::Values(plain_134));
INSTANTIATE_TEST_SUITE_P(Kubelet134, OnEachKubelet, testing::Values(plain_134));
INSTANTIATE_TEST_SUITE_P(Kubelet132, OnEachKubelet, testing::Values(plain_132));

TEST_P(OnEachKubelet, WithoutTheGuardARestartKillsThePodsThatDoctorNamed) {
  add_plugin().set_lateness(5s);
  create_pod("safe", gpu_resource, true);
  plane.create(fmt::format(
      "{{apiVersion: apps/v1, kind: ReplicaSet, metadata: {{name: owned, namespace: ml}}, spec: {{selector: "
      "{{matchLabels: {{app: owned}}}}, template: {{metadata: {{labels: {{app: owned}}}}, spec: {}}}}}}}",
      pod_spec(gpu_resource)));
  ASSERT_TRUE(eventually([&] { return running().size() == 2; }, 60s));
  const std::string bare = run_pod("bare");
  const std::string safe = container_of("safe");
  EXPECT_THAT(dray({"doctor", "node/real"}).out,
              AllOf(testing::ContainsRegex("RestartWouldKill +pod ml/bare"), Not(HasSubstr("ml/safe"))));

  restart_kubelet();
  EXPECT_TRUE(eventually([&] { return !is_running(bare); }));
  EXPECT_TRUE(is_running(safe));
  EXPECT_TRUE(eventually(
      [&] { return testing::Value(dray({"doctor"}).out, testing::ContainsRegex("PodRejected +pod ml/bare")); }));

  const auto dead = [&] {
    return plane.kubectl({"get", "pods", "-n", "ml", "--field-selector=status.phase=Failed", "-o", "name"}).out;
  };
  ASSERT_TRUE(eventually([&] { return dead().contains("pod/bare") && dead().contains("pod/owned"); }));
  start_controller({"--delete-rejected-pods"});
  EXPECT_TRUE(eventually([&] { return dead() == "pod/bare\n"; })) << dead();
}

/// DRAY_RESTARTS=10 makes it the long form.
TEST_P(OnEachKubelet, WithTheGuardNoPodIsLostAndNewOnesRun) {
  DevicePlugin& plugin = add_plugin();
  const std::string old = run_pod("old");
  start_guard();
  const auto rounds = parse_integer(kube::Environment::of_process()["DRAY_RESTARTS"]);
  const std::vector<std::pair<Duration, std::string>> ways{{1s, "TERM"}, {5s, "KILL"}, {1s, "KILL"}, {5s, "TERM"}};
  for (std::size_t done = 0; std::cmp_less(done, rounds ? *rounds * 4 : 2); ++done) {
    const auto& [lateness, signal] = ways[done % ways.size()];
    SCOPED_TRACE(fmt::format("restart {}, by {}, with the plugin {} ms late", done + 1, signal, lateness.count()));
    ASSERT_TRUE(covers_all());
    plugin.set_lateness(lateness);
    restart_kubelet(signal);
    EXPECT_THAT(variables_of(run_pod("during")), HasSubstr("DEVICES=example.com/gpu:d"));
    ASSERT_TRUE(has_done("handed_back", static_cast<double>(done + 1)));
    EXPECT_TRUE(is_running(run_pod("after")));
    ASSERT_TRUE(is_running(old));
    EXPECT_TRUE(is_running(container_of("during")));
    ASSERT_TRUE(is_registered(plugin));
    output_of(plane.kubectl({"delete", "pod", "-n", "ml", "during", "after"}));
  }
}

TEST_P(Restarts, SeveralPluginsEachGetTheirOwnCallsAndTheirOwnResourceBack) {
  DevicePlugin& gpus = add_plugin({.socket = "example-gpu.sock"});
  DevicePlugin& nics =
      add_plugin({.resource = "other.com/nic", .socket = "x.sock", .ids = {"d0", "d1", "d2"}, .options = {true, true}});
  const std::string old = run_pod("old");
  start_guard();
  ASSERT_TRUE(covers_all());
  gpus.set_lateness(2s);
  nics.set_lateness(4s);
  const std::size_t preferences = nics.calls("GetPreferredAllocation");
  const std::size_t starts = nics.calls("PreStartContainer");
  restart_kubelet();
  ASSERT_TRUE(has_done("stood_in"));
  std::this_thread::sleep_for(500ms);  // for the old kubelet's streams to be counted
  const std::size_t cancelled = gpus.calls("Cancel") + nics.calls("Cancel");
  EXPECT_THAT(variables_of(run_pod("new", "other.com/nic")), HasSubstr("DEVICES=other.com/nic:d2"));
  EXPECT_GT(nics.calls("GetPreferredAllocation"), preferences);
  EXPECT_EQ(nics.calls("PreStartContainer"), starts + 2);
  ASSERT_TRUE(has_done("handed_back"));
  EXPECT_GE(agent.values("dray_guard_actions_total", {"other.com/nic", "forwarded"}).at(0), 1);
  EXPECT_TRUE(is_running(old));
  EXPECT_TRUE(is_registered(gpus));
  EXPECT_EQ(gpus.calls("Cancel") + nics.calls("Cancel"), cancelled) << "some plugins exit when their stream ends";
  EXPECT_TRUE(is_registered(nics, "other.com/nic", 3));
  run_pod("later", "other.com/nic");
  EXPECT_EQ(nics.calls("PreStartContainer"), starts + 4);
  EXPECT_EQ(gpus.calls("PreStartContainer") + gpus.calls("GetPreferredAllocation"), 0);
  plugins.pop_back();
  EXPECT_TRUE(offers(0, "other.com/nic")) << "kubelet must still notice a plugin's end";
}

TEST_P(Restarts, APluginThatRegistersFirstOrAtTheSameMomentKeepsItsResource) {
  DevicePlugin& plugin = add_plugin();
  const std::string old = run_pod("old");
  start_guard();
  double restarts = 0;
  for (const Duration lateness : {0ms, 20ms, 45ms}) {
    ASSERT_TRUE(covers_all());
    plugin.set_lateness(lateness);
    const bool is_first = lateness == 0ms;
    if (is_first) agent.process->signal(SIGSTOP);
    restart_kubelet();
    EXPECT_TRUE(eventually([&] { return !is_first || (plugin.calls("Register") == 2 && has_heard_a_plugin()); }));
    agent.process->signal(SIGCONT);
    ASSERT_TRUE(agent.shows("dray_guard_kubelet_restarts_total", {}, {++restarts}));
    EXPECT_TRUE(agent.logs("its plugin is back already"));
    ASSERT_TRUE(is_registered(plugin)) << lateness.count();
    ASSERT_TRUE(agent.shows("dray_guard_standing_in", {}, {0}));
    ASSERT_TRUE(is_registered(plugin)) << lateness.count();
  }
  run_pod("new");
  EXPECT_TRUE(is_running(old));
}

TEST_P(Restarts, TheGuardLeavesIfThePluginNeverReturns) {
  DevicePlugin& plugin = add_plugin();
  const std::string old = run_pod("old");
  start_guard({"--guard-timeout", "5s"});
  ASSERT_TRUE(covers_all());
  plugin.set_lateness(1h);
  restart_kubelet();
  create_pod("new");
  ASSERT_TRUE(has_done("gave_up"));
  EXPECT_TRUE(eventually([&] { return pod_field("new", ".status.reason") == "UnexpectedAdmissionError"; }));
  EXPECT_TRUE(offers(0));
  EXPECT_TRUE(is_running(old));
  plugin.set_lateness(0s);
  EXPECT_TRUE(is_registered(plugin));
}

TEST_P(Restarts, TheSocketOfAPluginThatCrashedOnItsReturnIsNoPlugin) {
  add_plugin();
  start_guard({"--guard-timeout", "4s"});
  ASSERT_TRUE(covers_all());
  plugins.front().set_lateness(1h);
  restart_kubelet();
  ASSERT_TRUE(has_done("stood_in"));
  const DevicePlugin& doomed =
      plugins.emplace_back(kubelet_file("device-plugins"), DevicePlugin::Settings{.registers = false});
  ASSERT_TRUE(eventually([&] { return doomed.calls("GetDevicePluginOptions") > 0; }));
  std::filesystem::create_hard_link(kubelet_file("device-plugins/plugin.sock"), kubelet_file("remains"));
  plugins.pop_back();
  std::filesystem::rename(kubelet_file("remains"), kubelet_file("device-plugins/plugin.sock"));
  EXPECT_TRUE(offers(0));
}

TEST_P(Restarts, APluginThatReturnsUnrecognisableKeepsItsResource) {
  add_plugin();
  start_guard({"--guard-timeout", "10s"});
  ASSERT_TRUE(covers_all());
  plugins.front().set_lateness(1h);
  restart_kubelet();
  const auto past_the_timeout = kube::Steady::now() + 11s;
  ASSERT_TRUE(has_done("stood_in"));
  ASSERT_TRUE(offers(4));
  add_plugin({.socket = "new.sock", .ids = {"e0", "e1"}});

  // Only kubelet can tell the guard of it, and is out of reach when the time is up.
  const std::string pod_resources = kubelet_file("pod-resources/kubelet.sock");
  std::filesystem::rename(pod_resources, pod_resources + ".away");
  std::this_thread::sleep_until(past_the_timeout);
  std::filesystem::rename(pod_resources + ".away", pod_resources);
  ASSERT_TRUE(agent.logs("cannot place"));
  plugins.back().set_unhealthy({"e0"});
  EXPECT_TRUE(offers(1));
}

TEST_P(Restarts, APluginThatRegistersFirstWithNothingHealthyIsNotOverruled) {
  DevicePlugin& plugin = add_plugin({.ids = {"d0"}});
  start_guard();
  ASSERT_TRUE(covers_all());
  agent.process->signal(SIGSTOP);
  plugin.set_unhealthy({"d0"});
  restart_kubelet();
  ASSERT_TRUE(eventually([&] { return has_heard_a_plugin(); }));
  agent.process->signal(SIGCONT);
  EXPECT_TRUE(has_done("stood_aside"));
  EXPECT_TRUE(offers(0));
}

TEST_P(Restarts, ThePluginEndsUpRegisteredWheneverTheAgentIsKilled) {
  DevicePlugin& plugin = add_plugin();
  start_guard();
  plugin.set_lateness(1500ms);
  const auto stands_in = [&] {
    return std::ranges::any_of(std::filesystem::directory_iterator(kubelet_file("device-plugins")),
                               [](const auto& entry) { return entry.path().native().contains("dray-guard"); });
  };
  const std::vector<std::function<bool()>> steps{
      [] { return true; }, [&] { return agent.logs("standing in with"); },
      [&] { return eventually([&] { return plugin.calls("Register") == 4; }); },
      [&] {
        if (!agent.logs("standing in with")) return false;
        while (stands_in()) std::this_thread::sleep_for(1ms);  // It has withdrawn, and is about to hand back.
        return true;
      }};
  for (std::size_t step = 0; step < steps.size(); ++step) {
    ASSERT_TRUE(covers_all());
    restart_kubelet();
    ASSERT_TRUE(steps[step]()) << step;
    agent.process.reset();
    ASSERT_TRUE(eventually([&] { return plugin.calls("Register") == step + 2; }));
    start_guard();
    ASSERT_TRUE(eventually(
        [&] { return must(kube::read_file(agent.files.path("state/guard.json"))).contains("\"owed\":[]"); }));
    ASSERT_TRUE(is_registered(plugin)) << step;
  }
}

TEST_P(Restarts, UnhealthyDevicesAreNeverOfferedAndAfterARebootNoneIs) {
  DevicePlugin& plugin = add_plugin();
  start_guard();
  ASSERT_TRUE(covers_all());
  plugin.set_unhealthy({"d0", "d1", "d3"});
  ASSERT_TRUE(offers(1));
  plugin.set_lateness(3s);
  restart_kubelet();
  EXPECT_THAT(variables_of(run_pod("new")), HasSubstr(":d2"));
  EXPECT_TRUE(agent.logs("standing in with 1 device"));
  ASSERT_TRUE(has_done("handed_back"));

  agent.reboot();
  plugin.set_lateness(1h);
  restart_kubelet();
  start_guard();
  EXPECT_TRUE(offers(0));
  EXPECT_THAT(agent.values("dray_guard_actions_total"), IsEmpty());
}

TEST_P(Restarts, WithoutAUsableCheckpointTheGuardWarnsAndStandsAside) {
  DevicePlugin& plugin = add_plugin();
  const std::string file = kubelet_file("device-plugins/kubelet_internal_checkpoint");
  for (const std::string content : {"", R"({"Data": {"Regis)", R"({"Version": 9})"}) {
    start_guard();
    ASSERT_TRUE(covers_all());
    if (content.empty()) std::filesystem::remove(file);
    if (!content.empty()) must(kube::write_file(file, content));
    EXPECT_TRUE(agent.shows("dray_guard_covered", {}, {0}));
    EXPECT_TRUE(agent.logs("the guard stands aside"));
    plugin.set_lateness(1h);
    restart_kubelet();
    ASSERT_TRUE(has_done("stood_aside"));
    EXPECT_EQ(kube::read_file(file).value_or(""), content);
    plugin.set_lateness(0s);
    ASSERT_TRUE(offers(4));
  }
}

TEST_P(Restarts, TimeSlicedPodsAreAttributedWithoutTheApiServer) {
  add_plugin({.ids = {"GPU-real-1::0", "GPU-real-1::1"}});
  start_agent({"-k", "--kubernetes-virtual-gpus"});
  run_pod("a");
  run_pod("b");
  EXPECT_TRUE(
      agent.shows("DCGM_FI_DEV_GPU_UTIL", {"GPU-real-1", "container='main',namespace='ml'", "vgpu="}, {90, 90}));
  EXPECT_THAT(agent.values("dray_gpu_pod_power_watts"), ElementsAre(150, 150));
  delete_pod("a");
  EXPECT_TRUE(agent.shows("dray_device_allocated", {"resource='example.com/gpu'"}, {1}));
}

TEST(Guard134WithoutANode, AHugeReplyFromKubeletIsReadAndItsLossLeavesTheLabels) {
  Agent agent;
  auto kubelet = serve_crowded_kubelet(agent.files.path("kubelet.sock"), "GPU-n1-0");
  agent.start({"-k"});
  EXPECT_TRUE(agent.shows("DCGM_FI_DEV_GPU_TEMP", {"GPU-n1-0", "pod='big'"}, {41}));
  kubelet.reset();
  EXPECT_TRUE(agent.shows("dray_agent_source_up", {"'kubelet'"}, {0}));
  EXPECT_THAT(agent.values("DCGM_FI_DEV_GPU_TEMP", {"pod='big'"}), SizeIs(1));
}

}  // namespace
}  // namespace dray::test
