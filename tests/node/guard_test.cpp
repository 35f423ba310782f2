// Device plugins through restarts of a real kubelet.

#include <csignal>
#include <deque>
#include <thread>

#include "base/text.h"
#include "kubelet/checkpoint.h"
#include "node/grpc_servers.h"
#include "node/real_node.h"
#include "os/clock.h"
#include "os/environment.h"
#include "os/files.h"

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
    EXPECT_TRUE(has_allocatable(settings.ids.size(), settings.resource));
    return plugin;
  }

  /// A pod with a device. Unless `is_safe`, an init container asks for it too, so that a restart can kill the pod.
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
  [[nodiscard]] testing::AssertionResult has_counted_action(const std::string& action, double times = 1) const {
    return agent.shows("dray_guard_actions_total", {action}, std::vector(plugins.size(), times));
  }

  [[nodiscard]] bool has_allocatable(std::size_t count, const std::string& resource = gpu_resource) {
    return shows_allocatable(resource, count);
  }

  /// Whether kubelet has received a plugin's devices since it started. It answers a registration before it has them,
  /// and writes its checkpoint afterwards.
  [[nodiscard]] bool has_rewritten_checkpoint() const {
    return std::filesystem::last_write_time(kubelet_file("device-plugins/kubelet_internal_checkpoint")) >=
           std::filesystem::last_write_time(kubelet_file("device-plugins/kubelet.sock"));
  }

  /// The same for one resource of several, which has no device in that checkpoint until then.
  [[nodiscard]] bool has_received_devices_of(const std::string& resource) const {
    if (!has_rewritten_checkpoint()) return false;
    const std::string text = must(os::read_file(kubelet_file("device-plugins/kubelet_internal_checkpoint")));
    return !must(kubelet::parse_checkpoint(text)).healthy[resource].empty();
  }

  /// Whether kubelet follows a change in the plugin's devices, which it could not learn from the guard. The change
  /// leaves the pods' devices alone: a restarted kubelet kills a pod whose device is unhealthy when it admits it again.
  [[nodiscard]] bool is_registered(DevicePlugin& plugin, const std::string& resource = gpu_resource,
                                   std::size_t devices = 4) {
    plugin.set_has_spare(true);
    const bool has_followed = has_allocatable(devices + 1, resource);
    plugin.set_has_spare(false);
    return has_followed && has_allocatable(devices, resource);
  }

  std::deque<DevicePlugin> plugins;
};

class OnEachKubelet : public Restarts {};

INSTANTIATE_TEST_SUITE_P(Guard134, Restarts, testing::Values(plain_134));
INSTANTIATE_TEST_SUITE_P(Kubelet134, OnEachKubelet, testing::Values(plain_134));
INSTANTIATE_TEST_SUITE_P(Kubelet132, OnEachKubelet, testing::Values(plain_132));

