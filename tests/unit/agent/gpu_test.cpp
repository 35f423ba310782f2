#include "gpu/counters.h"
#include "gpu/health_taint.h"
#include "gpu/kernel_message.h"
#include "gpu/locate.h"
#include "gpu/xid.h"
#include "support/builders.h"
#include "support/property.h"

namespace dray::test {
namespace {

namespace hw = dray::gpu;
using hw::Field;

TEST(Counters, TakesOldAndNewNamesAndOrdinaryVariations) {
  EXPECT_THAT(hw::default_counters().metrics, SizeIs(25));
  EXPECT_THAT(hw::default_counters().warnings, IsEmpty());
  for (const char* csv : {"DCGM_FI_DEV_POWER_USAGE, gauge, W",
                          "\xEF\xBB\xBF# note\r\n\r\nDCGM_FI_DEV_BOARD_POWER_WATTS ,Gauge,W\r\n,,\r\n",
                          "\"dcgm_power_usage\",\"gauge\",\"W\"\r"}) {
    const hw::Counters counters = must(hw::parse_counters(csv));
    ASSERT_THAT(counters.metrics, SizeIs(1)) << csv;
    EXPECT_EQ(counters.metrics[0].field, Field::Power);
    EXPECT_EQ(counters.metrics[0].help, "W");
  }
  EXPECT_THAT(error_of(hw::parse_counters("\nDCGM_FI_DEV_GPU_TEMP; gauge; x")),
              HasSubstr("line 2: expected NAME, TYPE, HELP"));
  EXPECT_THAT(must(hw::parse_counters("")).warnings, ElementsAre(HasSubstr("no row")));
}

RC_GTEST_PROP(Counters, NoNameIsExportedTwiceOrUnchecked, ()) {
  constexpr std::array pieces{"DCGM_FI_DEV_GPU_TEMP",
                              "DCGM_FI_DRIVER_VERSION",
                              "DCGM_FI_{x}",
                              ",gauge,",
                              ",label,",
                              ",",
                              "\n",
                              "\r\n",
                              "\"",
                              " ",
                              "#"};
  std::string csv;
  for (int count = pick(20); count > 0; --count) csv += pick_from(pieces);
  const auto counters = hw::parse_counters(csv);
  if (!counters) RC_ASSERT(counters.error().message.starts_with("line "));
  if (counters)
    RC_ASSERT(counters->metrics.empty() ||
              (counters->metrics.size() == 1 && counters->metrics[0].name == "DCGM_FI_DEV_GPU_TEMP"));
}

TEST(KernelLog, OnlyTheDriversOwnLinesCount) {
  const auto logged =
      hw::parse_kernel_line("4,7,9,-;NVRM: Xid (PCI:0000:3b:00): 79, pid=1, GPU has fallen off the bus.")
          .value_or(hw::LoggedFault{});
  EXPECT_EQ(logged.event.value_or(hw::FaultEvent{}).error.number, 79);
  EXPECT_EQ(logged.event.value_or(hw::FaultEvent{}).severity, hw::Severity::Fatal);
  EXPECT_EQ(logged.slot, hw::pci_slot_of("00000000:3B:00.0"));
  EXPECT_NE(logged.slot, hw::pci_slot_of("00000001:3B:00.0"));
  EXPECT_FALSE(hw::parse_kernel_line("6,8,9,-;audit: name=\"x;NVRM: Xid (PCI:0000:3b:00): 79\""));
  EXPECT_FALSE(hw::parse_kernel_line("NVRM: Xid (PCI:0000:3b:00): "));
}

class Health : public testing::Test {
 protected:
  /// The fault after a sample; empty for none.
  std::string after(Duration time) {
    card.sampled += time;
    observe_sample(record, card, policy);
    return record.fault ? record.fault->code() : "";
  }
  void xid(hw::Xid code) { observe_error(record, hw::classify_xid(code), policy, card.sampled); }

