#include "plan/drain/drain.h"
#include "plan/node/edits.h"
#include "support/property.h"
#include "support/world.h"

namespace dray::test {
namespace {

using api::HoldReason;

class NodeDrain : public testing::Test {
 protected:
  NodeDrain() { world.put(node("n1"), slice("n1", gpus("n1", 4)), slice("n2", gpus("n2", 1))); }

  void add_pod(std::string_view name, std::string_view spec, std::string_view owner = "ReplicaSet",
               std::string_view status = "") {
    world.load(
        fmt::format("{{kind: Pod, metadata: {{name: {}, namespace: ml, labels: {{app: app}}, ownerReferences: [{{kind: "
                    "{}, name: o, controller: true}}]}}, "
                    "spec: {{nodeName: n1, {}}}, status: {{{}}}}}",
                    name, owner, spec, status));
  }

  [[nodiscard]] plan::Drain drain() const { return plan::plan_drain(world.fleet, request, world.refusals, world.now); }

  [[nodiscard]] std::vector<std::string> evicted() const {
    std::vector<std::string> names;
    for (const api::Eviction& eviction : drain().evictions) names.push_back(eviction.pod.name);
    return names;
  }

  static std::vector<std::string> texts(const std::vector<plan::Holder>& holders) {
    std::vector<std::string> lines;
    std::ranges::transform(holders, std::back_inserter(lines), &plan::Holder::line);
    return lines;
  }

