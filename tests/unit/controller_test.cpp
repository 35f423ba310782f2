#include "controller/lanes.h"
#include "controller/overlay_churn.h"
#include "support/builders.h"
#include "support/testing.h"

namespace dray::test {
namespace {

class Lanes : public testing::Test {
 protected:
  controller::Lanes lanes;
  controller::Subject subject{.type = controller::Subject::Type::Overlay, .pool = {driver, "n1"}};
  std::vector<plan::Write> writes{plan::Put{slice("n1", {})}};
  Time now = start_of_test;
};

TEST_F(Lanes, StayClosedUntilTheWriteIsEchoed) {
  lanes.begin(subject, writes);
  EXPECT_THAT(lanes.reopen(now + 1h), IsEmpty());
  lanes.succeed(subject, now);
  lanes.observe(slice("n2", {}));
  EXPECT_THAT(lanes.reopen(now), IsEmpty());
  lanes.observe(slice("n1", {}));
  EXPECT_THAT(lanes.reopen(now), SizeIs(1));
  EXPECT_TRUE(lanes.is_open(subject));
}

TEST_F(Lanes, DoNotWaitForEverForAnEcho) {
  lanes.begin(subject, writes);
  lanes.succeed(subject, now);
  EXPECT_THAT(lanes.reopen(now + 2s), SizeIs(1));
}

TEST_F(Lanes, BackOffAfterFailures) {
  std::vector<Duration> delays;
  for (int i = 0; i < 100; ++i) {
    lanes.begin(subject, writes);
    EXPECT_EQ(lanes.fail(subject, {Fault::Conflict}, now), i >= 4) << "a few conflicts are routine";
    delays.push_back(lanes.next_reopening().value_or(now) - now);
  }
  EXPECT_TRUE(std::ranges::is_sorted(delays));
  EXPECT_EQ(delays.front(), 50ms);
  EXPECT_EQ(delays.back(), 15s);
}

TEST(OverlayChurn, SlowsOnlyRecreationsThatDrayDidNotCause) {
  controller::OverlayChurn churn;
  const api::PoolKey pool{driver, "n1"};
  const std::vector<plan::Write> create{plan::Put{slice("n1", {})}};
  const std::vector<plan::Write> remove{plan::Remove{api::Kind::Slice, {}}};
  for (int i = 0; i < 5; ++i) {
    churn.record(pool, create, start_of_test);
    churn.record(pool, remove, start_of_test);
  }
  EXPECT_FALSE(churn.postponed_until(pool, create, start_of_test));
  for (int i = 0; i < 3; ++i) churn.record(pool, create, start_of_test);
  EXPECT_EQ(churn.postponed_until(pool, create, start_of_test), start_of_test + 4s);
  EXPECT_FALSE(churn.postponed_until(pool, remove, start_of_test));
}

}  // namespace
}  // namespace dray::test