  hw::HealthPolicy policy;
  hw::HealthRecord record;
  hw::Card card{{{{Field::Energy, 100}}}};
};

TEST_F(Health, AnUnknownXidPassesByItselfAndAFatalOneOnlyWithAReset) {
  EXPECT_EQ(after(0s), "");
  xid(999);
  EXPECT_EQ(after(0s), "xid-999");
  EXPECT_EQ(after(5min), "");
  xid(48);
  EXPECT_EQ(after(0s) + after(1h), "xid-48xid-48");
  card.readings[Field::Energy] = 1;
  EXPECT_EQ(after(0s), "xid-48");
  EXPECT_EQ(after(5min), "");
}

TEST_F(Health, NvmlsRecoveryActionDecidesWhereThereIsOne) {
  card.readings.insert({{Field::RecoveryAction, 0}, {Field::UncorrectedEcc, 2}});
  EXPECT_EQ(after(0s), "") << "errors from before the first look";
  xid(999);
  EXPECT_EQ(after(0s), "");
  card.readings[Field::RecoveryAction] = 2;
  EXPECT_EQ(after(0s), "recovery-action");
}

TEST_F(Health, AContainedEccErrorIsNoFaultEvenIfItsXidComesLate) {
  card.readings[Field::UncorrectedEcc] = 0;
  after(0s);
  card.readings[Field::UncorrectedEcc] = 1;
  EXPECT_EQ(after(30s), "");
  xid(94);
  EXPECT_EQ(after(1s), "");
  card.readings[Field::UncorrectedEcc] = 2;
  after(1h);
  EXPECT_EQ(after(30s), "ecc");
}

TEST_F(Health, AResetIsSeenThoughTheFaultCameSoonAfterTheLast) {
  after(0s);
  xid(119);
  card.readings[Field::Energy] = 9000;
  after(1h);
  card.readings[Field::Energy] = 200;
  after(30s);
  EXPECT_EQ(after(5min), "");
}

TEST_F(Health, UnknownXidsRetireNoCard) {
  for (int round = 0; round < 5; ++round) {
    xid(999);
    after(0s);
    EXPECT_EQ(after(5min), "");
  }
}

TEST_F(Health, ThePolicyOverrulesTheCatalogue) {
  policy = {.harmless_errors = {{hw::ErrorScheme::Xid, 79}}, .fatal_errors = {{hw::ErrorScheme::Xid, 13}}};
  xid(79);
  EXPECT_EQ(after(0s), "");
  xid(13);
  EXPECT_EQ(after(0s), "xid-13");
}

RC_GTEST_FIXTURE_PROP(Health, HarmlessXidsAndRestartsNeitherCauseNorCureAFault, ()) {
  const bool has_fault = pick(2) == 1;
  if (has_fault) xid(pick_from(std::array{48U, 79U, 95U, 119U}));
  const std::string fault = after(0s);
  RC_ASSERT(fault.empty() != has_fault);
  for (int count = pick(30); count > 0; --count) {
    xid(pick_from(std::array{13U, 31U, 43U, 45U, 68U, 94U}));
    card.readings[Field::Energy] += pick(50);
    if (pick(3) == 0) record = must(hw::decode_health(hw::encode({{"GPU-a", record}}))).at("GPU-a");
    RC_ASSERT(after(pick(20) * 1min) == fault);
  }
}

TEST_F(Health, WhatAPersonAddsToATaintStays) {
  xid(79);
  hw::HealthRecords records{{"GPU-a", record}};
  const auto plan_for = [&](const std::vector<api::DeviceTaint>& taints) {
    return plan_health_taints(records, taints, node("n1").meta, api::Effect::NoSchedule);
  };
  auto taint = std::get<api::DeviceTaint>(std::get<api::Put>(plan_for({}).at(0)).object);
  taint.spec.taint.effect = api::Effect::NoExecute;
  taint.spec.override_limit = true;
  EXPECT_THAT(plan_for({taint}), IsEmpty());
  EXPECT_TRUE(hw::is_about_node(taint, "n1"));
  EXPECT_FALSE(hw::is_about_node(taint, "n2"));
}

TEST(HealthFile, EveryCauseKeepsItsName) {
  for (const std::string cause : {"xid", "ecc", "row-remap", "lost", "recovery-action", "sxid", "remap-pending",
                                  "worn-memory", "nvlink-down", "fabric", "init-failed", "missing", "verification"}) {
    const std::string stored = R"({"cards":{"GPU-a":{"bootID":"b","ailment":{"cause":")" + cause +
                               R"(","xid":0,"since":"2026-01-02T03:04:05Z"}}}})";
    EXPECT_EQ(hw::encode(must(hw::decode_health(stored))), stored);
  }
}

