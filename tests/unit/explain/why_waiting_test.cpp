// `why` on pods that wait although there are devices for them: for a quota, a gang, a gate or kubelet.

#include "scheduler/waiting_pod.h"
#include "support/plugin_nodes.h"
#include "support/property.h"
#include "unit/explain/why_fixture.h"

namespace dray::test {
namespace {

using api::Kind;
using explain::Answer;

class WhyQuota : public WhyOnOneNode {};

TEST_F(WhyQuota, NamesTheQuotaThatRefusesAClaimAndRaisesItForAllThatWait) {
  add_pod("p", uses_two);
  add_pod("rival", uses_one);
  add_quota("gpu.deviceclass.resource.k8s.io/devices: 2", "gpu.deviceclass.resource.k8s.io/devices: 1");
  EXPECT_EQ(why_pod().answer, Answer::DoesNotFit);
  EXPECT_EQ(why_pod().summary, "its claim has not been created from template two, because of a quota");
  EXPECT_THAT(obstacle_lines(why_pod()),
              AllOf(StartsWith("Quota: ResourceQuota q has 1 of 2 gpu.deviceclass.resource.k8s.io/devices left; the "
                               "pod needs 2"),
                    HasSubstr(R"({"spec":{"hard":{"gpu.deviceclass.resource.k8s.io/devices":"4"}}})")));
  EXPECT_EQ(why_pod("rival").answer, Answer::Fits);
}

TEST_F(WhyQuota, DoesNotChargeAClaimThatExistsOrApplyAScopedQuota) {
  world.put(api::Claim{{.ns = "ml", .name = "p-c"}, {{.name = "r", .device_class = "gpu", .count = 2}}});
  add_pod("p", uses_two, "", "phase: Pending, resourceClaimStatuses: [{name: c, resourceClaimName: p-c}]");
  add_pod("late", uses_one);
  add_quota("count/resourceclaims.resource.k8s.io: 1", "count/resourceclaims.resource.k8s.io: 1");
  EXPECT_EQ(why_pod().answer, Answer::Fits);
  EXPECT_THAT(obstacle_lines(why_pod("late")), StartsWith("Quota: "));
  add_quota("count/resourceclaims.resource.k8s.io: 0", "", "scopes: [Terminating]");
  EXPECT_EQ(why_pod("late").answer, Answer::Fits);
}

TEST_F(WhyQuota, ChargesModeAllAsTheLargestClaimAndAlternativesAsTheirLargest) {
  add_quota("gpu.deviceclass.resource.k8s.io/devices: 3");
  const auto for_template = [&](std::string_view request) {
    world.load(fmt::format(
        "{{kind: ResourceClaimTemplate, metadata: {{name: t, namespace: ml}}, spec: {{spec: {{devices: {{requests: "
        "[{{name: r, {}}}]}}}}}}}}",
        request));
    return obstacle_lines(
        must(explain::why(world.fleet, world.provenance, {Kind::ClaimTemplate, {"ml", "t"}}, world.now)));
  };
  EXPECT_THAT(for_template("exactly: {deviceClassName: gpu, allocationMode: All}"), HasSubstr("a claim needs 32"));
  EXPECT_EQ(
      for_template("firstAvailable: [{name: a, deviceClassName: gpu, count: 3}, {name: b, deviceClassName: gpu}]"), "");
}

TEST_F(WhyQuota, QuotesTheEventOrAdmitsThatItCannotTell) {
  add_pod("p", uses_one, fmt::format("uid: new, {}", long_ago));
  world.provenance.refused = {Kind::Quota};
  add_warning("kind: Pod, name: p, uid: old", "FailedResourceClaimCreation", "exceeded quota: gone");
  EXPECT_EQ(why_pod().answer, Answer::Unknown);
  EXPECT_THAT(why_pod().summary, AllOf(HasSubstr("has not been created"), HasSubstr("list resourcequotas in ml")));
  add_warning("kind: Pod, name: p, uid: new", "FailedResourceClaimCreation", "exceeded quota: hidden");
  EXPECT_THAT(obstacle_lines(why_pod()), AllOf(StartsWith("Quota: "), HasSubstr("exceeded quota: hidden")));
  add_warning("kind: Pod, name: p, uid: new", "FailedResourceClaimCreation", "denied by a policy");
  EXPECT_THAT(obstacle_lines(why_pod()), AllOf(StartsWith("NotCreated: "), HasSubstr("denied by a policy")));
}

TEST_F(WhyQuota, SaysHowToEndTheBackoffOnceTheQuotaHasRoom) {
  add_pod("p", uses_two);
  add_quota("gpu.deviceclass.resource.k8s.io/devices: 2");
  add_warning("kind: Pod, name: p", "FailedResourceClaimCreation", "exceeded quota: q, requested: 2");
  EXPECT_THAT(obstacle_lines(why_pod()),
              AllOf(HasSubstr("has room for it now"), HasSubstr("run: kubectl annotate pod/p -n ml")));
}

class WhyGang : public WhyOnOneNode {
 protected:
  void add_members(int count, std::string_view spec, std::string_view meta) {
    for (int index = 0; index < count; ++index) add_pod(fmt::format("w{}", index), spec, meta);
  }

