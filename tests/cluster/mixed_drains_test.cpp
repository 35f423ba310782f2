// That a drain is done only when it says so, and costs only what it has said, with a real scheduler and Job controller.

#include "cluster/mixed_fleet.h"
#include "os/clock.h"

namespace dray::test {
namespace {

bool prints(const Process& process, std::string_view text) {
  return eventually([&] { return process.so_far().out.contains(text) || process.so_far().out.contains("drained"); }) &&
         process.so_far().out.contains(text);
}

TEST_P(OnAMixedFleet, ANodesDrainWaitsForAPodThatTheSchedulerHasChosenItFor) {
  add_dra_node("n1", 1);
  start_pod_that_waits_for_a_volume();
  const auto drain = start({"drain", "node/n1"});
  ASSERT_TRUE(prints(*drain, "waits for volume data")) << drain->so_far();
  provide_the_volume();
  const Outcome outcome = drain->wait();
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(count_writes("create pods/eviction"), 1);
  EXPECT_THAT(allocated(), IsEmpty());
}

TEST_P(OnAMixedFleetWithRules, ACardsDrainWaitsForALateAllocationAndDoesNotBlameTheScheduler) {
  add_dra_node("n1", 1);
  start_controller();
  start_pod_that_waits_for_a_volume();
  const auto drain = start({"drain", "GPU-n1-0"});
  ASSERT_TRUE(prints(*drain, "waits for volume data")) << drain->so_far();
  // Well past the time in which the scheduler hears of a taint.
  const Time in_force = the_taint().status.in_force_since.value_or(os::now());
  ASSERT_TRUE(eventually([&] { return os::now() > in_force + 7s; }));
  EXPECT_FALSE(the_taint().status.is("Drained"));

  provide_the_volume();
  const Outcome outcome = drain->wait();
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(count_writes("create pods/eviction"), 1);
  EXPECT_THAT(allocated(), IsEmpty());
  EXPECT_FALSE(the_taint().status.scheduler_ignores_taints);
}

TEST_P(OnAMixedFleet, ADriverThatNobodyKnowsIsRefusedBeforeTheCordon) {
  add_dra_node("n1", 1);
  const Outcome outcome = dray({"drain", "node/n1", "--driver", "gpu.nvida.com"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("did you mean gpu.nvidia.com"));
  EXPECT_THAT(writes(), IsEmpty());
}

TEST_P(OnAMixedFleet, ANodesDrainKnowsRenamedGpusAndNamesResourcesThatItDoesNotKnow) {
  add_plugin("n1", "nvidia.com/GA102GL_A10: 1, volcano.sh/vgpu-number: 10, example.com/npu: 1");
  run_unclaimed("vm", "n1", "resources: {limits: {nvidia.com/GA102GL_A10: 1}}");
  run_unclaimed("vgpu", "n1", "resources: {limits: {volcano.sh/vgpu-number: 1}}");
  run_unclaimed("npu", "n1", "resources: {limits: {example.com/npu: 1}}");
  EXPECT_EQ(dray({"drain", "node/n1", "--driver", "gpu.amd.*"}).status, 1);
  EXPECT_EQ(dray({"drain", "node/n1", "--device-resource", "nvidia.com/gpus"}).status, 1);
  EXPECT_EQ(count_writes("create pods/eviction"), 0);

  const Outcome outcome = dray({"drain", "node/n1"});
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("whether 1 example.com/npu is a GPU; evict it with --device-resource"),
                                 Not(HasSubstr("drained"))));
  EXPECT_EQ(count_writes("create pods/eviction"), 2);
  EXPECT_THAT(must_dray({"drain", "node/n1", "--ignore-other-holders"}),
              HasSubstr("drained node/n1, except for 1 holder"));
}

TEST_P(OnAMixedFleet, ARacksDrainFailsWhileItsPluginNodesAreBusy) {
  add_dra_node("n1", 1);
  add_plugin("n2", "nvidia.com/gpu: 8");
  run_unclaimed("legacy", "n2", "resources: {limits: {nvidia.com/gpu: 8}}");
  add_plugin("n2", "nvidia.com/gpu: 0");  // As after a restart of kubelet.
  start_controller();
  const Outcome outcome = dray({"drain", "-l", "rack=r1"});
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("node n2 stays in service"), HasSubstr("pods hold 8 GPUs"),
                                 HasSubstr("run: dray drain node/n2")));
  EXPECT_EQ(dray({"drain", "-l", "rack=r1", "--dry-run"}).status, 1);
  must_dray({"drain", "node/n2"});
  must_dray({"drain", "-l", "rack=r1"});
}

