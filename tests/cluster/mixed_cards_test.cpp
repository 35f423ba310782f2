// Cards and the safety limit, with a real scheduler.

#include "base/text.h"
#include "cluster/mixed_fleet.h"
#include "os/environment.h"

namespace dray::test {
namespace {

constexpr const char* whole_id = "GPU-0b5c1e7a-42d3-4c6f-9e10-7f3a8d25c941";

TEST_P(OnAMixedFleet, NicsDoNotMakeRoomToEmptyEveryGpu) {
  for (const char* name : {"n1", "n2", "n3"}) add_dra_node(name, 1);
  run({.replicas = 3});
  start_controller();
  const Outcome outcome = dray({"drain", "--driver", nvidia, "--timeout", "30s"});
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("3 of 3 cards of gpu.nvidia.com (H100), on 3 nodes"));
  EXPECT_EQ(count_writes("create pods/eviction"), 0);
  EXPECT_THAT(dray({"get"}).err, HasSubstr("the safety limit holds back DeviceTaint/"));
}

TEST_P(OnAMixedFleet, ATaintThatGrowsPastTheLimitKeepsItsCards) {
  add_dra_node("n1", 2);
  add_dra_node("n2", 2);
  const auto spoil = [&](const std::string& name, int count) {
    api::Slice changed = h100s(name, 2);
    for (int index = 0; index < count; ++index)
      changed.spec.devices.at(static_cast<std::size_t>(index)).attributes.edit()["bad"] = true;
    publish(changed);
  };
  spoil("n1", 2);
  start_controller();
  must_dray({"cordon", "--driver", nvidia, "--cel", "has(device.attributes['gpu.nvidia.com'].bad)"});
  spoil("n2", 1);
  ASSERT_TRUE(eventually([&] { return the_taint().status.is("Blocked"); }));
  controller.reset();
  start_controller();

  deploy({.replicas = 4});
  EXPECT_TRUE(allocates({"n2/gpu-0", "n2/gpu-1"}));
  EXPECT_EQ(must_dray({"get", "--state", "Cordoned", "-o", "name"}),
            "gpu.nvidia.com/n1/gpu-0\ngpu.nvidia.com/n1/gpu-1\n");
}

TEST_P(OnAMixedFleet, AnOverriddenRackLeavesRoomForABadCard) {
  add_dra_node("n1", 2);
  add_dra_node("n2", 2);
  add_dra_node("n3", 2);
  start_controller();
  must_dray({"cordon", "-l", "host in (n1, n2)", "--override-limit"});
  EXPECT_THAT(must_dray({"cordon", "n3/00000000:11:00.0"}), HasSubstr("n3/gpu-1 (GPU-n3-1) cordoned"));
}

TEST_P(OnAMixedFleet, UndoingARacksCordonLeavesItsBadCardOut) {
  add_dra_node("n1", 2);
  start_controller();
  must_dray({"cordon", "GPU-n1-1", "--reason", "RMA"});
  must_dray({"cordon", "-l", "rack=r1"});
  EXPECT_THAT(dray({"uncordon", "node/n1"}).err, HasSubstr("devices of node/n1 stay tainted by"));
  EXPECT_THAT(must_dray({"uncordon", "-l", "rack=r1"}), HasSubstr("n1/gpu-1 (GPU-n1-1) still tainted by"));
  EXPECT_EQ(the_taint().spec.reason, "RMA");
}

TEST_P(OnAMixedFleet, ACordonCoversTheCardsPassthroughEntry) {
  add_node("n1", {});
  publish(of_driver(nvidia, slice("n1", {h100("n1", 0), vfio_twin(0), h100("n1", 1)})));
  start_controller();
  must_dray({"cordon", "GPU-n1-0"});
  deploy({.replicas = 2});
  ASSERT_TRUE(eventually([&] { return events().contains("FailedScheduling") && !running().empty(); })) << events();
  EXPECT_THAT(allocated(), ElementsAre("n1/gpu-1"));
}

TEST_P(OnAMixedFleet, ACardIsCordonedByItsIdWhileItsSliceIsAway) {
  add_node("n1", {});
  const api::Slice published = of_driver(nvidia, slice("n1", {with(h100("n1", 0), "uuid", whole_id), h100("n1", 1)}));
  publish(published);
  start_controller();
  ASSERT_TRUE(eventually([&] { return field_of("nodeinventories", "..pools").contains("gpu.nvidia.com"); }));
  remove(api::id_of(published));
  deploy({.replicas = 2});

  EXPECT_THAT(must_dray({"cordon", whole_id}), HasSubstr("n1/gpu-0 (" + std::string(whole_id) + ") cordoned"));
  publish(published);
  EXPECT_TRUE(allocates({"n1/gpu-1"}));
  must_dray({"uncordon", whole_id});
  EXPECT_TRUE(allocates({"n1/gpu-0", "n1/gpu-1"}));
}

TEST_P(OnAMixedFleet, AnIdThatWasNeverSeenIsRecordedButNeverCalledDrained) {
  add_dra_node("n1", 1);
  start_controller();
  EXPECT_THAT(must_dray({"cordon", whole_id}), HasSubstr("is absent"));
  EXPECT_THAT(dray({"drain", whole_id}).err, HasSubstr("NOT drained"));
  add_plugin("n2", "nvidia.com/gpu: 1");
  EXPECT_THAT(dray({"cordon", whole_id}).err, HasSubstr("NOT in force: the card may be behind a device plugin"));
  must_dray({"uncordon", whole_id});
  EXPECT_EQ(the_taint().meta.name, "");
}

TEST_P(OnAMixedFleet, ManyCordonsOfOneCardAtOnceAllSucceed) {
  add_dra_node("n1", 1);
  start_controller();
  std::vector<std::unique_ptr<Process>> commands;
  commands.reserve(16);
  for (int index = 0; index < 16; ++index)
    commands.push_back(start({"cordon", "GPU-n1-0", "--reason", fmt::format("alert {:02}", index)}));
  for (const auto& command : commands) {
    const Outcome outcome = command->wait();
    EXPECT_EQ(outcome.status, 0) << outcome;
  }
  EXPECT_THAT(split(the_taint().spec.reason, ';'), SizeIs(16));
}

TEST_P(OnAMixedFleet, TheCorpusFleetHas64H100sOfWhich24AreFree) {
  const std::string corpus(os::Environment::of_process()["DRAY_CORPUS"]);
  if (corpus.empty()) GTEST_SKIP() << "DRAY_CORPUS does not name a folder of test data";
  // A control plane of its own, since the fleet has namespaces and volumes that no test removes.
  const ControlPlane own(GetParam());
  for (const char* file : {"fleet.json", "workloads.json"})
    output_of(own.kubectl({"create", "-f", fmt::format("{}/mixed-fleet/{}", corpus, file)}));
  Outcome summary;
  EXPECT_TRUE(eventually(
      [&] {
        summary = Process({DRAY_PROGRAM, "summary"}, {{"KUBECONFIG", own.file("kubeconfig")}}).wait();
        return testing::Value(summary.out, testing::ContainsRegex("H100 80GB HBM3 +64 +64 +39 +0 +1 +24 "));
      },
      60s))
      << summary;
}

}  // namespace
}  // namespace dray::test
