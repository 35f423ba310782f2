#include "cluster/scenario.h"
#include "kube/read.h"
#include "support/simulated_kubelet.h"

namespace dray::test {
namespace {

/// A pod on n1 whose owner exists and will not re-create it.
void add_pod(const ControlPlane& plane, std::string_view name, std::string_view container, std::string_view spec = "",
             std::string_view labels = "") {
  const std::string uid = plane.kubectl({"get", "namespace", "ml", "-o", "jsonpath={.metadata.uid}"}).out;
  plane.create(fmt::format(
      "{{apiVersion: v1, kind: Pod, metadata: {{name: {}, namespace: ml, labels: {{{}}}, ownerReferences: "
      "[{{apiVersion: v1, kind: Namespace, name: ml, "
      "uid: {}, controller: true}}]}}, spec: {{nodeName: n1, containers: [{{name: main, image: none, {}}}], {}}}}}",
      name, labels, uid, container, spec));
}

constexpr const char* one_gpu = "resources: {limits: {nvidia.com/gpu: 1}}";

std::string pods_on_n1(const ControlPlane& plane) {
  return plane
      .kubectl(
          {"get", "pods", "-n", "ml", "--field-selector=spec.nodeName=n1", "-o", "jsonpath={.items[*].metadata.name}"})
      .out;
}

bool is_cordoned(const ControlPlane& plane) {
  return std::get<api::Node>(must(kube::get(plane.client(), {api::Kind::Node, {.name = "n1"}}))).unschedulable;
}

TEST_P(OnNodes, ADrainEvictsOnlyDevicePodsAndEndsOnceTheDevicesAreReleased) {
  add_node("n1", gpus("n1", 4));
  ASSERT_EQ(
      plane.kubectl({"patch", "deviceclass", "gpu", "-p", R"({"spec": {"extendedResourceName": "example.com/gpu"}})"})
          .status,
      0);
  run({});
  run({.name = "pair", .replicas = 2, .shared = true});
  run({.name = "monitor", .kind = "DaemonSet", .request = "adminAccess: true", .spec = "nodeSelector: {host: n1}"});
  plane.create(
      "{apiVersion: v1, kind: Pod, metadata: {name: extended, namespace: ml}, spec: {containers: [{name: main, image: "
      "none, resources: {limits: {example.com/gpu: 1}}}]}}");
  ASSERT_TRUE(eventually([&] { return running().size() == 5; })) << events();
  add_pod(plane, "cpu", "");
  add_pod(plane, "init", "", fmt::format("initContainers: [{{name: init, image: none, {}}}]", one_gpu));
  add_node("n2", gpus("n2", 4));

  EXPECT_THAT(dray({"drain", "node/n1", "--dry-run", "--force"}).out,
              AllOf(HasSubstr("would cordon node/n1"), HasSubstr("would evict pod ml/init (1 nvidia.com/gpu)")));
  EXPECT_THAT(writes(), IsEmpty());
  const Outcome refused = dray({"drain", "node/n1"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.out, HasSubstr("use --force"));
  EXPECT_THAT(writes(), ElementsAre("patch nodes"));

  const Outcome drained = dray({"drain", "node/n1", "--force", "--grace-period", "7", "--timeout", "60s"});
  ASSERT_EQ(drained.status, 0) << drained;
  EXPECT_THAT(drained.err, AllOf(HasSubstr("will still hold the driver: pod ml/monitor-"), HasSubstr("admin access")));
  EXPECT_THAT(allocated(), Contains(StartsWith("n1/")).Times(1)) << "the monitor's";
  EXPECT_THAT(pods_on_n1(plane), testing::MatchesRegex("cpu monitor-[a-z0-9]+"));
  EXPECT_EQ(count_writes("create pods/eviction"), 5);
  must_dray({"uncordon", "node/n1"});
  EXPECT_FALSE(is_cordoned(plane));
}

TEST_P(OnNodes, ADrainCatchesAPodThatIsBoundAsTheCordonLands) {
  add_node("n1", gpus("n1", 1));
  const auto drain = start({"drain", "node/n1"});
  ASSERT_TRUE(eventually([&] { return is_cordoned(plane); }));
  add_pod(plane, "late", one_gpu);
  EXPECT_THAT(drain->wait().out, HasSubstr("pod ml/late"));
  EXPECT_EQ(pods_on_n1(plane), "");
}

TEST_P(OnNodes, ADrainNamesTheBudgetTimesOutAndStopsWhenUncordoned) {
  add_node("n1", gpus("n1", 1));
  run({});
  set_budget(0);
  const Outcome outcome = dray({"drain", "node/n1", "--timeout", "1s"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("PodDisruptionBudget ml/app-budget allows 0"),
                                 HasSubstr("stays cordoned, but is NOT drained")));
  const auto drain = start({"drain", "node/n1"});
  ASSERT_TRUE(eventually([&] { return drain->so_far().out.contains("PodDisruptionBudget"); }));
  must_dray({"uncordon", "node/n1"});
  EXPECT_THAT(drain->wait().err, HasSubstr("called off"));
  EXPECT_EQ(count_writes("create pods/eviction"), 0);
}

TEST_P(OnNodes, ADrainDoesNotWaitForEverOnAPluginThatIsDown) {
  add_node("n1", gpus("n1", 1));
  run({.labels = fmt::format("{}: 'yes'", stuck_label)});
  remove({api::Kind::Slice, {.name = "n1-slice-0"}});
  const Outcome outcome = dray({"drain", "node/n1", "--grace-period", "0"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, HasSubstr("kubelet needs driver gpu.example.com"));
  EXPECT_THAT(pods_on_n1(plane), StartsWith("app-")) << "it was not force-deleted";
  EXPECT_THAT(must_dray({"drain", "node/n1", "--if-module-loaded", "no_such_module"}), HasSubstr("is not loaded"));
}

TEST_P(OnNodes, OnlyDraysOwnCordonIsUndone) {
  add_node("n1", {});
  must_dray({"cordon", "node/n1", "--reason", "fans"});
  EXPECT_THAT(plane.kubectl({"get", "node", "n1", "-o", "yaml"}).out,
              AllOf(testing::ContainsRegex("dray.dev/cordoned-by: [^ ]*dray"), HasSubstr("dray.dev/reason: fans")));
  must_dray({"cleanup"});
  EXPECT_FALSE(is_cordoned(plane));

  must_dray({"cordon", "node/n1"});
  for (const char* verb : {"uncordon", "cordon"}) ASSERT_EQ(plane.kubectl({verb, "n1"}).status, 0);
  EXPECT_THAT(dray({"uncordon", "node/n1"}).err, HasSubstr("dray did not cordon node/n1"));
  EXPECT_THAT(must_dray({"cordon", "node/n1"}), HasSubstr("not by dray"));
  must_dray({"cleanup"});
  EXPECT_TRUE(is_cordoned(plane));
  EXPECT_THAT(plane.kubectl({"get", "node", "n1", "-o", "yaml"}).out, Not(HasSubstr("dray.dev")));
}

TEST(NoDra, ADriversInitContainerDrainsItsNodeByTheDriverManagersVariables) {
  const ControlPlane& plane = ControlPlane::with({"no-dra", "1.32.3"});
  plane.create("{apiVersion: v1, kind: Node, metadata: {name: n1}}");
  add_pod(plane, "scratch", one_gpu, "volumes: [{name: v, emptyDir: {}}]", "tier: batch");
  add_pod(plane, "spared", one_gpu);
  add_pod(plane, "cpu", "", "", "tier: batch");
  const auto drain = [&](api::Named<std::string> variables) {
    variables.insert({{"KUBECONFIG", plane.file("kubeconfig")},
                      {"NODE_NAME", "n1"},
                      {"DRAIN_POD_SELECTOR_LABEL", "tier=batch"},
                      {"DRAIN_TIMEOUT_SECONDS", "30s"}});
    return Process({DRAY_PROGRAM, "drain"}, std::move(variables)).wait();
  };
  EXPECT_THAT(drain({{"ENABLE_GPU_POD_EVICTION", "false"}}).out, StartsWith("nothing to do"));
  EXPECT_THAT(drain({{"DRAIN_USE_FORCE", "maybe"}}).err, HasSubstr("DRAIN_USE_FORCE"));
  EXPECT_THAT(drain({}).out, HasSubstr("--delete-emptydir-data"));
  const Outcome drained = drain({{"DRAIN_DELETE_EMPTYDIR_DATA", "True"}});
  EXPECT_EQ(drained.status, 0) << drained;
  EXPECT_EQ(pods_on_n1(plane), "cpu spared");

  const auto uncordon = [&] {
    return Process({DRAY_PROGRAM, "uncordon"}, {{"KUBECONFIG", plane.file("kubeconfig")}, {"NODE_NAME", "n1"}})
        .wait()
        .out;
  };
  EXPECT_EQ(uncordon(), "uncordoned node/n1\n");
  ASSERT_EQ(Process({DRAY_PROGRAM, "cordon", "node/n1", "--kubeconfig", plane.file("kubeconfig")}).wait().status, 0);
  EXPECT_EQ(drain({}).status, 0);
  EXPECT_THAT(uncordon(), HasSubstr("stays cordoned")) << "that cordon is the admin's";
}

}  // namespace
}  // namespace dray::test
