// Which faults and warnings a card's errors and samples give, and what ends them.

#include "agent/health/health_status.h"
#include "gpu/kernel_message.h"
#include "gpu/verification.h"
#include "gpu/warnings.h"
#include "gpu/xid.h"
#include "support/property.h"

namespace dray::test {
namespace {

using api::FaultAction;
using gpu::Field;

class HealthPolicy : public testing::Test {
 protected:
  HealthPolicy() {
    card.bus_id = "00000000:3B:00.0";
    card.readings = {{Field::Energy, 100}};
    card.links = {.nvlinks_up = 0b1111, .pcie_width = 16};
    observe_boot(record, "first");
    after(0s);
  }

  /// "xid-79 Reboot"; empty for no fault.
  [[nodiscard]] std::string fault() const {
    return record.fault ? fmt::format("{} {}", record.fault->code(), api::name_of(record.fault->needed_action())) : "";
  }
  /// The fault after a sample.
  std::string after(Duration time, gpu::Peers peers = gpu::Peers::Sound) {
    card.sampled += time;
    observe_sample(record, card, policy, peers);
    return fault();
  }
  /// The fault after enough samples for anything to settle or to recover.
  std::string in_the_end(gpu::Peers peers = gpu::Peers::Sound) {
    for (int sample = 0; sample < 20; ++sample) after(30s, peers);
    return fault();
  }
  void xid(gpu::Xid code) { observe_error(record, gpu::classify_xid(code), policy, card.sampled); }
  [[nodiscard]] std::vector<std::string> warnings() const {
    std::vector<std::string> codes;
    for (const api::HealthWarning& warning : warnings_of(record, card.sampled)) codes.push_back(warning.code);
    return codes;
  }
  [[nodiscard]] gpu::Fitness fitness() const { return verify(record, &card).fitness; }

