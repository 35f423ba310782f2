#include "plan/taint/coverage.h"

#include "base/text.h"
#include "support/property.h"
#include "support/world.h"

namespace dray::test {
namespace {

class TaintCoverage : public testing::Test {
 protected:
  /// Returns the taints that must be planned again.
  std::set<std::string> apply(std::vector<api::Update> updates) {
    plan::StaleKeys stale;
    coverage.refresh(fleet, fleet.apply(std::move(updates)), start_of_test, stale);
    coverage.commit();
    return stale.taints;
  }

  fleet::Fleet fleet;
  plan::Coverage coverage{{100}};
};

TEST_F(TaintCoverage, ANodeConcernsTheDrainsOfItsOwnCardsAndOfThoseThatAnyNodeMayUse) {
  api::Slice shared = slice("shared", gpus("shared", 1));
  shared.spec.node = {};
  shared.spec.node_selection = api::NodeSelection::Other;
  apply({node("n1"), node("n2"), slice("n1", gpus("n1", 1)), slice("n2", gpus("n2", 1)), shared});
  for (const std::string pool : {"n1", "n2", "shared"})
    apply({device_taint(pool, {.ids = {fmt::format("GPU-{}-0", pool)}}, api::Effect::NoExecute)});
  EXPECT_THAT(apply({node("n1")}), ElementsAre("n1", "shared"));
}

TEST_F(TaintCoverage, ANodeThatBeginsOrEndsADrainConcernsEveryWaitingDrain) {
  apply({node("n1"), node("n2"), slice("n1", gpus("n1", 1)),
         device_taint("card", {.ids = {"GPU-n1-0"}}, api::Effect::NoExecute)});
  api::Node drained = node("n2");
  drained.unschedulable = true;
  drained.meta.annotations[api::keys::draining] = "true";
  EXPECT_THAT(apply({drained}), ElementsAre("card")) << "the card's Job may have a pod on that node too";
  EXPECT_THAT(apply({drained}), IsEmpty());
  EXPECT_THAT(apply({node("n2")}), ElementsAre("card"));
}

TEST_F(TaintCoverage, ANodeConcernsATaintThatNamesItAndSelectsNothing) {
  apply({node("n1"), device_taint("all", {.node = "n1"}, api::Effect::NoExecute)});
  EXPECT_THAT(apply({node("n1")}), ElementsAre("all"));
}

RC_GTEST_FIXTURE_PROP(TaintCoverage, SelectsWhatAFreshSelectionDoesAfterEachChange, ()) {
  const auto text_of = [](const fleet::Selection& selection) {
    return join(fleet::devices_in(selection), " ", [](const fleet::Device& each) { return each.key.text() + each.id; });
  };
  for (int step = 0; step < 40; ++step) {
    const std::string place = fmt::format("n{}", pick(3));
    const std::string owner = fmt::format("n{}", pick(3));
    const std::array<api::DeviceSelector, 4> selectors{{{.ids = {fmt::format("GPU-{}-{}", owner, pick(2))}},
                                                        {.node = place},
                                                        {.filter = {.pool = place}},
                                                        {.filter = {.driver = driver}}}};
    const std::array<api::Object, 3> choices{node(place), slice(place, gpus(owner, pick(3))),
                                             device_taint(owner, pick_from(selectors))};
    const api::Object& object = pick_from(choices);
    apply({pick(4) == 0 ? api::Update(api::id_of(object)) : api::Update(object)});

    std::map<api::PoolKey, std::vector<std::string>> active;
    for (const auto& [name, taint] : fleet.taints()) {
      const fleet::Selection fresh = fleet::select(taint, fleet);
      RC_ASSERT(text_of(coverage.taints().at(name).selection) == text_of(fresh));
      for (const auto& [pool, devices] : fresh) active[pool].push_back(name);
    }
    for (const auto& [pool, devices] : fleet.pools()) RC_ASSERT(coverage.active_on(pool) == active[pool]);
  }
}

}  // namespace
}  // namespace dray::test
