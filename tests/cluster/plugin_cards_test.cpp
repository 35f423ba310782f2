// Cards behind a device plugin, with a real scheduler. The agent and kubelet are simulated; tests/node has real ones.

#include <algorithm>

#include "base/lookup.h"
#include "cluster/upgrades.h"
#include "fleet/device_plugins.h"
#include "fleet/plugin_reports.h"
#include "kube/write.h"
#include "os/clock.h"
#include "support/plugin_nodes.h"

namespace dray::test {
namespace {

void set_gpu_counts(kube::Client& client, const std::string& node, std::size_t capacity, std::size_t allocatable) {
  std::ignore = client.send(
      {.method = "PATCH",
       .path = fmt::format("/api/v1/nodes/{}/status", node),
       .body = fmt::format(R"({{"status": {{"capacity": {{"{0}": "{1}"}}, "allocatable": {{"{0}": "{2}"}}}}}})",
                           gpu_resource, capacity, allocatable)});
}

/// Gives each of the node's pods the first device that is offered and free, as kubelet might.
void hand_out_devices(api::PluginReportStatus& status, const std::vector<api::Pod>& pods, const std::string& node) {
  for (api::PluginDevice& device : status.devices) {
    std::erase_if(device.holders, [&](const api::PluginHolder& holder) {
      return !find_by(pods, holder.pod_uid, [](const api::Pod& each) { return each.meta.uid; });
    });
  }
  for (const api::Pod& each : pods) {
    const std::vector<api::PluginHolder> holders{{each.meta.uid, "main"}};
    if (each.node != node || each.plugin_uses.empty() || find_by(status.devices, holders, &api::PluginDevice::holders))
      continue;
    const auto is_free = [](const api::PluginDevice& device) { return device.is_offered() && device.holders.empty(); };
    if (api::PluginDevice* device = find_by(status.devices, true, is_free)) device->holders = holders;
  }
}

void simulate_agents(kube::Client& client) {
  const auto nodes = all<api::Node>(client);
  for (const api::PluginReport& report : all<api::PluginReport>(client)) {
    const std::string& name = report.meta.name;
    if (report.status.stopped_at || report.status.devices.empty()) continue;
    const std::size_t offered = fleet::count_offered(report, gpu_resource);
    const api::Node* node = find_by(nodes, name, [](const api::Node& each) { return each.meta.name; });
    if (node && fleet::count_in(node->allocatable, gpu_resource) != offered)
      set_gpu_counts(client, name, report.status.devices.size(), offered);
    api::PluginReportStatus status = after_orders(report);
    hand_out_devices(status, all<api::Pod>(client), name);
    if (status != report.status) std::ignore = kube::perform(client, api::SetStatus{report.meta, status});
  }
}

class BehindPlugins : public Upgrades {
 protected:
  void TearDown() override {
    agents_ = {};
    Upgrades::TearDown();
  }

  void add_plugin_node(const std::string& name, std::size_t cards) {
    add_node(name, {});
    set_gpu_counts(plane.client(), name, cards, cards);
  }

  void add_node_with_agent(const std::string& name, int cards) {
    add_plugin_node(name, static_cast<std::size_t>(cards));
    must(kube::perform(plane.client(), api::Put{api::PluginReport{{.name = name}}}));
    must(kube::perform(plane.client(), api::SetStatus{report_of(name).meta, plugin_report(name, cards).status}));
    if (agents_.joinable()) return;
    agents_ = std::jthread([this](const std::stop_token& stop) {
      while (os::sleep_for(200ms, stop)) simulate_agents(plane.client());
    });
  }

  /// Deployment ml/app, whose pods have one GPU each.
  void run_plugin_pods(int replicas) {
    plane.create(
        fmt::format("{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: app, namespace: ml}}, spec: "
                    "{{replicas: {}, selector: {{matchLabels: {{app: app}}}}, template: {{metadata: {{labels: "
                    "{{app: app}}}}, spec: {{containers: [{{name: main, image: none, resources: {{limits: "
                    "{{nvidia.com/gpu: 1}}}}}}]}}}}}}}}",
                    replicas));
    ASSERT_TRUE(eventually([&] { return std::ssize(running()) == replicas; })) << events();
  }

  [[nodiscard]] api::PluginReport report_of(const std::string& node) const {
    return std::get<api::PluginReport>(must(kube::get(plane.client(), {api::Kind::PluginReport, {.name = node}})));
  }

  [[nodiscard]] api::Node node_named(const std::string& name) const {
    return std::get<api::Node>(must(kube::get(plane.client(), {api::Kind::Node, {.name = name}})));
  }

  [[nodiscard]] bool shows_devices(const char* state, std::string_view names) {
    return eventually([&] { return must_dray({"get", "--state", state, "-o", "name"}) == names; });
  }