TEST(HealthFile, TheFirstFormatOpensWhole) {
  const std::string stored =
      R"({"cards":{"GPU-a":{"bootID":"b","ailment":{"cause":"xid","xid":79,"since":"2026-01-02T03:04:05Z","needsReset":true,"chronic":true,)"
      R"("energy":5,"taintedFor":"u"},"index":1,"strikes":["2026-01-02T03:04:05Z"],"busID":"0:3b","eccErrors":2,"hasRecoveryAction":true}}})";
  EXPECT_EQ(hw::encode(must(hw::decode_health(stored))), stored);
}

TEST(Locate, UnderstandsEveryKindOfDeviceName) {
  std::vector<hw::Card> cards(1);
  cards[0].uuid = "GPU-a";
  cards[0].minor = 3;
  cards[0].instances = {{{}, 7, {"MIG-b"}, "1g.10gb"}, {{}, 8, {"MIG-c"}, "1g.10gb"}, {{}, 2, {"MIG-d"}, "3g.40gb"}};
  const auto place = [&](const decltype(hw::ContainerDevice::device)& device) -> std::string {
    const auto found = hw::locate({.device = device}, cards);
    if (!found) return "unknown";
    return found->instance ? found->instance->uuids[0] : found->card->uuid;
  };
  for (const auto& [id, expected] : api::Named<std::string>{{"GPU-A", "GPU-a"},
                                                            {"MIG-c::4", "MIG-c"},
                                                            {"nvidia3/vgpu1", "GPU-a"},
                                                            {"nvidia3/gi7/vgpu1", "MIG-b"},
                                                            {"nvidia0", "unknown"},
                                                            {"", "unknown"}})
    EXPECT_EQ(place(hw::PluginDevice{.id = id}), expected) << id;
  EXPECT_EQ(place(hw::ClaimedDevice{.uuid = "MIG-c", .parent_uuid = "GPU-a"}), "MIG-c");
  EXPECT_EQ(place(hw::ClaimedDevice{.key = {{"gpu.nvidia.com", "n1"}, "gpu-3"}}), "GPU-a");
  EXPECT_EQ(place(hw::ClaimedDevice{.key = key("n1/gpu-3")}), "unknown");
  // Without the privilege to see placements, only a profile that occurs once can be placed.
  EXPECT_EQ(
      place(hw::ClaimedDevice{.key = key("n1/gpu-3-mig-3g40gb-9-4"), .parent_uuid = "GPU-a", .profile = "3g.40gb"}),
      "MIG-d");
  EXPECT_EQ(
      place(hw::ClaimedDevice{.key = key("n1/gpu-3-mig-1g10gb-19-0"), .parent_uuid = "GPU-a", .profile = "1g.10gb"}),
      "unknown");
  EXPECT_EQ(hw::pod_uid_in("0::/kubepods.slice/kubepods-pod0a1b2c3d_0000_4000_8000_0123456789ab.slice/x.scope"),
            "0a1b2c3d-0000-4000-8000-0123456789ab");
}

TEST(ContainerDevices, CoversWhatKubeletLeavesOut) {
  hw::ContainerDeviceTracker tracker;
  const auto containers = [&] {
    std::vector<std::string> names;
    for (const hw::ContainerDevice& each : tracker.resolve()) names.push_back(each.container);
    return names;
  };
  api::Pod train = pod("train", "c");
  tracker.apply(train);
  EXPECT_THAT(tracker.claims_to_fetch(), SizeIs(1));
  tracker.apply(claim("c", "n1/gpu-0", {"train"}));
  EXPECT_THAT(containers(), ElementsAre("")) << "a claim that no container mentions";
  train.claims[0].containers = {
      {"fetch", api::ContainerRole::Init}, {"main"}, {"other", api::ContainerRole::Main, "nic"}};
  train.phase = api::Phase::Pending;
  tracker.apply(train);
  EXPECT_THAT(containers(), ElementsAre("fetch"));
  train.phase = api::Phase::Running;
  tracker.apply(train);
  tracker.set_kubelet_report({{train.meta.ref(), "other", hw::ClaimedDevice{"c", key("n1/gpu-0")}}});
  EXPECT_THAT(containers(), ElementsAre("main")) << "kubelet shows a container all of a claim's devices";
  train.phase = api::Phase::Finished;
  tracker.apply(train);
  EXPECT_THAT(containers(), IsEmpty());
}

}  // namespace
}  // namespace dray::test
