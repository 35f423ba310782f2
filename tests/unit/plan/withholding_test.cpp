// Taints on cards behind a device plugin. The tests act for the agent and for kubelet.

#include "plan/taint/withholding.h"

#include "base/lookup.h"
#include "fleet/device_plugins.h"
#include "fleet/plugin_reports.h"
#include "plan/taint/leftovers.h"
#include "support/plugin_nodes.h"
#include "support/property.h"
#include "support/world.h"

namespace dray::test {
namespace {

using api::Effect;
using api::HoldReason;

/// Nodes n1 and n2, each with four cards and an agent.
struct PluginWorld : World {
  explicit PluginWorld(plan::Limit limit = {100}) : World({}, limit) {
    for (const char* name : {"n1", "n2"}) put(plugin_node(name, 4), plugin_report(name, 4));
  }

  [[nodiscard]] api::PluginReport report(const std::string& name = "n1") const { return *fleet.plugin_report_of(name); }

  template <class Change>
  void edit_status(Change change, const std::string& name = "n1") {
    api::PluginReport changed = report(name);
    change(changed.status);
    put(changed);
  }

  void run_on_card(const std::string& name, std::size_t card) {
    put(plugin_pod(name, "n1"));
    edit_status([&](auto& status) { status.devices.at(card).holders = {{"uid-" + name, "main"}}; });
  }

  void run_agent(const std::string& name = "n1") {
    edit_status([&](auto& status) { status = after_orders(report(name)); }, name);
  }

  void update_node_status(const std::string& name = "n1") {
    const auto offered = static_cast<int>(fleet::count_offered(report(name), gpu_resource));
    put(offering(fleet.nodes().at(name), gpu_resource, 4, 4 - offered));
  }

  void wait(Duration time) {
    pass(time);
    settle();
  }

  /// Lets the controller, the agents and the kubelets all do their part.
  void run_everything() {
    for (int round = 0; round < 4; ++round) {
      wait(5s);
      for (const char* name : {"n1", "n2"}) {
        run_agent(name);
        update_node_status(name);
      }
    }
    settle();
  }

  [[nodiscard]] bool is_closed() const {
    return find_by(fleet.nodes().at("n1").taints, api::keys::withholding, &api::Taint::key) != nullptr;
  }

  [[nodiscard]] std::vector<std::string> ordered(const std::string& name = "n1") const {
    std::vector<std::string> ids;
    for (const api::WithheldCard& order : fleet.plugin_report_of(name)->spec.withhold) ids.push_back(order.id);
    return ids;
  }

  [[nodiscard]] std::vector<std::string> evicted_by(const std::string& taint) const {
    std::vector<std::string> names;
    for (const api::Eviction& eviction : plan_of(taint).drain.evictions) names.push_back(eviction.pod.name);
    return names;
  }
};

class Withholding : public testing::Test {
 protected:
  void taint_card(const std::string& id, Effect effect = Effect::NoSchedule, const std::string& name = "t") {
    world.put(device_taint(name, {.ids = {id}}, effect));
    world.settle();
  }

