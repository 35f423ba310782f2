// The controller of CardHistories, on a fake server.

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "plan/history/bounds.h"
#include "support/health.h"
#include "support/property.h"
#include "unit/controller/history_recorder.h"

namespace dray::test {
namespace {

using api::Incident;
using api::Kind;
using api::RepairOutcome;
using Outcome = FakeApiServer::Outcome;
using std::chrono::days;

class History : public testing::Test, public Recorder {};

TEST_F(History, FollowsACardThroughFaultsToAnotherNode) {
  put(health_report("n1", {faulty_card("GPU-a", "xid-48"), {.id = "GPU-b"}}));
  put(health_report("n1", {faulty_card("GPU-a", "xid-79", server.now), {.id = "GPU-b"}}));
  remove(Kind::HealthReport, "n1");
  put(health_report("n2", {faulty_card("gpu-A", "xid-79", server.now)}));
  EXPECT_THAT(entries_of("GPU-a"), ElementsAre("Fault xid-48 n1 0-1", "Fault xid-79 n1 1-2", "Fault xid-79 n2 3-"));
  EXPECT_THAT(server.all<api::CardHistory>(), SizeIs(1)) << "nothing has happened to GPU-b";
  EXPECT_THAT(history_of("GPU-a").meta.owners, IsEmpty());
}

TEST_F(History, AFaultWhoseReportWasAwayIsStillOneFault) {
  put(health_report("n1", {faulty_card("GPU-a", "lost")}));
  remove(Kind::HealthReport, "n1");
  put(health_report("n1", {faulty_card("GPU-a", "lost")}));
  EXPECT_THAT(entries_of("GPU-a"), ElementsAre("Fault lost n1 0-"));
}

TEST_F(History, ACordonThatBecomesADrainHasAnEntryForEachWithWhoAndWhy) {
  api::DeviceTaint taint = taint_in_force("t", {"GPU-a"});
  taint.meta.annotations.emplace(api::keys::requested_by, "ann");
  taint.spec.reason = "noisy";
  put(taint);
  taint.spec.taint.effect = api::Effect::NoExecute;
  taint.meta.annotations.emplace(api::keys::changed_by, "bob");
  put(taint);
  remove(Kind::DeviceTaint, "t");
  ASSERT_THAT(entries_of("GPU-a"), ElementsAre("Cordon DeviceTaint/t n1 0-1", "Drain DeviceTaint/t n1 1-2"));
  const auto who_and_why = [](const api::HistoryEntry& entry) { return entry.requested_by + ":" + entry.reason; };
  EXPECT_EQ(join(history_of("GPU-a").entries, " ", who_and_why), "ann:noisy bob:noisy");
}

TEST_F(History, LeavesOutTaintsThatAreNotInForceOrAreAFaultOrARepair) {
  for (const std::string_view own_key : {api::keys::unhealthy, api::keys::repair}) {
    api::DeviceTaint own = taint_in_force("own", {"GPU-a"});
    own.spec.taint.key = own_key;
    put(own);
  }
  put(taint_in_force("preview", {"GPU-a"}, api::Effect::None));
  api::DeviceTaint pending = taint_in_force("pending", {"GPU-a"});
  pending.status.in_force_since.reset();
  put(pending);
  EXPECT_THAT(server.all<api::CardHistory>(), IsEmpty());
}

TEST_F(History, ACordonStaysOneEntryWhileItsTaintTakesInAnotherCard) {
  put(taint_in_force("t", {"GPU-a"}));
  api::DeviceTaint growing = taint_in_force("t", {"GPU-a", "GPU-b"});
  growing.status.in_force_since.reset();
  put(growing);
  put(taint_in_force("t", {"GPU-a", "GPU-b"}));
  EXPECT_THAT(entries_of("GPU-a"), ElementsAre("Cordon DeviceTaint/t n1 0-"));
  EXPECT_THAT(entries_of("GPU-b"), ElementsAre("Cordon DeviceTaint/t n1 2-"));
}

TEST_F(History, AControllerThatStartsLaterEndsWhatHasEndedMeanwhile) {
  api::DeviceTaint taint = taint_in_force("t", {"GPU-a"});
  taint.spec.expires_at = start_of_test + 20min;
  put(taint);
  const api::Repair first = device_repair("first", "GPU-a", "n1", server.now);
  put(first);
  put(device_repair("second", "GPU-a", "n1", server.now));
  stop();
  taint.status = {};
  put(taint);
  put(ended_as(first, RepairOutcome::Repaired, start_of_test + 4min));
  remove(Kind::Repair, "second");
  server.now = start_of_test + 30min;
  start();
  pass(1min);
  remove(Kind::Repair, "first");
  EXPECT_THAT(entries_of("GPU-a"),
              ElementsAre("Cordon DeviceTaint/t n1 0-20", "Repair DeviceRepair/first n1 1-4 Repaired",
                          "Repair DeviceRepair/second n1 2-30 Aborted"));
  EXPECT_EQ(history_of("GPU-a").entries.at(1).source_uid, "uid-first");
}

TEST_F(History, WhatCannotBeSeenHasNotEnded) {
  put(health_report("n1", {faulty_card("GPU-a", "lost")}));
  put(device_repair("r", "GPU-a", "n1"));
  manager->apply({api::Listing{.kind = Kind::HealthReport, .is_forbidden = true},
                  api::Object(api::Unreadable{.kind = Kind::Repair, .meta = {.name = "r"}})});
  EXPECT_EQ(pass(1min), 0);
  manager->apply({api::Listing{.kind = Kind::HealthReport}});
  pass(1min);
  remove(Kind::Repair, "r");
  EXPECT_THAT(entries_of("GPU-a"), ElementsAre("Fault lost n1 0-3", "Repair DeviceRepair/r n1 0-4 Aborted"));
}

TEST_F(History, WritesNothingWithoutItsCrdOrPermissionAndCatchesUpAfterwards) {
  manager->set_absent(Kind::CardHistory, true);
  server.store(device_repair("r", "GPU-a", "n1"));
  EXPECT_EQ(pass(1min), 0);
  manager->apply({api::Listing{.kind = Kind::CardHistory, .is_forbidden = true}});
  manager->set_absent(Kind::CardHistory, false);
  EXPECT_EQ(pass(1min), 0);
  manager->apply({api::Listing{.kind = Kind::CardHistory}});
  pass(1min);
  EXPECT_THAT(entries_of("GPU-a"), ElementsAre("Repair DeviceRepair/r n1 0-"));
}

TEST_F(History, KeepsTheFactsThatALostCardOrARestartedAgentNoLongerTells) {
  api::CardHealth card = faulty_card("GPU-a", "xid-48");
  card.facts = {.serial = "123", .firmware = "old", .uncorrected_ecc_errors = 2, .driver_errors = {{"xid-48", 5}}};
  put(health_report("n1", {card}));
  card.facts = {.firmware = "new", .driver_errors = {{"xid-48", 1}, {"xid-79", 1}}};
  put(health_report("n1", {card}));
  const api::CardFacts kept{
      .serial = "123", .firmware = "new", .uncorrected_ecc_errors = 2, .driver_errors = {{"xid-48", 5}, {"xid-79", 1}}};
  EXPECT_TRUE(history_of("GPU-a").facts == kept);
  card.facts = {.serial = "456"};
  put(health_report("n1", {card}));
  EXPECT_TRUE(history_of("GPU-a").facts == card.facts) << "another serial is another card";
}

TEST_F(History, CordonsDisplaceNeitherAFaultNorACordonThatLasts) {
  put(health_report("n1", {faulty_card("GPU-a", "xid-48")}));
  remove(Kind::HealthReport, "n1");
  api::DeviceTaint lasting = taint_in_force("lasting", {"GPU-a"});
  lasting.spec.reason = "x" + join(std::vector<std::string>(1000, "é"), "");
  put(lasting);
  for (int night = 0; night < 40; ++night) {
    put(taint_in_force("rack", {"GPU-a"}));
    remove(Kind::DeviceTaint, "rack");
  }
  const std::vector<std::string> entries = entries_of("GPU-a");
  ASSERT_THAT(entries, SizeIs(1 + plan::taint_quota.most_entries));
  EXPECT_EQ(entries.at(0), "Fault xid-48 n1 0-1");
  EXPECT_EQ(entries.at(1), "Cordon DeviceTaint/lasting n1 2-");
  EXPECT_EQ(entries.back(), "Cordon DeviceTaint/rack n1 81-82");
  EXPECT_EQ(history_of("GPU-a").entries.at(1).reason.size(), plan::longest_history_reason - 1) << "no half character";
}

TEST_F(History, OldEntriesGoAndWithTheLastOneTheHistory) {
  put(ended_as(device_repair("r", "GPU-a", "n1"), RepairOutcome::Failed));
  put(taint_in_force("t", {"GPU-a"}));
  remove(Kind::DeviceTaint, "t");
  pass(days(89));
  EXPECT_THAT(entries_of("GPU-a"), SizeIs(2));
  pass(days(2));
  EXPECT_THAT(entries_of("GPU-a"), ElementsAre(StartsWith("Repair")));
  pass(days(275));
  EXPECT_THAT(server.all<api::CardHistory>(), IsEmpty()) << "though the DeviceRepair is still there";
}

TEST_F(History, ARacksTaintIsRecordedSlowlyAndARepairDoesNotWaitForThat) {
  std::vector<std::string> rack;
  rack.reserve(200);
  for (int index = 0; index < 200; ++index) rack.push_back(fmt::format("GPU-{}", index));
  server.store(taint_in_force("rack", rack));
  decide();
  EXPECT_EQ(server.waiting_requests(), 2);
  EXPECT_EQ(pass(1s), 30);
  put(device_repair("r", "GPU-99", "n1"), 0s);
  EXPECT_THAT(entries_of("GPU-99"), Contains(StartsWith("Repair")));
  pass(20s);
  EXPECT_THAT(server.all<api::CardHistory>(), SizeIs(200));
}

/// Random faults, taints and repairs of one card, and what of them a history must show.
class RandomLife {
 public:
  void take_step() {
    const Time now = recorder.server.now;
    const std::string name = fmt::format("x{}", pick(3));
    switch (pick(8)) {
      case 0:
        report(faulty_card(card, pick(2) == 0 ? "xid-48" : "lost", now));
        break;
      case 1:
        pick(2) == 0 ? report({.id = card}) : recorder.server.remove({Kind::HealthReport, {.name = "n1"}});
        break;
      case 2:
        recorder.server.store(
            recorder.taint_in_force(name, {card}, pick(2) == 0 ? api::Effect::NoSchedule : api::Effect::NoExecute));
        break;
      case 3:
        recorder.server.remove({pick(2) == 0 ? Kind::DeviceTaint : Kind::Repair, {.name = name}});
        break;
      case 4:
      case 5:
        start_or_end_repair(name);
        break;
      case 6:
        pick(2) == 0 ? recorder.stop() : recorder.start();
        break;
      default:
        recorder.decide();
        recorder.answer_requests(pick(2) == 0 ? Outcome::Fails : Outcome::LosesAnswer);
    }
    recorder.server.now += 1s;
    if (recorder.manager && pick(3) > 0) settle();
  }