TEST_P(OnEachKubelet, WithoutTheGuardARestartKillsThePodsThatDoctorNamed) {
  add_plugin().set_restart_delay(5s);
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

/// With DRAY_RESTARTS=10, kubelet is restarted ten times in each of the four ways.
TEST_P(OnEachKubelet, WithTheGuardNoPodIsLostAndNewOnesRun) {
  DevicePlugin& plugin = add_plugin();
  const std::string old = run_pod("old");
  start_guard();
  const auto rounds = parse_integer(os::Environment::of_process()["DRAY_RESTARTS"]);
  const std::vector<std::pair<Duration, std::string>> ways{{1s, "TERM"}, {5s, "KILL"}, {1s, "KILL"}, {5s, "TERM"}};
  for (std::size_t done = 0; std::cmp_less(done, rounds ? *rounds * 4 : 2); ++done) {
    const auto& [restart_delay, signal] = ways[done % ways.size()];
    SCOPED_TRACE(fmt::format("restart {}, by {}, with the plugin {} ms late", done + 1, signal, restart_delay.count()));
    ASSERT_TRUE(covers_all());
    plugin.set_restart_delay(restart_delay);
    restart_kubelet(signal);
    EXPECT_THAT(variables_of(run_pod("during")), HasSubstr("DEVICES=example.com/gpu:d"));
    ASSERT_TRUE(has_counted_action("handed_back", static_cast<double>(done + 1)));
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
  gpus.set_restart_delay(2s);
  nics.set_restart_delay(4s);
  const std::size_t preferences = nics.calls("GetPreferredAllocation");
  const std::size_t starts = nics.calls("PreStartContainer");
  restart_kubelet();
  ASSERT_TRUE(has_counted_action("stood_in"));
  ASSERT_TRUE(eventually([&] { return has_received_devices_of("other.com/nic"); }));
  std::this_thread::sleep_for(500ms);  // for the old kubelet's streams to be counted
  const std::size_t cancelled = gpus.calls("Cancel") + nics.calls("Cancel");
  EXPECT_THAT(variables_of(run_pod("new", "other.com/nic")), HasSubstr("DEVICES=other.com/nic:d2"));
  EXPECT_GT(nics.calls("GetPreferredAllocation"), preferences);
  EXPECT_EQ(nics.calls("PreStartContainer"), starts + 2);
  ASSERT_TRUE(has_counted_action("handed_back"));
  EXPECT_GE(agent.values("dray_guard_actions_total", {"other.com/nic", "forwarded"}).at(0), 1);
  EXPECT_TRUE(is_running(old));
  EXPECT_TRUE(is_registered(gpus));
  EXPECT_EQ(gpus.calls("Cancel") + nics.calls("Cancel"), cancelled) << "some plugins exit when their stream ends";
  EXPECT_TRUE(is_registered(nics, "other.com/nic", 3));
  run_pod("later", "other.com/nic");
  EXPECT_EQ(nics.calls("PreStartContainer"), starts + 4);
  EXPECT_EQ(gpus.calls("PreStartContainer") + gpus.calls("GetPreferredAllocation"), 0);
  plugins.pop_back();
  EXPECT_TRUE(has_allocatable(0, "other.com/nic")) << "kubelet must still notice a plugin's end";
}

TEST_P(Restarts, APluginThatRegistersFirstOrAtTheSameMomentKeepsItsResource) {
  DevicePlugin& plugin = add_plugin();
  const std::string old = run_pod("old");
  start_guard();
  double restarts = 0;
  for (const Duration restart_delay : {0ms, 20ms, 45ms}) {
    ASSERT_TRUE(covers_all());
    plugin.set_restart_delay(restart_delay);
    const bool is_first = restart_delay == 0ms;
    if (is_first) agent.process->signal(SIGSTOP);
    restart_kubelet();
    EXPECT_TRUE(eventually([&] { return !is_first || (plugin.calls("Register") == 2 && has_rewritten_checkpoint()); }));
    agent.process->signal(SIGCONT);
    ASSERT_TRUE(agent.shows("dray_guard_kubelet_restarts_total", {}, {++restarts}));
    EXPECT_TRUE(agent.logs("its plugin is back already"));
    ASSERT_TRUE(is_registered(plugin)) << restart_delay.count();
    ASSERT_TRUE(agent.shows("dray_guard_standing_in", {}, {0}));
    ASSERT_TRUE(is_registered(plugin)) << restart_delay.count();
  }
  run_pod("new");
  EXPECT_TRUE(is_running(old));
}

TEST_P(Restarts, TheGuardLeavesIfThePluginNeverReturns) {
  DevicePlugin& plugin = add_plugin();
  const std::string old = run_pod("old");
  start_guard({"--guard-timeout", "5s"});
  ASSERT_TRUE(covers_all());
  plugin.set_restart_delay(1h);
  restart_kubelet();
  create_pod("new");
  ASSERT_TRUE(has_counted_action("gave_up"));
  EXPECT_TRUE(eventually([&] { return pod_field("new", ".status.reason") == "UnexpectedAdmissionError"; }));
  EXPECT_TRUE(has_allocatable(0));
  EXPECT_TRUE(is_running(old));
  plugin.set_restart_delay(0s);
  EXPECT_TRUE(is_registered(plugin));
}

TEST_P(Restarts, TheSocketOfAPluginThatCrashedOnItsReturnIsNoPlugin) {
  add_plugin();
  start_guard({"--guard-timeout", "4s"});
  ASSERT_TRUE(covers_all());
  plugins.front().set_restart_delay(1h);
  restart_kubelet();
  ASSERT_TRUE(has_counted_action("stood_in"));
  const DevicePlugin& doomed =
      plugins.emplace_back(kubelet_file("device-plugins"), DevicePlugin::Settings{.registers = false});
  ASSERT_TRUE(eventually([&] { return doomed.calls("GetDevicePluginOptions") > 0; }));
  std::filesystem::create_hard_link(kubelet_file("device-plugins/plugin.sock"), kubelet_file("remains"));
  plugins.pop_back();
  std::filesystem::rename(kubelet_file("remains"), kubelet_file("device-plugins/plugin.sock"));
  EXPECT_TRUE(has_allocatable(0));
}

TEST_P(Restarts, APluginThatReturnsUnrecognisableKeepsItsResource) {
  add_plugin();
  start_guard({"--guard-timeout", "10s"});
  ASSERT_TRUE(covers_all());
  plugins.front().set_restart_delay(1h);
  restart_kubelet();
  const auto past_the_timeout = os::Steady::now() + 11s;
  ASSERT_TRUE(has_counted_action("stood_in"));
  ASSERT_TRUE(has_allocatable(4));
  add_plugin({.socket = "new.sock", .ids = {"e0", "e1"}});

  // Only kubelet can tell the guard of it, and is out of reach when the time is up.
  const std::string pod_resources = kubelet_file("pod-resources/kubelet.sock");
  std::filesystem::rename(pod_resources, pod_resources + ".away");
  std::this_thread::sleep_until(past_the_timeout);
  std::filesystem::rename(pod_resources + ".away", pod_resources);
  ASSERT_TRUE(agent.logs("could not identify"));
  plugins.back().set_unhealthy({"e0"});
  EXPECT_TRUE(has_allocatable(1));
}

TEST_P(Restarts, APluginThatRegistersFirstWithNothingHealthyIsNotOverruled) {
  DevicePlugin& plugin = add_plugin({.ids = {"d0"}});
  start_guard();
  ASSERT_TRUE(covers_all());
  agent.process->signal(SIGSTOP);
  plugin.set_unhealthy({"d0"});
  restart_kubelet();
  ASSERT_TRUE(eventually([&] { return has_rewritten_checkpoint(); }));
  agent.process->signal(SIGCONT);
  EXPECT_TRUE(has_counted_action("stood_aside"));
  EXPECT_TRUE(has_allocatable(0));
}

TEST_P(Restarts, ThePluginEndsUpRegisteredWheneverTheAgentIsKilled) {
  DevicePlugin& plugin = add_plugin();
  start_guard();
  plugin.set_restart_delay(1500ms);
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
    ASSERT_TRUE(
        eventually([&] { return must(os::read_file(agent.files.path("state/guard.json"))).contains("\"owed\":[]"); }));
    ASSERT_TRUE(is_registered(plugin)) << step;
  }
}

TEST_P(Restarts, UnhealthyDevicesAreNeverOfferedAndAfterARebootNoneIs) {
  DevicePlugin& plugin = add_plugin();
  start_guard();
  ASSERT_TRUE(covers_all());
  plugin.set_unhealthy({"d0", "d1", "d3"});
  ASSERT_TRUE(has_allocatable(1));
  plugin.set_restart_delay(3s);
  restart_kubelet();
  EXPECT_THAT(variables_of(run_pod("new")), HasSubstr(":d2"));
  EXPECT_TRUE(agent.logs("standing in with 1 device"));
  ASSERT_TRUE(has_counted_action("handed_back"));

  agent.reboot();
  plugin.set_restart_delay(1h);
  restart_kubelet();
  start_guard();
  EXPECT_TRUE(has_allocatable(0));
  EXPECT_THAT(agent.values("dray_guard_actions_total"), IsEmpty());
}

TEST_P(Restarts, WithoutAUsableCheckpointTheGuardWarnsAndStandsAside) {
  DevicePlugin& plugin = add_plugin();
  const std::string file = kubelet_file("device-plugins/kubelet_internal_checkpoint");
  for (const std::string content : {"", R"({"Data": {"Regis)", R"({"Version": 9})"}) {
    start_guard();
    ASSERT_TRUE(covers_all());
    if (content.empty()) std::filesystem::remove(file);
    if (!content.empty()) must(os::write_file(file, content));
    EXPECT_TRUE(agent.shows("dray_guard_covered", {}, {0}));
    EXPECT_TRUE(agent.logs("the guard stands aside"));
    plugin.set_restart_delay(1h);
    restart_kubelet();
    ASSERT_TRUE(has_counted_action("stood_aside"));
    EXPECT_EQ(os::read_file(file).value_or(""), content);
    plugin.set_restart_delay(0s);
    ASSERT_TRUE(has_allocatable(4));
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