 private:
  std::jthread agents_;
};

/// What differs between clusters with and without DRA.
class BehindPluginsWithoutDra : public BehindPlugins {};

constexpr Profile no_dra_132{"no-dra", "1.32.3"};
INSTANTIATE_TEST_SUITE_P(Plugins132, BehindPlugins, testing::Values(no_dra_132));
INSTANTIATE_TEST_SUITE_P(Plugins132, BehindPluginsWithoutDra, testing::Values(no_dra_132));
INSTANTIATE_TEST_SUITE_P(Plugins134, BehindPlugins, testing::Values(rules_134));

TEST_P(BehindPlugins, ADrainMovesOneCardsPodWithinItsBudgetAndUncordonReturnsTheCard) {
  add_node_with_agent("n1", 4);
  run_plugin_pods(2);
  ASSERT_TRUE(shows_devices("InUse", "nvidia.com/gpu/n1/gpu-0\nnvidia.com/gpu/n1/gpu-1\n"));
  const std::string neighbour = must_dray({"who", "GPU-n1-1", "-o", "name"});
  set_budget(0);
  start_controller();

  EXPECT_THAT(must_dray({"cordon", "n1/0000:10:00.0"}), HasSubstr("n1/gpu-0 (GPU-n1-0) cordoned"));
  EXPECT_EQ(fleet::count_in(node_named("n1").allocatable, gpu_resource), 3);
  EXPECT_THAT(node_named("n1").taints, IsEmpty());
  const Outcome held = dray({"drain", "GPU-n1-0", "--timeout", "3s"});
  EXPECT_THAT(held.out + held.err, HasSubstr("app-budget")) << held;

  set_budget(1);
  EXPECT_THAT(must_dray({"drain", "GPU-n1-0", "--timeout", "1m"}), HasSubstr("n1/gpu-0 (GPU-n1-0) drained"));
  EXPECT_TRUE(shows_devices("InUse", "nvidia.com/gpu/n1/gpu-1\nnvidia.com/gpu/n1/gpu-2\n"));
  EXPECT_EQ(must_dray({"who", "GPU-n1-1", "-o", "name"}), neighbour);
  EXPECT_EQ(dray({"doctor"}).status, 0);
  EXPECT_THAT(traces(), IsEmpty());

  must_dray({"uncordon", "GPU-n1-0"});
  EXPECT_TRUE(fleet::is_card_offered(report_of("n1"), "GPU-n1-0"));
}

TEST_P(BehindPlugins, CleanupReturnsTheCardWithoutAController) {
  add_node_with_agent("n1", 2);
  start_controller();
  must_dray({"cordon", "GPU-n1-1"});
  controller.reset();
  EXPECT_THAT(must_dray({"cleanup", "--yes"}), HasSubstr("the order to withhold cards from PluginReport/n1"));
  EXPECT_TRUE(fleet::is_card_offered(report_of("n1"), "GPU-n1-1"));
}

TEST_P(BehindPluginsWithoutDra, ACordonIsRefusedWithoutALiveAgent) {
  add_plugin_node("bare", 2);
  add_node_with_agent("n1", 2);
  ASSERT_TRUE(eventually([&] {
    api::PluginReport report = report_of("n1");
    report.status.stopped_at = start_of_test;
    return kube::perform(plane.client(), api::SetStatus{report.meta, report.status}).has_value();
  }));
  start_controller();
  for (const auto& [target, remedy] :
       {std::pair("bare/gpu-0", "dray cordon node/bare"), {"GPU-n1-0", "dray cordon node/n1"}}) {
    const Outcome refused = dray({"cordon", target});
    EXPECT_EQ(refused.status, 1) << refused;
    EXPECT_THAT(refused.err, HasSubstr(remedy));
  }
  EXPECT_EQ(the_taint().meta.name, "");
  EXPECT_THAT(dray({"get"}).err, HasSubstr("the report of node n1 is stale"));
}

TEST_P(BehindPluginsWithoutDra, EveryCommandThatReadsWorksLiveAndFromADump) {
  add_plugin_node("bare", 2);
  run_plugin_pods(1);
  add_node_with_agent("n1", 2);
  Scratch files;
  const std::string saved = files.write("dump.yaml", must_dray({"dump"}));
  for (const auto& [command, expected] :
       {std::pair("summary", "nvidia.com/gpu"), {"get", "GPU-n1-1"}, {"who", "Deployment/app"}, {"map", "bare #.\n"}}) {
    const std::string live = must_dray({command, "--driver", gpu_resource});
    EXPECT_THAT(live, HasSubstr(expected));
    EXPECT_EQ(must_dray({command, "--driver", gpu_resource, "--from", saved}), live);
  }
  EXPECT_EQ(dray({"doctor"}).status, 0);
  EXPECT_THAT(dray({"patch", "GPU-n1-0", "example.com/tier=gold"}).err,
              AllOf(HasSubstr("does not serve resourceslices"), HasSubstr("feature gate")));
}

TEST_P(BehindPluginsWithoutDra, AnUpgradeReplacesTheDriverOfEachNode) {
  for (const char* name : {"n0", "n1"}) add_plugin_node(name, 2);
  add_daemon_sets();
  run_plugin_pods(2);
  start_controller();
  set_driver("2");
  const Outcome outcome = upgrade({"--wait"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(versions(), "2 2");
  EXPECT_GE(count_writes("create pods/eviction"), 2);
  EXPECT_THAT(marked_nodes(), IsEmpty());
}

}  // namespace
}  // namespace dray::test
