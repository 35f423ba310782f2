#include <future>
#include <thread>

#include "base/lookup.h"
#include "controller/all_controllers.h"
#include "controller/overlay_churn.h"
#include "controller/runtime/feature_prober.h"
#include "controller/runtime/health.h"
#include "controller/runtime/loop.h"
#include "controller/runtime/work_queue.h"
#include "support/builders.h"
#include "support/process.h"
#include "support/testing.h"
#include "unit/controller/fake_api_server.h"

namespace dray::test {
namespace {

TEST(WatchStatus, DoesWithoutDraOnlyOnAClusterThatHasNeverShownAny) {
  controller::WatchStatus status;
  const auto not_served = [](api::Kind kind) {
    return kube::WatchHealth{kind, fail(Fault::NotServed, "no such kind").error()};
  };
  const std::array dra{api::Kind::Slice, api::Kind::Claim, api::Kind::DeviceClass, api::Kind::Rule};
  for (std::uint8_t index = 0; index <= std::to_underlying(api::Kind::Event); ++index) {
    const auto kind = static_cast<api::Kind>(index);
    status.observe(contains(dra, kind) ? not_served(kind) : kube::WatchHealth{kind});
  }
  EXPECT_EQ(error_of(status.check()), "(succeeded)");
  status.observe(kube::WatchHealth{api::Kind::Slice});
  EXPECT_EQ(error_of(status.check()), "no such kind") << "slices are served, and claims are not yet";
  status.observe(not_served(api::Kind::Slice));
  EXPECT_EQ(error_of(status.check()), "no such kind") << "DRA has gone away";
}

class WorkQueue : public testing::Test {
 protected:
  /// The keys that are due at this time.
  std::vector<std::string> pop_at(Time time) {
    queue.advance(time);
    std::vector<std::string> keys;
    while (queue.can_pop()) keys.push_back(queue.pop());
    return keys;
  }

  controller::WorkQueue<std::string> queue{{.most_writing_keys = 2}};
  std::vector<api::Write> writes{api::Put{slice("n1", {})}};
  Time now = start_of_test;
};

TEST_F(WorkQueue, CountsAKeyAsWritingUntilTheWriteIsEchoed) {
  queue.begin_writes("a", writes);
  EXPECT_THAT(pop_at(now + 1h), IsEmpty());
  queue.writes_succeeded("a", now);
  queue.note_echo(api::id_of(slice("n2", {})));
  EXPECT_THAT(pop_at(now), IsEmpty());
  queue.note_echo(api::id_of(slice("n1", {})));
  EXPECT_THAT(pop_at(now), ElementsAre("a"));
  EXPECT_FALSE(queue.is_writing("a"));
}

TEST_F(WorkQueue, DoesNotWaitForEverForAnEcho) {
  queue.begin_writes("a", writes);
  queue.writes_succeeded("a", now);
  EXPECT_THAT(pop_at(now + 2s), ElementsAre("a"));
}

TEST_F(WorkQueue, BacksOffAfterFailures) {
  std::vector<Duration> delays;
  for (int i = 0; i < 100; ++i) {
    queue.begin_writes("a", writes);
    EXPECT_EQ(queue.writes_failed("a", {Fault::Conflict}, now), i >= 4) << "a few conflicts are routine";
    delays.push_back(queue.next_due().value_or(now) - now);
  }
  EXPECT_TRUE(std::ranges::is_sorted(delays));
  EXPECT_EQ(delays.front(), 50ms);
  EXPECT_EQ(delays.back(), 15s);
}

TEST_F(WorkQueue, KeepsOnlyTheLatestTimerOfAKey) {
  queue.add_at("a", now + 1s);
  queue.add_at("a", now + 5s);
  queue.add_at("b", now + 1s);
  queue.add_at("b", std::nullopt);
  EXPECT_THAT(pop_at(now + 4s), IsEmpty());
  EXPECT_THAT(pop_at(now + 5s), ElementsAre("a"));
  EXPECT_EQ(queue.next_due(), std::nullopt);
}

TEST_F(WorkQueue, HoldsKeysBackWhileTooManyAreWriting) {
  queue.begin_writes("a", writes);
  queue.begin_writes("b", writes);
  queue.add("c");
  EXPECT_THAT(pop_at(now), IsEmpty());
  queue.writes_succeeded("a", now);
  EXPECT_THAT(pop_at(now + 2s), ElementsAre("a", "c"));
}

class Evictor : public testing::Test {
 protected:
  Evictor() { server.store(pod("a", "claim")); }