  static constexpr const char* in_group = "labels: {scheduling.x-k8s.io/pod-group: g}";
};

TEST_F(WhyGang, APodThatFitsAloneMayWaitForItsGroup) {
  const std::string spec = fmt::format("schedulerName: batch, {}", uses_two);
  add_members(2, spec, in_group);
  EXPECT_EQ(why_pod("w0").answer, Answer::Fits);
  EXPECT_THAT(why_pod("w0").summary, HasSubstr("scheduler batch places PodGroup/g as a group"));
  add_members(3, spec, in_group);
  EXPECT_EQ(why_pod("w0").answer, Answer::Unknown);
  EXPECT_THAT(
      obstacle_lines(why_pod("w0")),
      StartsWith("Gang: the 3 waiting pods of PodGroup/g need 6 devices at once, and there is room for only 2"));
}

TEST_F(WhyGang, PointsToTheDevicesThatAreInUse) {
  add_members(3, uses_two, in_group);
  EXPECT_THAT(obstacle_lines(why_pod("w0")), testing::EndsWith("(see: dray get --state InUse)"));
}

TEST_F(WhyGang, ThePodsOfAPlainJobOnlyCompete) {
  add_members(5, uses_one, "ownerReferences: [{kind: Job, name: j, controller: true}]");
  EXPECT_EQ(why_pod("w0").answer, Answer::Fits);
  EXPECT_THAT(why_pod("w0").summary, HasSubstr("other pods of Job/j may take them first"));
}

TEST_F(WhyGang, ASharedClaimCountsOnce) {
  world.put(api::Claim{{.ns = "ml", .name = "all"}, {{.name = "r", .device_class = "gpu", .count = 4}}});
  add_members(3, "resourceClaims: [{name: c, resourceClaimName: all}]", in_group);
  EXPECT_EQ(why_pod("w0").answer, Answer::Fits);
}

TEST_F(WhyGang, SharesCountersAndPluginsRunOutToo) {
  const auto room_for = [&](std::string_view spec) {
    add_members(9, spec, in_group);
    return obstacle_lines(why_pod("w0"));
  };
  world.put(slice("n1", {shareable(gpu("gpu-0", "GPU-s"), "80Gi", R"({"default": "24Gi"})")}));
  EXPECT_THAT(room_for(uses_one), HasSubstr("room for only 3"));

  api::Slice halves = slice("n1", {});
  for (const char* name : {"a", "b", "c"})
    halves.spec.devices.push_back(consuming(partition(name, "GPU-m"), "card", "40Gi"));
  halves.spec.shared_counters = {memory_counter("card", "80Gi")};
  world.put(halves);
  EXPECT_THAT(room_for(uses_one), HasSubstr("room for only 2"));

  world.put(plugin_node("n1", 8), plugin_node("n2", 4));
  EXPECT_THAT(room_for("containers: [{resources: {limits: {nvidia.com/gpu: 3}}}]"), HasSubstr("room for only 3"));
}

RC_GTEST_PROP(PodsPlacedTogether, AreAsManyAsEachNodeHasWholeSetsOfDevices, ()) {
  const int each = 1 + pick(3);
  const int pods = pick(12);
  World world;
  world.put(api::DeviceClass{{.name = "gpu"}},
            api::ClaimTemplate{{.ns = "ml", .name = "t"}, {{.name = "r", .device_class = "gpu", .count = each}}});
  int sets = 0;
  for (const char* name : {"n1", "n2", "n3"}) {
    const int devices = pick(7);
    world.put(node(name), slice(name, gpus(name, devices)));
    sets += devices / each;
  }
  const api::Pod member{.meta = {.ns = "ml"}, .claims = {{.from_template = "t"}}};
  const std::vector waiting(static_cast<std::size_t>(pods), scheduler::WaitingPod::of(world.fleet, member));
  RC_ASSERT(count_placed_together(waiting, world.fleet, world.provenance, world.now) ==
            static_cast<std::size_t>(std::min(pods, sets)));
}

class WhyDoubts : public WhyOnOneNode {
 protected:
  std::string summary_for(std::string_view spec, std::string_view scheduler_message = "") {
    add_pod("p", fmt::format("{}, {}", uses_one, spec), "",
            fmt::format("phase: Pending, conditions: [{{type: PodScheduled, message: '{}'}}]", scheduler_message));
    return why_pod().summary;
  }

