// Since when a held GPU has done nothing.

#include "agent/health/health_status.h"
#include "agent/usage/idle_tracker.h"
#include "support/builders.h"
#include "support/property.h"

namespace dray::test {
namespace {

using gpu::Field;

gpu::ContainerDevice held_by(const std::string& pod, std::string id = "GPU-a",
                             std::string resource = "nvidia.com/gpu") {
  return {.pod = {"ml", pod}, .device = gpu::PluginDevice{std::move(resource), std::move(id)}, .pod_uid = "uid-" + pod};
}

class IdleCard {
 public:
  /// Samples the card every 30 seconds for so long. Without readings it does not answer.
  void pass(Duration time, const std::optional<gpu::Readings>& readings) {
    for (const Time end = now + time; now < end;) {
      now += 30s;
      if (readings) {
        card.readings = *readings;
        card.sampled = now;
      }
      tracker.observe({&card, 1}, holders, now);
    }
  }
  [[nodiscard]] std::optional<Duration> idle_time() const { return tracker.idle_time(holders.front(), now); }
  [[nodiscard]] api::IdleReport report() const { return tracker.report(10min, now); }

  const gpu::Readings quiet{{Field::Utilization, 0}};
  const gpu::Readings busy{{Field::Utilization, 1}};
  Time now = start_of_test;
  gpu::Card card{.uuid = "GPU-a"};
  std::vector<gpu::ContainerDevice> holders{held_by("notebook")};
  agent::IdleTracker tracker{3min};
};

class Idle : public testing::Test, public IdleCard {};

TEST_F(Idle, CountsFromTheFirstQuietSampleAndIsReportedAfterTheDelay) {
  pass(1h, busy);
  EXPECT_EQ(idle_time(), 0s);
  pass(10min, quiet);
  EXPECT_EQ(idle_time(), 9min + 30s);
  EXPECT_THAT(report().devices, IsEmpty());
  pass(30s, quiet);
  EXPECT_THAT(report().devices,
              ElementsAre(api::QuietDevice{{{"nvidia.com/gpu"}, "GPU-a"}, {"uid-notebook"}, now - 10min}));
}

TEST_F(Idle, AnySignOfWorkEndsIt) {
  for (const auto& [field, value] :
       gpu::Readings{{Field::EncoderUtilization, 1}, {Field::DecoderUtilization, 5}, {Field::GraphicsActive, 0.02}}) {
    pass(1h, quiet);
    pass(30s, gpu::Readings{{Field::Utilization, 0}, {field, value}});
    EXPECT_EQ(idle_time(), 0s) << value;
  }
  card.processes = std::vector<gpu::Process>{{.utilization = 0.3}};
  pass(1h, quiet);
  EXPECT_EQ(idle_time(), 0s);
}

TEST_F(Idle, ANewPodStartsItsOwnTimeAndOneThatLeavesChangesNothing) {
  pass(1h, quiet);
  holders.push_back(held_by("second"));
  pass(5min, quiet);
  holders.pop_back();
  pass(1min, quiet);
  EXPECT_EQ(idle_time(), 5min + 30s);
}

TEST_F(Idle, ACardThatTellsNothingIsUnmeasuredAndANicIsNotListed) {
  holders.push_back(held_by("notebook", "mlx5_0", "rdma/hca"));
  pass(1h, gpu::Readings{{Field::Power, 70}});
  EXPECT_EQ(idle_time(), std::nullopt);
  EXPECT_THAT(report().devices, ElementsAre(testing::Field(&api::QuietDevice::is_unmeasured, true)));
}

TEST_F(Idle, ACardThatStopsTellingIsUnknownAtOnceAndKeepsItsTimeOverAShortGap) {
  pass(1h, quiet);
  pass(1min, gpu::Readings{});
  EXPECT_EQ(idle_time(), std::nullopt);
  EXPECT_THAT(report().devices, IsEmpty());
  pass(30s, quiet);
  EXPECT_EQ(idle_time(), 61min);
}

TEST_F(Idle, EachMigInstanceHasItsOwnTime) {
  card.instances = {{{{{Field::GraphicsActive, 0}}}, 1, {"MIG-a"}}, {{{{Field::GraphicsActive, 0.9}}}, 2, {"MIG-b"}}};
  holders = {held_by("lazy", "MIG-a"), held_by("keen", "MIG-b")};
  pass(1h, gpu::Readings{});
  ASSERT_THAT(report().devices, SizeIs(1));
  EXPECT_EQ(report().devices.front().device.name, "MIG-a");
  EXPECT_FALSE(report().devices.front().is_unmeasured);
}

TEST_F(Idle, ASleepingCardIsIdleAndAnAmdPartitionGoesByItsOwnDies) {
  card.is_asleep = true;
  pass(1h, gpu::Readings{});
  EXPECT_EQ(idle_time(), 59min + 30s);

  card = {.vendor = gpu::Vendor::Amd, .uuid = "0000:15:00.0"};
  card.instances = {{{}, 0, {"amdgpu_xcp_0"}}, {{}, 1, {"amdgpu_xcp_1"}}};
  card.amd.die_activity = {90, 70, 0, 0};
  holders = {held_by("lazy", "amdgpu_xcp_1", "amd.com/gpu"), held_by("keen", "amdgpu_xcp_0", "amd.com/gpu")};
  pass(1h, busy);
  EXPECT_EQ(idle_time(), 59min + 30s);
  EXPECT_EQ(tracker.idle_time(holders.back(), now), 0s);
}

TEST_F(Idle, OutlastsAQuickRestartOfTheAgentButNotALongOne) {
  pass(1h, quiet);
  tracker = agent::IdleTracker(3min, report());
  pass(30s, quiet);
  EXPECT_EQ(idle_time(), 1h);
  tracker = agent::IdleTracker(3min, report());
  now += 3min;
  pass(30s, quiet);
  EXPECT_EQ(idle_time(), 0s);
}

TEST_F(Idle, ADayOfIdlingCostsFourWritesAnHourAndADayOfWorkNone) {
  api::HealthReportStatus stored{.idle = report()};
  const auto writes_in_a_day = [&](const gpu::Readings& readings) {
    int writes = 0;
    for (const Time end = now + 24h; now < end;) {
      pass(30s, readings);
      const api::HealthReportStatus wanted{.idle = report()};
      if (!agent::is_worth_writing(stored, wanted)) continue;
      stored = wanted;
      ++writes;
    }
    return writes;
  };
  EXPECT_EQ(writes_in_a_day(busy), 0);
  EXPECT_EQ(writes_in_a_day(quiet), 96);
}

RC_GTEST_PROP(IdleModel, NeverCoversWorkALongSilenceOrAnEarlierPod, ()) {
  IdleCard it;
  Time last_doubt = it.now;
  for (int step = 0; step < 40; ++step) {
    const Duration time = 30s * (1 + pick(10));
    const int what = pick(6);
    if (what == 0) {
      it.holders = {held_by(std::to_string(step))};
      last_doubt = it.now;
    }
    it.pass(time, what == 1 ? std::nullopt : std::optional(what == 2 ? it.busy : it.quiet));
    const bool is_silent = it.now - it.card.sampled > 3min;
    if (what == 2 || is_silent) last_doubt = it.now;
    RC_ASSERT(it.idle_time().has_value() != is_silent);
    RC_ASSERT(it.idle_time().value_or(0s).count() <= (it.now - last_doubt).count());
    if (what > 2) RC_ASSERT(it.idle_time().value_or(0s).count() >= (time - 30s).count());
  }
}

}  // namespace
}  // namespace dray::test
