// That `doctor` advises only what can work. tests/cluster/remedies_test.cpp runs its commands.

#include "explain/doctor/remedies.h"
#include "support/process.h"
#include "unit/explain/doctor_scenario.h"

namespace dray::test {
namespace {

using api::Kind;

/// NVIDIA's driver on n3, whose slice is about to go.
class DoctorOnASilentDriver : public Doctor {
 protected:
  DoctorOnASilentDriver() { world.put(node("n3"), plugin); }

  void lose_slice(std::vector<api::Taint> taints = {}) {
    api::Slice last = h100s("n3", 2);
    last.spec.devices.back().taints = std::move(taints);
    world.put(last);
    take_inventory("n3");
    world.remove(Kind::Slice, last.meta.name);
    take_inventory("n3");
    world.pass(5min);
    take_inventory("n3");
  }

  api::Pod plugin{.meta = {.ns = "gpu",
                           .name = "plugin",
                           .labels = {{"app", "nvidia-dra-driver-kubelet-plugin"}},
                           .owners = {{.kind = "DaemonSet", .name = "plugin", .controller = true}}},
                  .node = "n3",
                  .phase = api::Phase::Running,
                  .ready = true};
};

TEST_F(DoctorOnASilentDriver, RestartsAPodThatIsReadyAndNotOneThatCrashes) {
  lose_slice();
  EXPECT_THAT(findings(), only("Fault PoolLost", "$ kubectl delete pod plugin -n gpu"));
  plugin.ready = false;
  world.put(plugin);
  EXPECT_THAT(findings(), AllOf(only("Fault PoolLost", "another restart will not help"), without_a_command()));
}

TEST_F(DoctorOnASilentDriver, CordonsWhatTheDriverWouldForgetBeforeItRestartsThePod) {
  lose_slice({{.key = "gpu.nvidia.com/xid", .effect = api::Effect::NoSchedule}});
  EXPECT_THAT(findings(),
              only("Fault PoolLost", "$ dray cordon GPU-n3-1 --reason 'tainted by its driver' && kubectl delete pod"));
}

TEST_F(DoctorOnASilentDriver, DoesNotRestartAPodThatWouldNotStartAgainOnALostCard) {
  lose_slice({{.key = "gpu.nvidia.com/gpu-lost", .effect = api::Effect::NoSchedule}});
  EXPECT_THAT(findings(), AllOf(only("Fault PoolLost", "drain the node and reboot it"), without_a_command()));
}

TEST_F(DoctorOnASilentDriver, BlamesTheNodeWhenThatIsNotReady) {
  lose_slice();
  api::Node down = node("n3");
  down.ready = false;
  world.put(down);
  EXPECT_THAT(findings(), AllOf(only("Fault PoolLost", "bring back its node"), without_a_command()));
}

TEST_F(Doctor, DoesNotWaitForADriverThatNeverLiftsItsTaints) {
  api::Slice tainted = h100s("n3", 2);
  tainted.spec.devices[0].taints = {{.key = "gpu.nvidia.com/xid", .value = "48", .effect = api::Effect::NoSchedule}};
  tainted.spec.devices[1].taints = {{.key = "gpu.nvidia.com/xid", .value = "13", .effect = api::Effect::None}};
  world.put(node("n3"), tainted);
  EXPECT_THAT(findings(), only("Warning TaintedByDriver pool gpu.nvidia.com/n3", "$ dray cordon GPU-n3-0 --reason"));
  world.put(device_taint("t", {.ids = {"GPU-n3-0"}}));
  world.settle();
  EXPECT_THAT(findings(), IsEmpty());
}

TEST_F(Doctor, KeepsAPatchOrATaintWhoseDevicesAreOnlyAway) {
  take_inventory("n2");
  world.put(tier_patch("by-id", "gold", {.ids = {"GPU-n2-1"}}), tier_patch("by-node", "gold", {.node = "n2"}),
            tier_patch("typo", "gold", {.ids = {"GPU-n2-l"}}), device_taint("by-pool", {.filter = {.pool = "n2"}}),
            api::Rule{.meta = {.name = "r"}, .selector = {.pool = "n2"}, .taint = {.key = "k"}});
  world.remove(Kind::Slice, "n2-slice-0");
  const auto kept = [](const std::string& name) {
    return AllOf(StartsWith("Note MatchesNothingForNow " + name), testing::EndsWith("| keep it"));
  };
  EXPECT_THAT(findings(), ElementsAre(AllOf(StartsWith("Warning MatchesNothing ResourceSlicePatch/typo"),
                                            HasSubstr("did you mean GPU-n2-0?")),
                                      kept("DeviceTaint/by-pool"), kept("DeviceTaintRule/r"),
                                      kept("ResourceSlicePatch/by-id"), kept("ResourceSlicePatch/by-node")));
  world.put(slice("n2", gpus("n2", 1)));
  EXPECT_THAT(findings(), Contains(AllOf(kept("ResourceSlicePatch/by-id"), HasSubstr("card GPU-n2-1 is missing"))));
}

TEST_F(Doctor, FindsAClaimThatIsBeingDeletedThoughANewPodWaitsForIt) {
  api::Pod successor = pod("successor", "ca");
  successor.node = {};
  successor.phase = api::Phase::Pending;
  world.remove(Kind::Pod, "a");
  world.put(successor);
  EXPECT_THAT(findings(), IsEmpty()) << "the new pod can have it";
  api::Claim deleted = claim("ca", "n1/gpu-0", {"a"});
  deleted.meta.deleting = world.now;
  world.put(deleted);
  EXPECT_THAT(findings(), only("Fault ClaimLeaked ResourceClaim/ml/ca",
                               "being deleted, and is reserved only for pods that are gone"));
}

TEST_F(Doctor, FindsAnUpgradeThatHasHaltedOrIsStuckOnANode) {
  api::Upgrade upgrade{.meta = {.name = "u"}};
  const auto with_node = [&](api::NodeProgress progress) {
    upgrade.status.nodes = {std::move(progress)};
    world.put(upgrade);
    return findings();
  };
  world.put(upgrade);
  EXPECT_THAT(findings(), IsEmpty());
  EXPECT_THAT(with_node({.node = "n2", .step = api::Step::Validate, .since = world.now - 5min}), IsEmpty());
  EXPECT_THAT(with_node({.node = "n2", .step = api::Step::WaitForPods, .since = world.now - 5h}), IsEmpty());
  EXPECT_THAT(with_node({.node = "n2", .step = api::Step::Validate, .since = world.now - 5h}),
              only("Warning UpgradeStuck DriverUpgrade/u", "node n2 is out of service, in step Validate for 5h"));
  EXPECT_THAT(with_node({.node = "n2", .message = "no GPU is back", .failed = true}),
              only("Fault UpgradeHalted DriverUpgrade/u", "$ dray upgrade resume u"));
  upgrade.spec.aborted = true;
  world.put(upgrade);
  EXPECT_THAT(findings(), IsEmpty());
}

TEST(ShellWord, ComesThroughAShellUnchanged) {
  for (const std::string word : {"GPU-1", "", "two words", "it's", "$HOME `x` \"y\"", "a;b&&c|d*", "''", "~"})
    EXPECT_EQ(Process({"/bin/sh", "-c", "printf '[%s]' " + explain::shell_word(word)}).wait().out, "[" + word + "]");
}

}  // namespace
}  // namespace dray::test