  static constexpr const char* acquittal = "devices are not the obstacle";
};

TEST_F(WhyDoubts, SaysThatDevicesAreNotTheObstacleOnlyIfItKnows) {
  const std::string volume = "volumes: [{name: v, persistentVolumeClaim: {claimName: data}}]";
  EXPECT_THAT(summary_for("schedulerName: default-scheduler"), HasSubstr(acquittal));
  EXPECT_THAT(summary_for(volume, "persistentvolumeclaim data not found"), HasSubstr(acquittal));
  EXPECT_THAT(summary_for(volume), Not(HasSubstr(acquittal)));
  EXPECT_THAT(summary_for("", "1 cannot allocate all claims"), Not(HasSubstr(acquittal)));
  EXPECT_THAT(summary_for("schedulerName: batch"), Not(HasSubstr(acquittal)));
  EXPECT_THAT(summary_for("schedulingGates: [{name: queue}]"), Not(HasSubstr(acquittal)));
  world.put(api::Unreadable{.kind = Kind::Claim, .meta = {.ns = "web", .name = "odd"}});
  EXPECT_THAT(summary_for(""), HasSubstr("ResourceClaim/web/odd cannot be read"));
}

TEST_F(WhyDoubts, AcquitsDevicesOnlyIfItKnowsEveryReasonOfTheScheduler) {
  const std::string start = "0/3 nodes are available: 1 Insufficient cpu, 2 ";
  const std::string end = ". no new claims to deallocate, preemption: 0/3 nodes are available: 3 No victims found.";
  EXPECT_THAT(summary_for("", start + "node(s) had untolerated taint {example.com/a: b}" + end), HasSubstr(acquittal));
  for (const std::string& message : std::vector<std::string>{
           fmt::format("{}timed out trying to allocate devices{}", start, end), start + "of a new kind.",
           R"(running PreBind plugin "DynamicResources": claim p binding timeout)",
           R"(running "DynamicResources" filter plugin: claim ml/p: selector #0: CEL runtime error)"})
    EXPECT_THAT(summary_for("", message), HasSubstr("a reason that may concern them")) << message;
}

TEST_F(WhyDoubts, ACordonedNodeDoesNotAcquitDevicesForAGangOrAnotherScheduler) {
  world.put(api::Node{.meta = {.name = "n1"}, .unschedulable = true});
  EXPECT_THAT(summary_for(""), HasSubstr(acquittal));
  EXPECT_THAT(summary_for("schedulerName: volcano"), StartsWith("it cannot run on node n1"));
  EXPECT_THAT(summary_for("schedulingGroup: {podGroupName: g}"), StartsWith("it cannot run on node n1"));
  EXPECT_THAT(summary_for("", "timed out trying to allocate devices"), StartsWith("it cannot run on node n1"));
}

TEST_F(WhyDoubts, BusyDevicesOnAUsableNodeAreAnObstacleToo) {
  world.put(api::Node{.meta = {.name = "n1"}, .unschedulable = true});
  add_pod("p", uses_two);
  EXPECT_THAT(why_pod().summary, HasSubstr(acquittal));
  world.put(node("n2"), slice("n2", gpus("n2", 2)), claim("a", "n2/gpu-0", {"a"}), claim("b", "n2/gpu-1", {"b"}));
  EXPECT_THAT(why_pod().summary, StartsWith("the nodes that it can use have too few free devices"));
}

class WhyBound : public WhyOnOneNode {
 protected:
  explain::Explanation with_status(std::string_view status) {
    world.put(claim("c", "n1/gpu-1", {"p"}));
    add_pod("p", "nodeName: n1, resourceClaims: [{name: c, resourceClaimName: c}]", "", status);
    return why_pod();
  }
};

TEST_F(WhyBound, QuotesKubeletUntilTheDevicesArePrepared) {
  EXPECT_THAT(with_status("phase: Pending").notes, Contains(StartsWith("kubelet has reported no problem")));
  world.provenance.refused = {Kind::Warning};
  EXPECT_THAT(with_status("phase: Pending").notes, Contains(HasSubstr("may not be allowed to list events")));

  add_warning("kind: Pod, name: p", "FailedPrepareDynamicResources", "no such socket");
  EXPECT_THAT(obstacle_lines(with_status("phase: Pending")),
              AllOf(StartsWith("NotPrepared: "), HasSubstr("no such socket"), HasSubstr("gpu.example.com runs on n1")));
  const std::string prepared = "phase: Pending, conditions: [{type: PodReadyToStartContainers, status: 'True'}]";
  EXPECT_EQ(obstacle_lines(with_status(prepared)), "");
  EXPECT_THAT(
      obstacle_lines(with_status(prepared + ", containerStatuses: [{state: {waiting: {reason: ErrImagePull}}}]")),
      StartsWith("NotStarted: kubelet says that a container waits: ErrImagePull"));
}

TEST_F(WhyBound, ShowsKubeletsVerdictOnADeviceAndOnARejectedPod) {
  EXPECT_THAT(obstacle_lines(
                  with_status("phase: Running, containerStatuses: [{allocatedResourcesStatus: [{name: 'claim:c', "
                              "resources: [{resourceID: example.com/gpu=gpu-1, health: Unhealthy, message: hot}]}]}]")),
              AllOf(StartsWith("Unhealthy: kubelet reports n1/gpu-1 as unhealthy: hot"),
                    HasSubstr("run: dray drain GPU-n1-1 --reason unhealthy --force")));
  EXPECT_THAT(obstacle_lines(with_status("phase: Failed, reason: UnexpectedAdmissionError, message: none is healthy")),
              StartsWith("Rejected: kubelet says: none is healthy"));
}

TEST_F(WhyBound, QuotesTheWarningForAContainerThatCannotBeCreatedOrRun) {
  add_warning("kind: Pod, name: p", "BackOff", "restarting");
  add_warning("kind: Pod, name: p", "Failed", "unresolvable CDI devices");
  const auto waiting = [&](std::string_view phase, std::string_view reason) {
    return obstacle_lines(with_status(
        fmt::format("phase: {}, conditions: [{{type: PodScheduled, lastTransitionTime: '2020-01-01T00:00:00Z'}}], "
                    "containerStatuses: [{{state: {{waiting: {{reason: {}}}}}}}]",
                    phase, reason)));
  };
  EXPECT_THAT(waiting("Pending", "CreateContainerError"), AllOf(HasSubstr("CreateContainerError"), HasSubstr("CDI")));
  EXPECT_THAT(waiting("Running", "RunContainerError"), AllOf(HasSubstr("RunContainerError"), HasSubstr("CDI")));
  EXPECT_EQ(waiting("Running", "ContainerCreating"), "");
  EXPECT_EQ(obstacle_lines(with_status("phase: Running")), "");
}

TEST_F(WhyBound, QuotesNamesForTheShell) {
  add_pod("a;b", "nodeName: n1");
  EXPECT_THAT(why_pod("a;b").notes, Contains(HasSubstr("kubectl describe pod 'a;b' -n ml")));
}

}  // namespace
}  // namespace dray::test