  FakeApiServer server;
  telemetry::Metrics metrics;
  int refusals = 0;
  controller::Evictor evictor{[this] { return server.now; }, server, metrics, [this](const auto&) { ++refusals; }};
  controller::PlannedEviction planned{.eviction = {.pod = {"ml", "a"}, .uid = "uid-a"}};
};

TEST_F(Evictor, SendsOneRequestUntilTheLastControllerLosesInterest) {
  auto for_taint = evictor.request(planned);
  auto for_upgrade = evictor.request(planned);
  EXPECT_EQ(server.waiting_requests(), 1);
  for_taint.reset();
  EXPECT_THAT(server.waiting_evictions(), SizeIs(1));
  for_upgrade.reset();
  EXPECT_THAT(server.waiting_evictions(), IsEmpty());
}

TEST_F(Evictor, TriesAgainAfterARefusalAndKeepsTheNewAttemptWhenTheOldIsDropped) {
  auto attempt = evictor.request(planned);
  server.handle_request(0, FakeApiServer::Outcome::Fails);
  server.deliver_answer(0);
  EXPECT_EQ(refusals, 1);
  EXPECT_EQ(evictor.refusals().at("uid-a").retry_at, server.now + 3s);

  attempt = evictor.request(planned);
  EXPECT_EQ(evictor.request(planned), attempt);
  EXPECT_THAT(server.waiting_evictions(), SizeIs(1));
}

TEST(OverlayChurn, SlowsOnlyRecreationsThatDrayDidNotCause) {
  controller::OverlayChurn churn;
  const api::PoolKey pool{driver, "n1"};
  const std::vector<api::Write> create{api::Put{slice("n1", {})}};
  const std::vector<api::Write> remove{api::Remove{api::Kind::Slice, {}}};
  for (int i = 0; i < 5; ++i) {
    churn.record(pool, create, start_of_test);
    churn.record(pool, remove, start_of_test);
  }
  EXPECT_FALSE(churn.postponed_until(pool, create, start_of_test));
  for (int i = 0; i < 3; ++i) churn.record(pool, create, start_of_test);
  EXPECT_EQ(churn.postponed_until(pool, create, start_of_test), start_of_test + 4s);
  EXPECT_FALSE(churn.postponed_until(pool, remove, start_of_test));
}

TEST(Features, RulesAreUsedUnaskedOnlyWhereTheSchedulerHonoursThemByDefault) {
  const auto uses_rules = [](int minor, std::optional<bool> flag, bool served = true) {
    return controller::features_to_use({.rules = served, .slice_taints = true, .server_minor = minor},
                                       {.use_rules = flag})
        .rules;
  };
  for (const int minor : {33, 34, 35, 36, 37}) {
    EXPECT_EQ(uses_rules(minor, std::nullopt), minor != 35 && minor != 36) << minor;
    EXPECT_TRUE(uses_rules(minor, true)) << minor;
    EXPECT_FALSE(uses_rules(minor, false)) << minor;
    EXPECT_FALSE(uses_rules(minor, true, false)) << minor;
  }
}

TEST(Readiness, AStalledLoopIsNoticedFromOutside) {
  // No watch reports, so the loop sends no request.
  kube::Client client({}, {});
  telemetry::Metrics metrics;
  controller::Mailbox mailbox;
  controller::Health health({.readiness = 1200ms, .liveness = 1500ms});
  const controller::Settings settings;
  const auto leading = [] { return true; };
  controller::Loop loop(controller::all_controllers, settings, client, mailbox, metrics, health, leading);
  const telemetry::Pages pages = controller::pages_for(metrics, health, leading);
  const auto page = [&](const char* path) {
    const Result<std::string> text = pages.at(path)();
    return text ? *text : "503 " + text.error().message;
  };
  std::promise<void> release;
  mailbox.post(controller::Completion([released = release.get_future().share()] { released.wait(); }));
  const std::jthread thread([&](const std::stop_token& stop) { loop.run(stop); });

  EXPECT_TRUE(eventually([&] { return page("/readyz").starts_with("503 the controller's loop has been stalled"); }));
  EXPECT_THAT(page("/metrics"), HasSubstr(R"(dray_cannot_act{reason="stalled"} 1)"));
  EXPECT_TRUE(eventually([&] { return page("/healthz").starts_with("503"); }));
  release.set_value();
  EXPECT_TRUE(eventually([&] { return page("/metrics").contains(R"(dray_cannot_act{reason="stalled"} 0)"); }));
  EXPECT_EQ(page("/healthz"), "ok\n");
}

}  // namespace
}  // namespace dray::test