  /// Whatever is there once the controller has caught up must be on record from then on.
  void settle() {
    recorder.pass(20s);
    std::multiset<std::string> lasting;
    for (const api::DeviceTaint& taint : recorder.server.all<api::DeviceTaint>())
      lasting.insert((taint.spec.taint.effect == api::Effect::NoExecute ? "Drain " : "Cordon ") + taint.meta.uid);
    for (const api::Repair& repair : recorder.server.all<api::Repair>()) {
      if (!repair.status.outcome) lasting.insert("Repair " + repair.meta.uid);
      outcomes_[repair.meta.uid] = name_of(repair.status.outcome.value_or(RepairOutcome::Aborted));
    }
    for (const api::HealthReport& stored : recorder.server.all<api::HealthReport>()) {
      const std::optional<api::CardFault>& fault = stored.status.cards.front().fault;
      if (!fault) continue;
      lasting.insert("Fault ");
      faults_.insert(fault->since);
    }
    check(recorder.history_of(card).entries, lasting);
  }

  Recorder recorder;

 private:
  static constexpr const char* card = "GPU-a";

  void report(api::CardHealth health) { recorder.server.store(health_report("n1", {std::move(health)})); }

  void start_or_end_repair(const std::string& name) {
    const api::Object* stored = find_in(recorder.server.objects(), api::ObjectId{Kind::Repair, {.name = name}});
    const Time now = recorder.server.now;
    if (stored && !std::get<api::Repair>(*stored).status.outcome)
      return recorder.server.store(ended_as(std::get<api::Repair>(*stored), RepairOutcome::Repaired, now));
    api::Repair repair = device_repair(name, card, "n1", now);
    repair.meta.uid = format_time(now);
    recorder.server.store(repair);
  }