TEST_P(OnAMixedFleet, ACardThatAPluginsPodMayHoldIsNeitherFreeNorDrained) {
  add_dra_node("n1", 2);
  add_plugin("n1", "nvidia.com/gpu: 2");
  run_unclaimed("legacy", "n1", "resources: {limits: {nvidia.com/gpu: 2}}");
  start_controller();
  EXPECT_EQ(must_dray({"get", "--driver", nvidia, "--state", "Free", "-o", "name"}), "");
  EXPECT_THAT(dray({"who", "GPU-n1-0"}).err, HasSubstr("holds 2 nvidia.com/gpu"));
  EXPECT_THAT(dray({"doctor"}).out, HasSubstr("OfferedTwice"));

  const Outcome outcome = dray({"drain", "GPU-n1-0"});
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("NOT drained"), HasSubstr("move it with dray drain node/n1")));
  EXPECT_FALSE(the_taint().status.is("Drained"));
}

TEST_P(OnAMixedFleet, APodThatNamesACardInAVariableHoldsThatCardAlone) {
  add_dra_node("n1", 2);
  run_unclaimed("direct", "n1", "env: [{name: NVIDIA_VISIBLE_DEVICES, value: GPU-n1-0}]");
  start_controller();
  EXPECT_EQ(must_dray({"get", "--driver", nvidia, "--state", "Free", "-o", "name"}), "gpu.nvidia.com/n1/gpu-1\n");
  EXPECT_THAT(must_dray({"drain", "GPU-n1-1"}), HasSubstr("(GPU-n1-1) drained\n"));
  const auto outcome = dray({"drain", "GPU-n1-0"});
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("its ID in the variable NVIDIA_VISIBLE_DEVICES"));

  output_of(plane.kubectl({"delete", "-n", "ml", "deployment/direct"}));
  EXPECT_TRUE(eventually(
      [&] { return field_of("devicetaints", R"(..conditions[?(@.type=="Drained")].status)") == "True True"; }));
}

TEST_P(OnAMixedFleet, AnEvictionThatFailsAJobIsAnnouncedAndNeedsForce) {
  add_dra_node("n1", 3);
  run_job(3, "backoffLimit: 0");
  start_controller();
  const std::string cost = "fails Job/train, which has no retries left, and ends its 2 other pods with 2 GPUs";
  EXPECT_THAT(dray({"who", "GPU-n1-0"}).err, HasSubstr(cost));
  EXPECT_THAT(dray({"drain", "node/n1", "--dry-run"}).out, HasSubstr(cost));
  Scratch scratch;
  const std::string manifest =
      scratch.write("t.yaml",
                    "{apiVersion: dray.dev/v1alpha1, kind: DeviceTaint, metadata: {name: t}, spec: {selector: {ids: "
                    "[GPU-n1-0]}, taint: {key: x, effect: NoExecute}}}");
  for (const Outcome& checked :
       {dray({"check", "-f", manifest}),
        dray({"check", "-f", manifest, "--from", scratch.write("dump.json", must_dray({"dump"}))})})
    EXPECT_THAT(checked.out, AllOf(HasSubstr("DANGEROUS"), HasSubstr(cost)));

  const Outcome refused = dray({"drain", "GPU-n1-0"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, AllOf(HasSubstr(cost), HasSubstr("To go ahead, add: --force\n")));
  EXPECT_EQ(count_writes("create pods/eviction"), 0);
  must_dray({"drain", "GPU-n1-0", "--force"});
  EXPECT_TRUE(
      eventually([&] { return field_of("job/train", "..conditions[*].reason").contains("BackoffLimitExceeded"); }));
}

TEST_P(OnAMixedFleet, AJobIsDrainedWithoutForceUntilItsRetriesAreSpent) {
  add_dra_node("n1", 2);
  run_job(1, "backoffLimit: 1");
  start_controller();
  const std::string first = allocated().at(0);
  EXPECT_THAT(must_dray({"drain", first}), HasSubstr("Job/train has 1 retry left"));
  ASSERT_TRUE(eventually([&] { return running().size() == 1; }, 60s)) << events();
  const std::string pod_name = field_of("pods", ".items[0].metadata.name");
  EXPECT_THAT(dray({"drain", "pod/ml/" + pod_name}).err, HasSubstr("no retries left"));
  EXPECT_EQ(field_of("job/train", "..conditions[*].reason"), "");
}

TEST_P(OnAMixedFleet, ADryRunSaysWhatItMayNotRead) {
  add_dra_node("n1", 1);
  run_job(1, "backoffLimit: 6");
  output_of(plane.kubectl(
      {"create", "clusterrole", "narrow", "--verb=get,list", "--resource=nodes,pods,resourceclaims,resourceslices"}));
  output_of(plane.kubectl({"create", "clusterrolebinding", "narrow", "--clusterrole=narrow", "--user=narrow"}));
  Outcome outcome;
  ASSERT_TRUE(eventually([&] {
    outcome = dray({"drain", "node/n1", "--dry-run", "--force", "--as", "narrow"});
    return outcome.status == 0;
  })) << outcome;
  EXPECT_THAT(outcome.out, AllOf(Not(HasSubstr("would evict")), HasSubstr("may not list disruption budgets"),
                                 HasSubstr("cannot tell whether evicting it fails Job/train")));
}

}  // namespace
}  // namespace dray::test