  PluginWorld world;
};

TEST_F(Withholding, KeepsTheNodeClosedUntilItsAllocatableShowsTheNewCount) {
  taint_card("GPU-n1-1");
  EXPECT_TRUE(world.is_closed());
  EXPECT_THAT(world.ordered(), IsEmpty()) << "the scheduler may not have seen the node close";
  world.wait(5s);
  EXPECT_THAT(world.ordered(), ElementsAre("GPU-n1-1"));
  world.run_agent();
  world.wait(9s);
  EXPECT_TRUE(world.is_closed());
  EXPECT_EQ(world.condition("t", "Enforced"), "!Pending");
  world.update_node_status();
  world.settle();
  EXPECT_FALSE(world.is_closed());
  EXPECT_EQ(world.condition("t", "Enforced"), "Withheld");
}

TEST_F(Withholding, WaitsForAPodThatKubeletHasYetToAdmit) {
  api::Pod arriving = plugin_pod("late", "n1", 4);
  arriving.phase = api::Phase::Pending;
  world.put(arriving);
  taint_card("GPU-n1-1");
  world.wait(10s);
  EXPECT_THAT(world.ordered(), IsEmpty()) << "kubelet would reject the pod for want of a fourth card";
  world.wait(plan::longest_wait_for_admission);
  EXPECT_THAT(world.ordered(), ElementsAre("GPU-n1-1"));
}

TEST_F(Withholding, DoesNotCloseTheNodeForACardThatIsOutAlready) {
  world.edit_status([](auto& status) { status.devices[1].healthy = false; });
  taint_card("GPU-n1-1");
  EXPECT_FALSE(world.is_closed());
  EXPECT_THAT(world.ordered(), ElementsAre("GPU-n1-1"));
  EXPECT_EQ(world.condition("t", "Enforced"), "!Pending") << "the plugin could call it healthy again";
}

TEST_F(Withholding, OpensTheNodeAndSaysSoIfTheAgentDoesNotAnswer) {
  taint_card("GPU-n1-1");
  world.wait(5s);
  world.wait(plan::longest_wait_for_agent);
  EXPECT_FALSE(world.is_closed());
  EXPECT_EQ(world.condition("t", "Enforced"), "!NotWithheld");
}

TEST_F(Withholding, IsNotInForceWithoutALiveAgent) {
  world.edit_status([](auto& status) { status.cannot_withhold = "it runs with --plugin-cordons=false"; });
  taint_card("GPU-n1-1");
  EXPECT_FALSE(world.is_closed());
  EXPECT_EQ(world.condition("t", "Enforced"), "!NoAgent");

  world.edit_status([](auto& status) { status.cannot_withhold = ""; });
  world.run_everything();
  ASSERT_EQ(world.condition("t", "Enforced"), "Withheld");
  world.edit_status([&](auto& status) { status.stopped_at = world.now; });
  world.settle();
  EXPECT_EQ(world.condition("t", "Enforced"), "!NoAgent");
  EXPECT_THAT(world.ordered(), ElementsAre("GPU-n1-1")) << "the next agent must find the order";
}

TEST_F(Withholding, EndsWithTheLastTaintOnTheCard) {
  taint_card("GPU-n1-1");
  taint_card("GPU-n1-1", Effect::NoSchedule, "u");
  world.run_everything();
  world.remove(api::Kind::DeviceTaint, "t");
  world.settle();
  EXPECT_THAT(world.ordered(), ElementsAre("GPU-n1-1"));
  world.remove(api::Kind::DeviceTaint, "u");
  world.settle();
  EXPECT_THAT(world.ordered(), IsEmpty());
  EXPECT_THAT(plan::nodes_yet_to_hand_back(world.fleet), ElementsAre("n1"));
}

TEST_F(Withholding, ClosesTheNodeAgainForACardThatIsBeingHandedBack) {
  taint_card("GPU-n1-1");
  world.run_everything();
  world.remove(api::Kind::DeviceTaint, "t");
  world.settle();
  taint_card("GPU-n1-1");
  EXPECT_TRUE(world.is_closed()) << "the Node may be about to count the card again";
}

TEST_F(Withholding, CanBeUndoneWithoutAController) {
  taint_card("GPU-n1-1");
  world.wait(5s);
  EXPECT_TRUE(plan::find_leftovers(world.fleet).empty());
  world.remove(api::Kind::DeviceTaint, "t");
  for (const api::Write& write : plan::find_leftovers(world.fleet).writes) world.perform(write);
  EXPECT_FALSE(world.is_closed());
  EXPECT_THAT(world.ordered(), IsEmpty());
}

TEST_F(Withholding, OutlastsTheCardsAbsence) {
  taint_card("GPU-n1-3");
  world.run_everything();
  world.edit_status([](auto& status) {
    status.devices.pop_back();
    status.cards.pop_back();
  });
  world.wait(1min);
  EXPECT_THAT(world.ordered(), ElementsAre("GPU-n1-3"));
}

TEST_F(Withholding, EvictsOnlyTheCardsPodAndOnlyOnceItIsInForce) {
  world.run_on_card("neighbour", 0);
  world.run_on_card("tenant", 1);
  taint_card("GPU-n1-1", Effect::NoExecute);
  EXPECT_THAT(world.evicted_by("t"), IsEmpty());
  world.run_everything();
  EXPECT_THAT(world.evicted_by("t"), ElementsAre("tenant"));
  world.put(budget(0));
  EXPECT_EQ(world.plan_of("t").drain.holders.at(0).hold, HoldReason::Budget);
  world.remove(api::Kind::Pod, "tenant");
  world.wait(5s);
  EXPECT_TRUE(world.fleet.taints().at("t").status.is("Drained"));
}

TEST_F(Withholding, IsNotDrainedBesideAnOlderPodWhoseCardIsNotKnown) {
  world.put(plugin_pod("unreported", "n1"));
  taint_card("GPU-n1-1", Effect::NoExecute);
  world.run_everything();
  EXPECT_THAT(world.evicted_by("t"), IsEmpty());
  EXPECT_EQ(world.plan_of("t").drain.holders.at(0).hold, HoldReason::DevicePlugin);
  EXPECT_FALSE(world.fleet.taints().at("t").status.is("Drained"));
}

TEST_F(Withholding, IsNotInForceWhileTheNodeStillCountsTheCard) {
  taint_card("GPU-n1-1");
  world.wait(5s);
  world.run_agent();
  world.wait(plan::longest_wait_for_agent);
  EXPECT_FALSE(world.is_closed());
  EXPECT_EQ(world.condition("t", "Enforced"), "!NotWithheld");
}

TEST_F(Withholding, IsNotInForceIfTheAgentLosesSightOfTheResource) {
  taint_card("GPU-n1-1", Effect::NoExecute);
  world.run_everything();
  api::Pod late = plugin_pod("late", "n1", 4);
  late.bound_at = world.now;
  world.put(late, offering(world.fleet.nodes().at("n1"), gpu_resource, 4));
  world.edit_status([](auto& status) { status.devices.clear(); });
  world.wait(5s);
  EXPECT_EQ(world.condition("t", "Enforced"), "!NotWithheld");
  EXPECT_EQ(world.condition("t", "Drained"), "!PodsLeft");
}

TEST_F(Withholding, IsCalledOffOnANodeThatIsGone) {
  taint_card("GPU-n1-1");
  world.run_everything();
  world.remove(api::Kind::Node, "n1");
  world.remove(api::Kind::DeviceTaint, "t");
  world.settle();
  EXPECT_TRUE(plan::find_leftovers(world.fleet).empty());
}

TEST_F(Withholding, CountsAStartingPodAsArrivingUntilTheCardIsWithheld) {
  api::Pod starting = plugin_pod("starting", "n1");
  starting.phase = api::Phase::Pending;
  world.put(starting);
  taint_card("GPU-n1-1", Effect::NoExecute);
  EXPECT_EQ(world.plan_of("t").drain.holders.at(0).hold, HoldReason::Arriving);
  world.wait(plan::longest_wait_for_admission);
  world.run_everything();
  EXPECT_TRUE(world.fleet.taints().at("t").status.is("Drained"));
}

TEST_F(Withholding, IsNotDrainedBesideAPodThatNoReportedDeviceShows) {
  world.put(device_taint("t", {.node = "n1", .filter = {.driver = gpu_resource}}, Effect::NoExecute),
            device_taint("whole-node", {.node = "n1"}, Effect::NoExecute));
  const auto holders_of = [&](const std::string& taint) {
    world.run_everything();
    return world.plan_of(taint).drain.holders.size();
  };
  world.put(plugin_pod("a", "n1", 40, "aliyun.com/gpu-mem"));
  EXPECT_EQ(holders_of("t"), 1) << "it has only memory";
  world.put(plugin_pod("a", "n1", 1, "amd.com/gpu"));
  EXPECT_EQ(holders_of("t"), 0);
  EXPECT_EQ(holders_of("whole-node"), 1) << "it has a card that the agent does not name";

  api::Claim twin = claim("c", "n1/gpu-0", {"a"});
  twin.allocations.front().device.pool.driver = nvidia;
  world.put(h100s("n1", 4), twin, pod("a", "c"));
  EXPECT_EQ(holders_of("t"), 1) << "it has the card through DRA";
}

TEST(WithholdingLimit, CountsTheCardsOfNodesWithoutAnAgentToo) {
  PluginWorld world({25});
  world.put(device_taint("t", {.ids = {"GPU-n1-0", "GPU-n1-1", "GPU-n2-0"}}));
  world.run_everything();
  EXPECT_TRUE(world.fleet.taints().at("t").status.is("Blocked")) << "3 of 8";
  EXPECT_THAT(world.ordered(), IsEmpty());
  world.put(plugin_node("n3", 4));
  world.run_everything();
  EXPECT_THAT(world.ordered("n2"), ElementsAre("GPU-n2-0")) << "3 of 12";
}

/// The agent, kubelet, the controller and admins act in any order. Kubelet's status comes within ten seconds.
RC_GTEST_PROP(WithholdingAtRandom, NeverLeavesAnOpenNodeThatPromisesMoreThanKubeletHas, ()) {
  PluginWorld world;
  for (int step = 1; step <= 60; ++step) {
    const std::string name = fmt::format("t{}", pick(3));
    const std::string id = fmt::format("GPU-n1-{}", name.back());
    const int action = pick(6);
    if (action == 0 && !world.fleet.taints().contains(name)) world.put(device_taint(name, {.ids = {id}}));
    if (action == 1 && pick(2) == 0) world.remove(api::Kind::DeviceTaint, name);
    if (action == 2 || step % 10 == 0) world.run_agent();
    if (action == 3 || step % 5 == 0) world.update_node_status();
    world.wait(2s);

    const std::size_t allocatable = fleet::count_in(world.fleet.nodes().at("n1").allocatable, gpu_resource);
    RC_ASSERT(world.is_closed() || allocatable <= fleet::count_offered(world.report(), gpu_resource));
    if (world.fleet.taints().contains(name) && world.condition(name, "Enforced") == "Withheld")
      RC_ASSERT(!fleet::is_card_offered(world.report(), id));
  }
  world.run_everything();
  RC_ASSERT(!world.is_closed() && world.ordered().size() == world.fleet.taints().size());
}

}  // namespace
}  // namespace dray::test