  gpu::HealthPolicy policy;
  gpu::HealthRecord record;
  gpu::Card card;
};

TEST_F(HealthPolicy, EachKernelLineGetsTheActionOfTheCatalogue) {
  const gpu::HealthRecord sound = record;
  for (const auto& [line, expected] : std::initializer_list<std::pair<std::string, std::string>>{
           {"8, pid=7, name=app, Channel 00000002", ""},
           {"11, pid=7, name=app, Ch 00000002", ""},
           {"46, pid=7", "xid-46 Reset"},
           {"54, power", "xid-54 Inspect"},
           {"63, row", ""},
           {"79, pid=1", "xid-79 Reboot"},
           {"109, pid=7, name=app, Ch 00000002", "xid-109 Reset"},
           {"151, key", "xid-151 Reboot"},
           {"149, NETIR Fatal XC0 i0 Link 02 (0x0 0x0 0x0 0x0 0x0 0x0)", "xid-149 Reset"},
           {"149, NETIR_LINK_EVT Fatal   XC0 i0 Link 08 (0x004505c6 0x0)", "xid-149 Reset"},
           {"149, NETIR_LINK_EVT Fatal XC0 i0 Link 08 (0x026001c6 0x0)", ""},
           {"145, pid=7, name=a Fatal XC0, RLW_RXPIPE Nonfatal XC0 i0 Link 12 (0x040980c2 0x8)", ""},
           {"154, GPU recovery action changed from 0x0 (None) to 0x2 (Node Reboot Required)", "xid-154 Reboot"},
           {"154, GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)", ""},
           {"999, new", "xid-999 None"}}) {
    record = sound;
    const auto logged =
        gpu::parse_kernel_line("4,1,1,-;NVRM: Xid (PCI:0000:3b:00): " + line).value_or(gpu::LoggedFault{});
    observe_error(record, logged.event.value_or(gpu::FaultEvent{}), policy, card.sampled);
    EXPECT_EQ(fault(), expected) << line;
  }
  EXPECT_THAT(gpu::xid_meaning(149), HasSubstr("NVLink"));
}

TEST(KernelLog, KnowsTheErrorsThatHaveNoXid) {
  const auto read = [](std::string_view line) {
    const auto logged = gpu::parse_kernel_line(line);
    return logged ? fmt::format("{} {}", logged->slot, logged->event ? logged->event->error.code() : "init") : "";
  };
  EXPECT_EQ(read("4,1,1,-;NVRM: GPU 0000:3b:00.0: GPU has fallen off the bus."), ":3b:00 xid-79");
  EXPECT_EQ(read(R"(4,1,1,-;NVRM: The NVIDIA GPU 0000:3b:00.0\x0aNVRM: has\x0aNVRM: fallen off the bus and)"),
            ":3b:00 xid-79");
  EXPECT_EQ(read("4,1,1,-;NVRM: GPU 0000:3b:00.0: RmInitAdapter failed! (0x25:0x65:1457)"), ":3b:00 init");
  EXPECT_EQ(read("4,1,1,-;nvidia-nvswitch3: SXid (PCI:0000:05:00.0): 12028, Non-fatal, Link 32"), ":05:00 sxid-12028");
  EXPECT_EQ(read("4,1,1,-;NVRM: GPU at PCI:0000:3b:00: GPU-a"), "");
  EXPECT_EQ(read("6,1,1,-;audit: x;nvidia-nvswitch3: SXid (PCI:0000:05:00.0): 23001, Fatal"), "");
}

TEST_F(HealthPolicy, RecoveryActionZeroIsNoEvidenceOfAReset) {
  policy.strikes = 0;
  card.readings[Field::RecoveryAction] = 0;
  for (const gpu::Xid code : {46U, 48U, 62U, 64U, 74U, 119U}) {
    xid(code);
    EXPECT_EQ(in_the_end(), fmt::format("xid-{} Reset", code));
    observe_reset(record, policy, card.sampled);
    EXPECT_EQ(in_the_end(), "");
  }
}

TEST_F(HealthPolicy, AFaultThatNeedsARebootOutlastsAReset) {
  xid(119);
  xid(79);
  observe_reset(record, policy, card.sampled);
  card.readings[Field::Energy] = 1;
  EXPECT_EQ(in_the_end(), "xid-79 Reboot");
  EXPECT_THAT(verify(record, &card).reason, HasSubstr("the node needs a reboot"));
  observe_boot(record, "second");
  EXPECT_EQ(fault(), "xid-79 None");
  EXPECT_EQ(in_the_end(), "");
}

TEST_F(HealthPolicy, RecoveryActionsAboutTrafficOnlyWarn) {
  for (const double action : {3, 5}) {
    card.readings[Field::RecoveryAction] = action;
    EXPECT_EQ(in_the_end(), "");
    EXPECT_THAT(warnings(), ElementsAre("recovery-action"));
  }
  EXPECT_THAT(record.strikes, IsEmpty());
  card.readings[Field::RecoveryAction] = 4;
  EXPECT_EQ(after(1s), "recovery-action Reset");
}

TEST_F(HealthPolicy, AnNvlinkThatStaysDownIsAFaultUnlessMigOrAPeerExplainsIt) {
  card.links.nvlinks_up.reset();
  EXPECT_EQ(in_the_end(), "");
  card.links.nvlinks_up = 0b1011;
  EXPECT_EQ(in_the_end(gpu::Peers::InDoubt), "");
  EXPECT_EQ(after(1s), "");
  EXPECT_THAT(warnings(), ElementsAre("nvlink-down"));
  EXPECT_EQ(in_the_end(), "nvlink-down Reset");
  observe_reset(record, policy, card.sampled);
  after(1s);
  EXPECT_EQ(verify(record, &card).reason, "NVLinks that were up are down: 2");
  EXPECT_EQ(verify(record, &card, gpu::Peers::InDoubt).fitness, gpu::Fitness::Fit) << "the other end may be at fault";
  observe_dismissal(record);
  EXPECT_EQ(in_the_end(), "");
}

TEST_F(HealthPolicy, ANarrowLinkAndALastingSlowdownOnlyWarn) {
  card.is_slowed_down = true;
  after(30s);
  EXPECT_THAT(warnings(), IsEmpty());
  card.links.pcie_width = 8;
  EXPECT_EQ(in_the_end(), "");
  EXPECT_THAT(warnings(), ElementsAre("slowdown", "pcie-width"));
  EXPECT_EQ(fitness(), gpu::Fitness::Unsettled);
  card.is_slowed_down = false;
  card.links.pcie_width = 16;
  in_the_end();
  EXPECT_THAT(warnings(), IsEmpty());
}

TEST_F(HealthPolicy, OnlyAFabricThatHasFailedIsAFault) {
  card.links.fabric = gpu::FabricState::Joining;
  EXPECT_EQ(in_the_end(), "");
  EXPECT_THAT(warnings(), ElementsAre("fabric"));
  card.links.fabric = gpu::FabricState::Failed;
  EXPECT_EQ(in_the_end(), "fabric Inspect");
  EXPECT_THAT(record.strikes, IsEmpty());
  card.links.fabric = gpu::FabricState::Joined;
  EXPECT_EQ(in_the_end(), "");
}

TEST_F(HealthPolicy, ASignForAReturnOutranksAnyOtherFault) {
  xid(79);
  card.readings[Field::RetiredForUncorrected] = 63;
  EXPECT_EQ(after(1s), "worn-memory Inspect");
  EXPECT_TRUE(record.fault && record.fault->needs_replacement());
}

TEST_F(HealthPolicy, ACardThatFailsAgainAfterEachResetNeedsReplacing) {
  for (int round = 0; round < 2; ++round) {
    xid(119);
    EXPECT_EQ(fitness(), gpu::Fitness::Unfit);
    observe_reset(record, policy, card.sampled);
    EXPECT_EQ(after(1s), "xid-119 None");
    EXPECT_EQ(fitness(), gpu::Fitness::Fit);
  }
  xid(119);
  EXPECT_EQ(fault(), "xid-119 Inspect");
}

TEST_F(HealthPolicy, ACardIsNotLostJustAfterItsOwnReset) {
  observe_reset(record, policy, card.sampled);
  observe_loss(record, policy, card.sampled + 1s);
  EXPECT_EQ(fault(), "");
  observe_loss(record, policy, card.sampled + policy.settle_time);
  EXPECT_EQ(fault(), "lost Reset");
}

RC_GTEST_FIXTURE_PROP(HealthPolicy, AFatalErrorIsAFaultExactlyUntilItsRemedy, ()) {
  policy = {.recovery_period = 0s, .strikes = 0};
  card.readings[Field::RecoveryAction] = 0;
  FaultAction owed = FaultAction::None;
  for (int count = pick(40); count > 0; --count) {
    const int event = pick(6);
    if (event == 0) {
      xid(pick_from(std::array{46U, 48U, 109U, 119U}));
      owed = std::max(owed, FaultAction::Reset);
    } else if (event == 1) {
      xid(79);
      owed = FaultAction::Reboot;
    } else if (event == 2) {
      observe_reset(record, policy, card.sampled);
      if (owed == FaultAction::Reset) owed = FaultAction::None;
    } else if (event == 3) {
      observe_boot(record, std::to_string(count));
      owed = FaultAction::None;
    } else if (event == 4) {
      record = must(gpu::decode_health(gpu::encode({{"GPU-a", record}}))).at("GPU-a");
    } else {
      xid(pick_from(std::array{8U, 13U, 63U, 94U, 145U}));
    }
    card.readings[Field::Energy] += pick(50);
    after(pick(20) * 1min);
    RC_ASSERT(record.fault.has_value() == (owed != FaultAction::None));
    RC_ASSERT(record.fault.value_or(gpu::GpuFault{}).action == owed);
  }
}

TEST(HealthReportWrites, ACountThatRisesFastIsWrittenOnlyAtPowersOfTen) {
  const auto with = [](std::int64_t corrected) {
    return api::HealthReportStatus{.cards = {{.id = "GPU-a", .facts = {.corrected_ecc_errors = corrected}}}};
  };
  EXPECT_FALSE(agent::is_worth_writing(with(100), with(999)));
  EXPECT_TRUE(agent::is_worth_writing(with(999), with(1000)));
  EXPECT_TRUE(agent::is_worth_writing(with(0), with(1)));
}

}  // namespace
}  // namespace dray::test
