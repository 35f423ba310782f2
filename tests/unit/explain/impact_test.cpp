#include "plan/preview/impact.h"

#include "support/plugin_nodes.h"
#include "support/testing.h"
#include "support/world.h"

namespace dray::test {
namespace {

using api::Effect;

class Impacts : public testing::Test {
 protected:
  Impacts() {
    world.put(api::DeviceClass{{.name = "gpu"}, by_cel("g.uuid != ''").filter.selectors}, slice("n1", gpus("n1", 4)),
              slice("n2", gpus("n2", 2)), budget(0));
    world.run_pod(pod("a", "ca"), "n1/gpu-0");
  }

  plan::Impact assess(api::Object object) const {
    fleet::Fleet copy = world.fleet.copy();
    return must(plan::ChangePreview(copy, world.provenance, {}, world.now).assess(std::move(object)));
  }

  void add_template(std::vector<api::DeviceRequest> requests) {
    world.put(api::ClaimTemplate{{.ns = "ml", .name = "t"}, std::move(requests)});
  }

  static api::Rule rule(api::DeviceFilter selector, Effect effect) {
    return {{.name = "r"}, std::move(selector), {.key = "k", .effect = effect}};
  }

  World world;
  api::ObjectRef pod_a{"ml", "a"};
  api::ObjectRef the_budget{"ml", "app"};
};

TEST_F(Impacts, ABudgetThatBlocksIsSafeAndOneThatIsIgnoredIsNot) {
  api::DeviceTaint taint = device_taint("t", {.ids = {"GPU-n1-0"}}, Effect::NoExecute);
  const plan::Impact respecting = assess(taint);
  EXPECT_THAT(respecting.dangers, IsEmpty());
  EXPECT_EQ(respecting.pods.at(pod_a).outcome, plan::PodOutcome::Held);
  EXPECT_EQ(respecting.budgets.at(the_budget), plan::BudgetRole::Blocking);

  taint.spec.eviction.ignore_budgets_after = 1h;
  for (const plan::Impact& ignoring : {assess(taint), assess(rule({driver, "n1", "gpu-0"}, Effect::NoExecute))}) {
    EXPECT_THAT(ignoring.dangers, ElementsAre(HasSubstr("in spite of a disruption budget")));
    EXPECT_EQ(ignoring.pods.at(pod_a).outcome, plan::PodOutcome::Deleted);
    EXPECT_EQ(ignoring.budgets.at(the_budget), plan::BudgetRole::Ignored);
  }
}

TEST_F(Impacts, SelectingEverythingOrTooMuchIsDangerous) {
  EXPECT_THAT(assess(rule({}, Effect::None)).dangers, ElementsAre(HasSubstr("every device")));
  EXPECT_THAT(assess(rule({.device = "gpu-1"}, Effect::NoSchedule)).dangers, ElementsAre(HasSubstr("2 of 6 cards")));
  EXPECT_THAT(assess(device_taint("t", {.all = true})).dangers, Contains(HasSubstr("would block it")));
  EXPECT_THAT(assess(device_taint("t", {})).dangers, Contains(HasSubstr("selector is empty")));
  EXPECT_THAT(assess(device_taint("t", {.all = true}, Effect::None)).dangers, IsEmpty());
}

TEST_F(Impacts, ATaintThatSelectsNothingIsToldWhyThatMayBe) {
  EXPECT_THAT(assess(device_taint("t", {.ids = {"GPU-n1"}})).warnings, Contains(HasSubstr("whole IDs")));
  const api::DeviceTaint by_dra_driver = device_taint("t", {.filter = {.driver = driver, .pool = "p1"}});
  EXPECT_THAT(assess(by_dra_driver).warnings, Not(Contains(HasSubstr("driver is the resource"))));
  world.put(plugin_node("p1", 2), plugin_report("p1", 2));
  EXPECT_THAT(assess(by_dra_driver).warnings, Contains(HasSubstr("driver is the resource")));
}

TEST_F(Impacts, RulesAddUp) {
  world.put(budget(1));
  world.run_pod(pod("b", "cb"), "n2/gpu-0");
  plan::ChangePreview preview(world.fleet, world.provenance, {}, world.now);
  EXPECT_THAT(must(preview.assess(rule({driver, "n1", "gpu-0"}, Effect::NoExecute))).dangers, IsEmpty());
  api::Rule second = rule({driver, "n2", "gpu-0"}, Effect::NoExecute);
  second.meta.name = "second";
  EXPECT_THAT(must(preview.assess(second)).dangers,
              ElementsAre(HasSubstr("2 of 6 cards"), HasSubstr("in spite of a disruption budget")));
}

TEST_F(Impacts, APatchAnswersForTheTaintsThatItMoves) {
  api::DeviceTaint follower =
      device_taint("t", by_cel("device.attributes['example.com'].?tier.orValue('') == 'scrap'"), Effect::NoExecute);
  follower.spec.eviction.ignore_budgets_after = 1s;
  world.put(follower);
  const api::Patch scrap = tier_patch("p", "scrap", {.ids = {"GPU-n1-0"}});
  EXPECT_THAT(assess(scrap).dangers, ElementsAre(HasSubstr("in spite of a disruption budget")));
  world.put(scrap);
  EXPECT_THAT(assess(tier_patch("p", "gold", {.ids = {"GPU-n1-0"}})).dangers,
              ElementsAre(HasSubstr("lifts DeviceTaint/t")));
}

TEST_F(Impacts, WithoutClassesNothingIsCalledSafe) {
  world.remove(api::Kind::DeviceClass, "gpu");
  EXPECT_THAT(assess(tier_patch("p", "gold")).dangers, ElementsAre(HasSubstr("cannot tell")));
}

TEST_F(Impacts, ARuleWarnsOfThePartitionsThatItMisses) {
  world.put(slice("n2", {gpu("card", "G"), partition("part", "G")}));
  EXPECT_THAT(assess(rule({driver, "n2", "card"}, Effect::NoSchedule)).warnings,
              ElementsAre(HasSubstr("misses n2/part")));
}

TEST_F(Impacts, NameTheClaimsThatNoNodeCouldMeetAnyMore) {
  const api::DeviceTaint taint = device_taint("t", {.ids = {"GPU-n1-3"}});
  add_template({{.name = "r", .device_class = "gpu", .count = 4}});
  EXPECT_THAT(assess(taint).broken_claims.at(0).reason, HasSubstr("needs 4 devices on one node, and at most 3"));

  add_template(
      {{.name = "r", .device_class = "gpu", .count = 4, .tolerations = {{.op = api::Toleration::Operator::Exists}}}});
  EXPECT_THAT(assess(taint).broken_claims, IsEmpty());
  add_template(
      {{.name = "r/big", .device_class = "gpu", .count = 4}, {.name = "r/small", .device_class = "gpu", .count = 2}});
  EXPECT_THAT(assess(taint).broken_claims, IsEmpty());
  add_template({{.name = "r", .device_class = "gpu", .count = 9}});
  EXPECT_THAT(assess(taint).broken_claims, IsEmpty()) << "it could not be met before either";
}

TEST_F(Impacts, HidingAnAttributeThatAClassReadsIsDangerous) {
  add_template({{.name = "r", .device_class = "gpu", .count = 1}});
  api::Patch patch = tier_patch("p", "gold", {.ids = {"GPU-n1-0"}});
  const plan::Impact harmless = assess(patch);
  EXPECT_THAT(harmless.dangers, IsEmpty());
  EXPECT_EQ(harmless.pods.at(pod_a).outcome, plan::PodOutcome::Stays);

  patch.spec.attributes["gpu.example.com/uuid"] = std::nullopt;
  EXPECT_THAT(assess(patch).broken_claims.at(0).reason, HasSubstr("no such key: uuid"));
}

}  // namespace
}  // namespace dray::test
