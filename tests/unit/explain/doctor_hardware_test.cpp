// What `doctor` makes of missing and unhealthy cards, and of drivers' quirks.

#include "unit/explain/doctor_scenario.h"

namespace dray::test {
namespace {

using api::Kind;

TEST_F(Doctor, FindsTheCardThatASliceHasDropped) {
  world.put(slice("n2", gpus("n2", 8)));
  take_inventory("n2");
  EXPECT_THAT(findings(), IsEmpty());
  world.put(slice("n2", gpus("n2", 7)));
  take_inventory("n2");
  EXPECT_THAT(findings(),
              only("Fault CardMissing card GPU-n2-7: pool gpu.example.com/n2 lists 7 cards", "$ dray cordon GPU-n2-7"));
  world.put(device_taint("t", {.ids = {"GPU-n2-7"}}));
  world.settle();
  EXPECT_THAT(findings(), only("Warning CardMissingAndCordoned", "DeviceTaint/t"));
  EXPECT_THAT(findings(), AllOf(Contains(HasSubstr("forget it with dray uncordon GPU-n2-7")), without_a_command()));
  world.put(slice("n2", gpus("n2", 8)));
  world.settle();
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(Doctor, NamesAMissingCardAsCordonAcceptsIt) {
  const std::string uuid = "GPU-00000000-1111-2222-3333-444444444444";
  world.put(node("n3"),
            of_driver(nvidia, slice("n3", {h100("n3", 0), h100("n3", 1), with(h100("n3", 2), "uuid", uuid)})));
  take_inventory("n3");
  world.put(h100s("n3", 1));
  EXPECT_THAT(findings(),
              UnorderedElementsAre(HasSubstr("$ dray cordon GPU-n3-1"), HasSubstr("$ dray cordon " + uuid)));
}

TEST_F(Doctor, ACardThatIsPassedThroughOrReplacedIsNotMissing) {
  world.put(node("n3"), h100s("n3", 2));
  take_inventory("n3");
  world.put(of_driver(nvidia, slice("n3", {vfio_twin(0), with(h100("n3", 1), "uuid", "GPU-new")})));
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(Doctor, WithoutAnInventorySuspectsAPoolThatIsShortOfItsLabelOrItsPeers) {
  world.put(api::Node{{.name = "n3", .labels = {{"nvidia.com/gpu.count", "8"}}}}, h100s("n3", 7));
  EXPECT_THAT(findings(), only("Warning FewerCards pool gpu.nvidia.com/n3: it lists 7 cards", "gpu.count=8"));
  for (const char* name : {"n3", "n4", "n5"})
    world.put(api::Node{{.name = name, .labels = {{"node.kubernetes.io/instance-type", "p5"}}}});
  world.put(h100s("n4", 8), h100s("n5", 8));
  EXPECT_THAT(findings(), only("Warning FewerCards pool gpu.nvidia.com/n3", "type p5 is 8, as on 2 other nodes"));
}

TEST_F(Doctor, PassesOnKubeletsVerdictWithTheDeviceThatItMeans) {
  api::Claim both = claim("ca", "n1/gpu-0", {"a"});
  both.allocations.push_back({.request = "gpu", .device = key("n1/gpu-1")});
  world.put(both);
  api::Pod holder = pod("a", "ca");
  for (const char* id :
       {"gpu.example.com/n1/gpu-1", "k8s.gpu.example.com/device=gpu-1", "k8s.gpu.example.com/claim=12ab-gpu-1"}) {
    holder.unhealthy_devices = {{.source = "claim:c/gpu", .id = id, .message = "too hot"}};
    world.put(holder);
    EXPECT_THAT(findings(), only("Fault UnhealthyDeviceInUse device gpu.example.com/n1/gpu-1", "in pod ml/a: too hot"));
  }
  holder.unhealthy_devices = {{.source = "claim:c", .id = "opaque"}};
  world.put(holder);
  EXPECT_THAT(findings(), only("Fault UnhealthyDeviceInUse Pod/ml/a", "cannot tell which"));
}

TEST_F(Doctor, ADrainThatItAdvisesHasTheFlagsThatItNeedsAndSaysWhatTheyCost) {
  api::Pod holder = pod("a", "ca");
  holder.unhealthy_devices = {{.source = "claim:c", .id = "x"}};
  world.put(holder);
  EXPECT_THAT(findings(),
              ElementsAre(testing::EndsWith("$ dray drain GPU-n1-0 --reason 'kubelet reports it as unhealthy'")));
  holder.meta.owners.clear();
  holder.has_empty_dir = true;
  world.put(holder);
  EXPECT_THAT(findings(), ElementsAre(AllOf(HasSubstr("--force ends, for good, the work of ml/a"),
                                            testing::EndsWith("' --force --delete-emptydir-data"))));
}

/// Two cards of NVIDIA's driver with dynamic MIG, on a server that has dropped their counters.
api::Slice dynamic_mig_without_counters() {
  api::Slice made = h100s("n3", 2);
  for (const char* card : {"0", "1"}) {
    for (const char* size : {"small", "large"})
      made.spec.devices.push_back(partition(fmt::format("gpu-{}-{}", card, size), fmt::format("GPU-n3-{}", card)));
  }
  return made;
}

api::Claim claim_of(const std::string& driver_name, const std::string& name, std::string_view device) {
  api::Claim made = claim(name, device, {name});
  made.allocations.front().device.pool.driver = driver_name;
  return made;
}

std::vector<std::string> states_on(const World& world, const std::string& node) {
  std::vector<std::string> states;
  for (const fleet::DeviceView& view : world.views()) {
    if (view.device.node == node) states.push_back(fmt::format("{} {}", view.device.key.name, name_of(view.state)));
  }
  return states;
}

TEST_F(Doctor, PartitionsWhoseCountersWereDroppedAreAFaultAndNeverFree) {
  world.put(node("n3"), dynamic_mig_without_counters(), claim_of(nvidia, "b", "n3/gpu-0"), pod("b", "b"));
  EXPECT_THAT(findings(),
              only("Fault CountersDropped pool gpu.nvidia.com/n3: it has 4 partitions", "DRAPartitionableDevices"));
  EXPECT_THAT(states_on(world, "n3"), ElementsAre("gpu-0 InUse", "gpu-0-large Unavailable", "gpu-0-small Unavailable",
                                                  "gpu-1 Free", "gpu-1-large Unknown", "gpu-1-small Unknown"));
  world.put(claim_of(nvidia, "b", "n3/gpu-1-small"));
  EXPECT_THAT(states_on(world, "n3"), Contains("gpu-1 Unavailable"));

  api::Slice sound = of_driver(nvidia, slice("n3", {consuming(partition("gpu-1-small", "GPU-n3-1"), "card", "1"),
                                                    with(partition("static", "GPU-n3-0"), "uuid", "MIG-a")}));
  sound.spec.shared_counters = {memory_counter("card", "1")};
  world.put(sound);
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(Doctor, AnInterfaceThatDranetHasMovedIntoAPodIsNoFault) {
  world.put(nics("n2", 1), claim_of("dra.net", "b", "n2/vf-0"), pod("b", "b"));
  take_inventory("n2");
  world.put(nics("n2", 0));
  take_inventory("n2");
  world.pass(5min);
  take_inventory("n2");
  EXPECT_THAT(findings(), IsEmpty());
  EXPECT_THAT(states_on(world, "n2"), Contains("vf-0 InUse"));
  world.remove(Kind::Claim, "b");
  EXPECT_THAT(findings(), only("Fault PoolEmpty pool dra.net/n2"));
}

TEST_F(Doctor, AClusterWithoutSlicesIsAtFaultOnlyIfANodeShowsASignOfAGpu) {
  world.apply({api::Listing{Kind::Slice}, api::Listing{Kind::Claim}, api::Listing{Kind::Pod}});
  EXPECT_THAT(findings(), only("Note NoDevices", "scaled to zero"));
  world.put(api::DeviceClass{{.name = "gpu"}, {{"device.driver == 'gpu.example.com'"}}}, nics("n1", 1),
            api::ClaimTemplate{{.ns = "ml", .name = "t"}, {{.name = "r", .device_class = "gpu", .count = 1}}});
  EXPECT_THAT(findings(), only("Note NoDevices")) << "NICs are no sign of a GPU";
  world.apply({api::Listing{Kind::Slice}});
  for (const char* label : {"nvidia.com/gpu.product", "feature.node.kubernetes.io/pci-10de.present"}) {
    world.put(api::Node{{.name = "n1", .labels = {{label, "true"}}}});
    EXPECT_THAT(findings(), only("Fault PoolMissing the cluster"));
  }
}

TEST_F(Doctor, DevicesOnANodeThatIsBeingRemovedAreNotFree) {
  api::Node leaving = node("n2");
  for (const char* taint : {"karpenter.sh/disrupted", "karpenter.sh/disruption", "ToBeDeletedByClusterAutoscaler"}) {
    leaving.taints = {{.key = taint, .effect = api::Effect::NoSchedule}};
    world.put(leaving);
    EXPECT_EQ(world.view("n2/gpu-0").state, fleet::State::Unavailable);
    EXPECT_THAT(world.view("n2/gpu-0").state_reason, HasSubstr("is removing its node"));
  }
  leaving.taints = {{.key = "DeletionCandidateOfClusterAutoscaler"}};
  world.put(leaving);
  EXPECT_EQ(world.view("n2/gpu-0").state, fleet::State::Free) << "a candidate still takes pods";
  leaving.meta.deleting = world.now;
  world.put(leaving);
  EXPECT_EQ(world.view("n2/gpu-0").state, fleet::State::Unavailable);
}

TEST_F(Doctor, TheDrainThatItAdvisesOverridesATolerationWithoutAnEnd) {
  api::Pod holder = pod("a", "ca");
  holder.unhealthy_devices = {{.source = "claim:c", .id = "x"}};
  api::Claim tolerant = claim("ca", "n1/gpu-0", {"a"});
  tolerant.allocations.at(0).tolerations = {{.op = api::Toleration::Operator::Exists}};
  world.put(holder, tolerant);
  EXPECT_THAT(findings(), ElementsAre(testing::EndsWith("' --evict-tolerating")));
  tolerant.allocations.at(0).tolerations.at(0).effect = api::Effect::NoExecute;
  tolerant.allocations.at(0).tolerations.at(0).period = 60s;
  world.put(tolerant);
  EXPECT_THAT(findings(), ElementsAre(Not(HasSubstr("--evict-tolerating"))));
}

TEST_F(Doctor, FindsAPodThatHoldsADeviceAndDoesNotStart) {
  api::Pod stuck = pod("a", "ca");
  stuck.phase = api::Phase::Pending;
  const auto after = [&](Duration time) {
    stuck.bound_at = world.now - time;
    world.put(stuck);
    return findings();
  };
  EXPECT_THAT(after(4min), IsEmpty());
  EXPECT_THAT(after(6min), only("Warning PodNotStarted Pod/ml/a", "(see: dray why pod/ml/a)"));
  EXPECT_THAT(after(1h), only("Fault PodNotStarted Pod/ml/a", "holds n1/gpu-0"));
  stuck.startup = std::make_shared<const api::Startup>(api::Startup{.has_sandbox = true});
  EXPECT_THAT(after(1h), only("Warning PodNotStarted")) << "its init containers may take that long";
  stuck.phase = api::Phase::Running;
  EXPECT_THAT(after(1h), IsEmpty());
}

}  // namespace
}  // namespace dray::test