  void check(const std::vector<api::HistoryEntry>& entries, const std::multiset<std::string>& lasting) const {
    std::multiset<std::string> open;
    std::multiset<std::string> repairs;
    std::multiset<Time> faults;
    for (const api::HistoryEntry& entry : entries) {
      if (!entry.ended) open.insert(fmt::format("{} {}", name_of(entry.incident), entry.source_uid));
      if (entry.incident == Incident::Fault) faults.insert(entry.began);
      if (entry.incident == Incident::Repair) repairs.insert(entry.source_uid);
      RC_ASSERT(entry.ended.value_or(entry.began) >= entry.began);
      const std::string* outcome = find_in(outcomes_, entry.source_uid);
      if (outcome && *outcome == "Repaired") RC_ASSERT(entry.outcome == "Repaired");
      RC_ASSERT(entry.outcome.empty() != (entry.incident == Incident::Repair && entry.ended.has_value()));
    }
    RC_ASSERT(open == lasting);
    RC_ASSERT(std::ranges::is_sorted(entries, {}, &api::HistoryEntry::began));
    RC_ASSERT(std::ranges::adjacent_find(faults) == faults.end());
    RC_ASSERT(std::ranges::adjacent_find(repairs) == repairs.end());
    RC_ASSERT(std::ranges::includes(faults, faults_));
    for (const auto& [uid, outcome] : outcomes_) RC_ASSERT(repairs.contains(uid));
  }

  std::set<Time> faults_;
  /// By the UID of each repair that a running controller has seen.
  api::Named<std::string> outcomes_;
};

RC_GTEST_PROP(HistoryModel, RecordsEverythingOnceThroughRestartsAndFailedWrites, ()) {
  RandomLife life;
  // Too few steps to fill the quota of faults or of repairs.
  for (int step = 0; step < 32; ++step) life.take_step();
  life.recorder.start();
  life.settle();
  life.recorder.start();
  RC_ASSERT(life.recorder.pass(1h) == 0U);
}

}  // namespace
}  // namespace dray::test
