// When an upgrade works, and which nodes it takes together.

#include "support/property.h"
#include "unit/plan/rollout.h"

namespace dray::test {
namespace {

using api::Step;
using api::conditions::complete;
using testing::EndsWith;

/// An upgrade for the nights of Berlin, at this time.
void keep_to_nights(Rollout& cluster, std::string_view time) {
  cluster.world.now = must(parse_time(time));
  cluster.edit_spec([](auto& spec) { spec.window = "22:00-06:00 Europe/Berlin"; });
}

void move_clock(Rollout& cluster, std::string_view time) { cluster.world.now = must(parse_time(time)); }

TEST(UpgradeWindow, NothingBeginsBeforeItOpensAndItGoesOnAcrossMidnight) {
  Rollout cluster(3);
  keep_to_nights(cluster, "2027-01-08T21:59:00+01:00");
  cluster.run(55);
  EXPECT_THAT(cluster.edited_nodes(), IsEmpty());
  EXPECT_EQ(cluster.condition(complete).reason, "OutsideWindow");
  EXPECT_THAT(cluster.condition(complete).message, EndsWith("until Fri 2027-01-08 22:00 CET"));
  EXPECT_FALSE(cluster.condition(api::conditions::blocked).holds);

  move_clock(cluster, "2027-01-08T23:59:50+01:00");
  cluster.run();
  EXPECT_TRUE(cluster.condition(api::conditions::ready).holds);
}

TEST(UpgradeWindow, ClosesAtSixByTheWallClockAfterEitherChangeOfDaylightSaving) {
  for (const char* closing : {"2027-03-28T06:00:00+02:00", "2027-10-31T06:00:00+01:00"}) {
    Rollout cluster(3);
    keep_to_nights(cluster, closing);
    cluster.world.now -= 4s;
    cluster.run();
    EXPECT_EQ(cluster.upgrade().status.up_to_date, 1) << "the node under way is finished, and no other; " << closing;
    EXPECT_THAT(cluster.edited_nodes(), IsEmpty());
  }
}

TEST(UpgradeWindow, ANodeThatOnlyWaitsIsReopenedAndTakenAgainTheNextNight) {
  Rollout cluster(1);
  cluster.add_workload("n0");
  cluster.store(budget(0));
  keep_to_nights(cluster, "2027-01-09T05:59:00+01:00");
  cluster.run_until("n0", Step::Evict);
  cluster.run(70);
  EXPECT_THAT(cluster.edited_nodes(), IsEmpty());
  EXPECT_THAT(cluster.upgrade().status.nodes, IsEmpty());
  cluster.store(budget(1));
  cluster.run(10);
  EXPECT_THAT(cluster.history, IsEmpty());

  move_clock(cluster, "2027-01-09T22:00:00+01:00");
  cluster.run();
  EXPECT_TRUE(cluster.condition(complete).holds);
}

TEST(UpgradeWindow, AControllerThatReturnsAfterItHasClosedEvictsNobody) {
  Rollout cluster(1);
  cluster.add_workload("n0");
  keep_to_nights(cluster, "2027-01-09T05:00:00+01:00");
  cluster.run_until("n0", Step::Evict);
  move_clock(cluster, "2027-01-09T12:00:00+01:00");
  cluster.run(10);
  EXPECT_THAT(cluster.history, IsEmpty());
  EXPECT_THAT(cluster.edited_nodes(), IsEmpty());
}

TEST(UpgradeWindow, NobodyIsEvictedOutsideItFromANodeThatHasLostItsDriver) {
  Rollout cluster(1);
  cluster.add_workload("n0");
  keep_to_nights(cluster, "2027-01-09T05:59:00+01:00");
  cluster.run_until("n0", Step::Evict);
  for (const auto& [ref, each] : std::map(cluster.world.fleet.pods())) {
    if (ref.name.starts_with("driver")) cluster.world.apply({api::ObjectId{api::Kind::Pod, ref}});
  }
  move_clock(cluster, "2027-01-09T06:01:00+01:00");
  cluster.let_dray_act(cluster.world.fleet);
  EXPECT_THAT(cluster.history, IsEmpty());
}

TEST(UpgradeStart, WaitsForAJobToWhichADrainHasGivenADeadline) {
  Rollout cluster(1);
  cluster.add_workload("n0");
  cluster.store(with_deadline(cluster.world.fleet.pods().at({"ml", "work-n0"}), cluster.world.now + 6h));
  cluster.run(20);
  EXPECT_THAT(cluster.history, IsEmpty());
  EXPECT_THAT(cluster.condition(api::conditions::blocked).message, HasSubstr("has given pod ml/work-n0 until"));
}

TEST(UpgradeWindow, ThatIsInvalidStopsTheUpgradeAndSaysWhy) {
  Rollout cluster(1);
  cluster.edit_spec([](auto& spec) { spec.window = "22:00-06:00 Europe/Nowhere"; });
  cluster.run(10);
  EXPECT_EQ(cluster.condition(complete).reason, "Invalid");
  EXPECT_THAT(cluster.condition(complete).message, HasSubstr("not a time zone"));
  EXPECT_THAT(cluster.edited_nodes(), IsEmpty());
}

TEST(UpgradeStart, ComesNoSoonerThanStartAt) {
  Rollout cluster(1);
  cluster.edit_spec([&](auto& spec) { spec.start_at = cluster.world.now + 100s; });
  cluster.run(99);
  EXPECT_EQ(cluster.condition(complete).reason, "Planned");
  EXPECT_THAT(cluster.edited_nodes(), IsEmpty());
  cluster.run();
  EXPECT_TRUE(cluster.condition(complete).holds);
}

RC_GTEST_PROP(UpgradeWindow, WheneverItClosesNoEvictionFollowsAndNoNodeStaysClosed, ()) {
  Rollout cluster(3);
  for (const char* name : {"n0", "n1", "n2"}) {
    if (pick(3) > 0) cluster.add_workload(name, pick(2) == 0 ? "train" : "");
  }
  cluster.edit_spec([](auto& spec) { spec.max_parallel = 1 + static_cast<std::size_t>(pick(2)); });
  keep_to_nights(cluster, "2027-01-09T06:00:00+01:00");
  const int seconds_left = pick(30);
  cluster.world.now -= std::chrono::seconds(seconds_left);
  cluster.run(seconds_left);
  const auto evictions = [&] {
    return std::ranges::count_if(cluster.history, [](const std::string& line) { return line.ends_with("evict"); });
  };
  const auto before = evictions();
  cluster.run(30);
  RC_ASSERT(evictions() == before);
  RC_ASSERT(cluster.edited_nodes().empty());
  RC_ASSERT(cluster.violations.empty());
}

/// The second in which each node's pod was evicted.
api::Named<Time> run_and_time_evictions(Rollout& cluster) {
  api::Named<Time> times;
  for (int second = 0; second < 300 && !cluster.upgrade().status.is(complete); ++second) {
    cluster.run(1);
    for (const std::string& line : cluster.history) {
      if (line.ends_with("evict")) times.emplace(line.substr(0, 2), cluster.world.now);
    }
  }
  return times;
}

TEST(UpgradeOfGangs, TakesTheirNodesTogetherAndAfterTheOthers) {
  Rollout cluster(7);
  for (const char* name : {"n0", "n3"}) cluster.add_workload(name, "a");
  for (const char* name : {"n1", "n4"}) cluster.add_workload(name, "b");
  cluster.add_workload("n2");
  cluster.edit_spec([](auto& spec) { spec.max_parallel = 2; });
  const api::Named<Time> evicted = run_and_time_evictions(cluster);
  EXPECT_TRUE(cluster.condition(complete).holds);
  EXPECT_EQ(evicted.at("n0"), evicted.at("n3"));
  EXPECT_EQ(evicted.at("n1"), evicted.at("n4"));
  EXPECT_LT(evicted.at("n2"), evicted.at("n0"));
  EXPECT_EQ(cluster.most_at_once, 2);
}

TEST(UpgradeOfGangs, NeverBreaksALimitForThem) {
  for (const std::size_t max_parallel : {2U, 0U}) {
    Rollout cluster(4);
    for (const char* name : {"n0", "n1", "n2"}) cluster.add_workload(name, "wide");
    cluster.limit = {max_parallel == 0 ? 50 : 100};
    cluster.edit_spec([&](auto& spec) { spec.max_parallel = max_parallel; });
    cluster.run();
    EXPECT_TRUE(cluster.condition(complete).holds);
    EXPECT_EQ(cluster.most_at_once, 2);
  }
}

}  // namespace
}  // namespace dray::test