  World world;
  plan::NodeScope request{.node = "n1", .closed_at = start_of_test};
};

TEST_F(NodeDrain, EvictsEveryKindOfDevicePodAndNoOther) {
  api::Claim channel = claim("channel", "n1/channel-0", {"domain"});
  channel.allocations[0].device.pool.driver = "compute-domain.nvidia.com";
  world.put(claim("shared", "n1/gpu-1", {"s1", "s2"}), pod("s1", "shared"), pod("s2", "shared"), channel,
            pod("domain", "channel"), claim("x", "n1/gpu-2", {"extended"}));
  world.run_pod(pod("own", "c"), "n1/gpu-0");
  add_pod("extended", "", "ReplicaSet", "extendedResourceClaimStatus: {resourceClaimName: x}");
  add_pod("unseen", "resourceClaims: [{name: c, resourceClaimName: not-read-yet}]");
  add_pod("mig", "containers: [{resources: {limits: {nvidia.com/mig-1g.5gb: 1}}}]");
  add_pod("init", "initContainers: [{resources: {limits: {amd.com/gpu: 1}}}]");
  add_pod("sidecar", "initContainers: [{restartPolicy: Always, resources: {requests: {nvidia.com/gpu.shared: 1}}}]");
  add_pod("cpu", "containers: [{resources: {limits: {cpu: 1, nvidia.com/gpu: 0, example.com/dongle: 1}}}]");
  add_pod("vm", "containers: [{resources: {limits: {nvidia.com/GA102GL_A10: 1}}}]");
  add_pod("vgpu", "containers: [{resources: {limits: {volcano.sh/vgpu-number: 1}}}]");
  add_pod("cpx", "containers: [{resources: {limits: {amd.com/cpx_nps4: 1}}}]");
  add_pod("nic", "containers: [{resources: {limits: {nvidia.com/hostdev: 1, rdma/hca: 1}}}]");
  add_pod("done", "containers: [{resources: {limits: {nvidia.com/gpu: 1}}}]", "Job", "phase: Succeeded");
  api::Pod elsewhere = pod("elsewhere", "e");
  elsewhere.node = "n2";
  world.run_pod(elsewhere, "n2/gpu-0");
  EXPECT_THAT(evicted(), UnorderedElementsAre("own", "s1", "s2", "domain", "extended", "unseen", "mig", "init",
                                              "sidecar", "vm", "vgpu", "cpx"));
  EXPECT_THAT(drain().holders.front().line(), StartsWith("pod ml/cpu (1 example.com/dongle): dray does not know"));
  request.rules.drivers = {"gpu.amd.*"};
  EXPECT_THAT(evicted(), UnorderedElementsAre("unseen", "init", "cpx"));
  request.rules.drivers = {"compute-domain.nvidia.com"};
  EXPECT_THAT(evicted(), UnorderedElementsAre("domain", "unseen"));
  request.rules.resources = {"example.com/*"};
  EXPECT_THAT(evicted(), UnorderedElementsAre("domain", "unseen", "cpu"));
}

TEST_F(NodeDrain, NamesWhatWillStillHoldTheDriver) {
  api::Claim admin = claim("watch", "n1/gpu-0", {"monitor"});
  admin.allocations[0].admin_access = true;
  world.put(admin, pod("monitor", "watch"));
  add_pod("runtime", "runtimeClassName: nvidia");
  add_pod("exporter", "containers: [{env: [{name: NVIDIA_VISIBLE_DEVICES, value: all}]}]", "DaemonSet");
  add_pod("mounter", "volumes: [{hostPath: {path: /dev/kfd}}]");
  add_pod("harmless", "runtimeClassName: gvisor, containers: [{env: [{name: NVIDIA_VISIBLE_DEVICES, value: void}]}]",
          "DaemonSet");
  EXPECT_THAT(evicted(), IsEmpty());
  EXPECT_THAT(
      texts(drain().bystanders),
      ElementsAre("pod ml/exporter (the variable NVIDIA_VISIBLE_DEVICES): it belongs to DaemonSet o, so it stays"));
  EXPECT_THAT(texts(drain().holders), ElementsAre(HasSubstr("admin access through claim watch"),
                                                  HasSubstr("host path /dev/kfd"), HasSubstr("runtime class nvidia")));
  request.rules.consent.ignore_other_holders = true;
  EXPECT_THAT(drain().holders, IsEmpty());
  EXPECT_THAT(drain().bystanders, SizeIs(4));
}

TEST_F(NodeDrain, EvictsNobodyWhileAnyPodNeedsConsent) {
  const std::string gpu = "containers: [{resources: {limits: {nvidia.com/gpu: 1}}}], ";
  api::Pod bare = pod("bare", "c");
  bare.meta.owners.clear();
  world.run_pod(bare, "n1/gpu-0");
  add_pod("scratch", gpu + "volumes: [{emptyDir: {}}]");
  add_pod("daemon", gpu, "DaemonSet");
  add_pod("static", gpu, "Node");
  api::Consent& given = request.rules.consent;
  for (bool* consent : {&given.force, &given.delete_empty_dir_data, &given.ignore_daemon_sets}) {
    EXPECT_THAT(evicted(), IsEmpty());
    *consent = true;
  }
  EXPECT_THAT(evicted(), ElementsAre("bare", "scratch"));
  EXPECT_THAT(drain().bystanders, SizeIs(2));
  request.pod_selector = {{.key = "app", .values = {"other"}}};
  EXPECT_THAT(drain().bystanders, SizeIs(4));
}

TEST_F(NodeDrain, NamesThePodsThatAMistakenDriverWouldLeave) {
  api::Claim network = claim("nic", "n1/eth0", {"router"});
  network.allocations[0].device.pool.driver = "dra.net";
  world.put(network, pod("router", "nic"));
  world.run_pod(pod("a", "ca"), "n1/gpu-0");
  request.rules.drivers = {driver};
  EXPECT_THAT(drain().bystanders, IsEmpty());
  request.rules.drivers = {"gpu.amd.com"};
  EXPECT_THAT(texts(drain().holders),
              ElementsAre(HasSubstr("(claim ca of driver gpu.example.com): --driver does not name")));
}

TEST_F(NodeDrain, WaitsForAComputeDomainsDaemonToFollowItsPods) {
  api::Claim daemon = claim("cd", "n1/daemon-0", {"imex"});
  daemon.allocations[0].device.pool.driver = "compute-domain.nvidia.com";
  world.put(daemon);
  add_pod("imex", "resourceClaims: [{name: c, resourceClaimName: cd}]", "DaemonSet");
  world.run_pod(pod("a", "ca"), "n1/gpu-0");
  for (const bool ignore : {false, true}) {
    request.rules.consent.ignore_daemon_sets = ignore;
    EXPECT_THAT(evicted(), ElementsAre("a"));
    EXPECT_THAT(texts(drain().holders), Contains(HasSubstr("compute domain's daemon")));
  }
}

TEST_F(NodeDrain, KeepsToBudgetsAndNamesThem) {
  world.put(budget(1));
  world.run_pod(pod("a", "ca"), "n1/gpu-0");
  world.run_pod(pod("b", "cb"), "n1/gpu-1");
  EXPECT_THAT(evicted(), ElementsAre("a"));
  EXPECT_EQ(drain().holders.at(0).budget, "ml/app");
}

TEST_F(NodeDrain, WaitsForClaimsWhosePodsAreGoneOrYetToBeBound) {
  api::Pod binding = pod("binding", "cb");
  binding.node = {};
  world.put(claim("ca", "n1/gpu-0", {}));
  world.run_pod(binding, "n1/gpu-1");
  world.remove(api::Kind::Slice, "n1-slice-0");
  EXPECT_THAT(texts(drain().holders),
              ElementsAre(StartsWith("claim ca in ml: waiting"), HasSubstr("binding it to this node")));
  EXPECT_THAT(evicted(), IsEmpty());
}

TEST_F(NodeDrain, SaysWhenAPodCannotEndBecauseItsPluginIsDown) {
  api::Pod leaving = pod("a", "ca");
  leaving.meta.deleting = world.now;
  world.run_pod(leaving, "n1/gpu-0");
  world.pass(2min);
  EXPECT_EQ(drain().holders.at(0).hold, HoldReason::Stuck);
  EXPECT_FALSE(drain().is_deadlocked);
  world.remove(api::Kind::Slice, "n1-slice-0");
  EXPECT_TRUE(drain().is_deadlocked);
  EXPECT_THAT(drain().holders.at(0).message, HasSubstr("kubelet needs driver gpu.example.com"));
}

TEST_F(NodeDrain, DoesNotChaseAReplacementThatToleratesTheCordon) {
  api::Pod tolerant = pod("a", "ca");
  tolerant.tolerations = {{.op = api::Toleration::Operator::Exists}};
  tolerant.meta.created = start_of_test - 1h;
  world.run_pod(tolerant, "n1/gpu-0");
  EXPECT_THAT(evicted(), SizeIs(1));
  tolerant.meta.created = start_of_test + 1s;
  world.put(tolerant);
  EXPECT_THAT(evicted(), SizeIs(1)) << "it may have been on its way already";
  tolerant.meta.created = start_of_test + 1min;
  world.put(tolerant);
  EXPECT_THAT(evicted(), IsEmpty());
  EXPECT_THAT(drain().holders.at(0).message, HasSubstr("tolerates the cordon"));
}

TEST(NodeEdits, PauseAsTheDriverManagerDoes) {
  api::Node labelled{
      {.labels = {{"a", "true"}, {"b", "false"}, {"c", ""}, {"d", "mixed"}, {"e", "paused-for-driver-upgrade"}}}};
  api::NodeOperationRecord record;
  plan::pause_labels(labelled, record, {"a", "b", "c", "d", "e", "absent"});
  EXPECT_EQ(labelled.meta.labels, (api::Labels{{"a", "paused-for-driver-upgrade"},
                                               {"b", "false"},
                                               {"c", ""},
                                               {"d", "mixed_paused-for-driver-upgrade"},
                                               {"e", "paused-for-driver-upgrade"}}));
  labelled.meta.labels["d"] = "false";
  plan::pause_labels(labelled, record, {});
  EXPECT_EQ(
      labelled.meta.labels,
      (api::Labels{{"a", "true"}, {"b", "false"}, {"c", ""}, {"d", "false"}, {"e", "paused-for-driver-upgrade"}}));
}

RC_GTEST_PROP(NodeEdits, ReleasingUndoesExactlyWhatAnUpgradeDid, (bool was_cordoned)) {
  const std::array<std::string, 5> values{"true", "false", "", "x", std::string(63, 'v')};
  const api::Node before{.meta = {.labels = {{"a", pick_from(values)}, {"b", pick_from(values)}}},
                         .unschedulable = was_cordoned};
  api::Node after = before;
  api::NodeOperationRecord record{.owner = "u", .since = start_of_test, .devices = {{driver, 8}}};
  plan::cordon(after, plan::as_cordon_owner("u"));
  for (int left = pick(4); left > 0; --left)
    plan::pause_labels(after, record, {pick_from(std::array{"a", "b"}), pick_from(std::array{"a", "b"})});
  api::set_operation_record(after.meta, record);
  RC_ASSERT(api::operation_record_of(after.meta) == record);
  RC_ASSERT(api::check_value(after.meta.labels.at("a")).has_value());
  plan::release(after);
  RC_ASSERT(plan::writes_for(before, after).empty());
}

}  // namespace
}  // namespace dray::test
