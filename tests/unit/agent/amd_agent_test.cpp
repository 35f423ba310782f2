// dray-agent, outside Kubernetes, on a node with AMD cards.

#include <csignal>

#include <sys/stat.h>

#include "gpu/health.h"
#include "support/agent.h"
#include "support/amd_tree.h"

namespace dray::test {
namespace {

constexpr const char* first = "0000:15:00.0";
constexpr const char* second = "0000:25:00.0";

class AmdAgent : public testing::Test {
 protected:
  AmdAgent() {
    tree.add_card(first, 0, "00000000000000a1");
    tree.add_card(second, 8, "00000000000000b2");
  }

  void start(std::vector<std::string> flags = {}) {
    flags.insert(flags.end(), {"--recovery-period", "0s", "--settle-time", "300ms", "--max-strikes", "0"});
    agent.start(std::move(flags));
    ASSERT_TRUE(agent.logs("amdgpu shows"));
    ASSERT_TRUE(agent.follows_kernel_log());
  }
  void start_beside_nvidia(std::vector<std::string> flags = {}) {
    tree.add_nvidia_card("0000:3b:00.0");
    start(std::move(flags));
    ASSERT_TRUE(agent.logs("NVML shows 2 GPUs"));
  }
  void log(std::string_view message) { agent.files.append("kmsg", fmt::format("3,{},1,-;{}\n", ++records_, message)); }
  /// Stops the agent, and leaves its state as a person does who removes the card's taint.
  void dismiss_fault(const std::string& card) {
    ASSERT_TRUE(agent.stores("nextKernelRecord"));
    agent.process.reset();
    const std::string file = agent.files.path("state/health.json");
    gpu::HealthRecords records = must(gpu::decode_health(must(os::read_file(file))));
    observe_dismissal(records.at(card));
    must(os::write_file(file, gpu::encode(records)));
  }
  /// Returns once each AMD card has been read anew. The first change may come in the middle of a round.
  void await_rounds() {
    for (int round = 0; round < 3; ++round) {
      tree.set(second, "pcie_replay_count", std::to_string(++marks_));
      ASSERT_TRUE(agent.shows("amd_pcie_replay_count", {second}, {static_cast<double>(marks_)}));
    }
  }
  /// Whoever opens the file from now on waits for good.
  void make_hang(const std::string& address, const std::string& file) const {
    ASSERT_EQ(mkfifo(tree.path(address, "pipe").c_str(), 0600), 0);
    rename(tree.path(address, "pipe"), tree.path(address, file));
  }
  /// Waits until this is the node's only fault.
  [[nodiscard]] testing::AssertionResult needs(const std::string& card, const std::string& fault,
                                               const std::string& action) const {
    auto result = agent.shows("dray_gpu_fault", {card, "fault='" + fault + "'"}, {1});
    if (result) result = agent.shows("dray_gpu_action_needed", {card, "action='" + action + "'"}, {1});
    return result ? agent.shows("dray_gpu_fault", {}, {1}) : result;
  }
  [[nodiscard]] bool has_stored_no_fault() const {
    return eventually([&] { return !must(os::read_file(agent.files.path("state/health.json"))).contains("ailment"); });
  }

  Agent agent;
  AmdTree tree{agent.files.path("sys")};

 private:
  int marks_ = 0;
  int records_ = 0;
};

TEST_F(AmdAgent, ExportsReadingsUnderAmdsNamesAndLeavesOutWhatACardLacks) {
  tree.set(first, "gpu_metrics", GpuMetricsTable(5, 360).put(88, 8, 65536).put(144, 8, 7).put(172, 4, 2).bytes);
  tree.set(second, "hwmon/hwmon7/temp1_input", "48500\n");
  tree.set(second, "hwmon/hwmon7/temp3_input", "0\n");
  start();
  EXPECT_THAT(must(agent.page()),
              HasSubstr(R"(amd_gpu_gfx_activity{gpu_id="0",gpu_partition_id="0",gpu_compute_partition_type="none",)"
                        R"(gpu_memory_partition_type="none",card_model="102-G30211-00",gpu_uuid="00000000000000a1",)"));
  for (const auto& [metric, values] :
       std::initializer_list<std::pair<std::string, std::vector<double>>>{{"gpu_nodes_total", {2}},
                                                                          {"gpu_health", {1, 1}},
                                                                          {"gpu_gfx_activity", {80, 80}},
                                                                          {"gpu_total_vram", {196608, 196608}},
                                                                          {"gpu_used_vram", {1024, 1024}},
                                                                          {"gpu_package_power", {450, 450}},
                                                                          {"gpu_average_package_power", {}},
                                                                          {"gpu_energy_consumed", {1e6}},
                                                                          {"gpu_edge_temperature", {48.5}},
                                                                          {"gpu_junction_temperature", {61, 61}},
                                                                          {"gpu_memory_temperature", {}},
                                                                          {"gpu_ecc_correct_total", {4, 4}},
                                                                          {"gpu_ecc_correct_umc", {3, 3}},
                                                                          {"gpu_ecc_uncorrect_total", {0, 0}},
                                                                          {"pcie_max_speed", {32, 32}},
                                                                          {"pcie_speed", {}},
                                                                          {"pcie_recovery_count", {7}},
                                                                          {"pcie_nack_sent_count", {}},
                                                                          {"pcie_nack_received_count", {2}}})
    EXPECT_EQ(agent.values("amd_" + metric, {"hostname='n1'"}), values) << metric;
  EXPECT_THAT(agent.values("dray_gpu_power_watts", {"device='card8'"}), ElementsAre(450));
  EXPECT_THAT(must(agent.page()), Not(HasSubstr("DCGM_")));
}

TEST_F(AmdAgent, APartitionHasItsOwnMemoryAndDiesAndTheFirstHasTheCardsReadings) {
  tree.split_card(first, 1);
  tree.add_platform_device(2);
  tree.add_process(70, 1, 2U << 20U);
  tree.set(first, "gpu_metrics",
           GpuMetricsTable(7, 2208).put(344, 4, 10).put(348, 4, 20).put(576, 4, 90).put(580, 4, 100).bytes);
  start({"--amd-metric-prefix", "x_"});
  EXPECT_THAT(agent.values("x_gpu_nodes_total"), ElementsAre(3));
  EXPECT_THAT(agent.values("x_gpu_used_vram", {"'dpx'", "'nps2'"}), ElementsAre(0, 2));
  EXPECT_THAT(agent.values("x_gpu_gfx_busy_instantaneous", {"gpu_partition_id='1'"}), ElementsAre(90, 100));
  EXPECT_THAT(agent.values("x_gpu_package_power", {first}), ElementsAre(450));
  EXPECT_THAT(agent.values("x_gpu_health", {"gpu_id='2'", second}), ElementsAre(1));
}

TEST_F(AmdAgent, TextFromSysfsStaysInsideItsLabel) {
  tree.set(first, "product_name", "a\"} 1\nforged 1\x1b[2J");
  start();
  EXPECT_THAT(must(agent.page()),
              AllOf(HasSubstr(R"(card_series="a\"} 1)"), Not(HasSubstr("\nforged")), Not(HasSubstr("\x1b"))));
}

TEST_F(AmdAgent, DoesNotAskForNvmlOnANodeWithOnlyAmdCards) {
  for (const char* flag : {"--nvml=true", "--nvml=false"}) {
    start({flag, "--nvml-library", "absent.so"});
    EXPECT_EQ(agent.page("/health"), "OK\nNVML is not used\namdgpu shows 2 GPUs\n");
    EXPECT_THAT(agent.values("dray_agent_source_up"), Each(1));
    EXPECT_THAT(must(agent.page()), Not(HasSubstr("nvml")));
  }
}

TEST_F(AmdAgent, TheFlagTurnsOffBothSysfsAndTheKernelsLines) {
  tree.add_nvidia_card("0000:3b:00.0");
  agent.start_sampling({"--amdgpu=false"});
  ASSERT_TRUE(agent.follows_kernel_log());
  log("amdgpu 0000:15:00.0: amdgpu: GPU reset(1) failed");
  log("NVRM: Xid (PCI:0000:3b:00): 79, pid=1");
  ASSERT_TRUE(needs("GPU-n1-0", "xid-79", "Reboot"));
  EXPECT_THAT(must(agent.page()), AllOf(Not(HasSubstr("amd")), Not(HasSubstr("dead-gpu"))));
}

TEST(AgentWithoutAmdCards, SaysNothingOfAmdUntilTheDriverHasACard) {
  Agent agent;
  agent.start_sampling();
  agent.await_sample();
  EXPECT_THAT(must(agent.page()) + must(agent.page("/health")),
              AllOf(Not(HasSubstr("amd_")), Not(HasSubstr("amdgpu"))));
  AmdTree(agent.files.path("sys")).add_card(first, 0, "a1");
  EXPECT_TRUE(agent.shows("amd_gpu_health", {}, {1}));
}

TEST_F(AmdAgent, ReadsNoSensorOfASleepingCard) {
  tree.set(first, "power/runtime_status", "suspended\n");
  for (const char* file : {"gpu_busy_percent", "gpu_metrics", "config", "current_link_speed",
                           "hwmon/hwmon7/temp2_input", "ras/umc_err_count"})
    make_hang(first, file);
  start();
  await_rounds();
  EXPECT_THAT(agent.values("amd_gpu_health"), ElementsAre(1, 1));
  EXPECT_THAT(agent.values("amd_gpu_gfx_activity", {first}), IsEmpty());
  EXPECT_THAT(agent.values("dray_gpu_power_watts", {first}), IsEmpty());
}

TEST_F(AmdAgent, ACardThatCannotBeReadForNowIsNeitherLostNorHealthy) {
  start();
  tree.set(first, "power/runtime_status", "resuming\n");
  await_rounds();
  EXPECT_THAT(agent.values("amd_gpu_health", {first}), IsEmpty());
  EXPECT_THAT(agent.values("dray_gpu_fault"), IsEmpty());
}

TEST_F(AmdAgent, AnUncorrectableErrorLastsUntilAReboot) {
  tree.set(first, "ras/gfx_err_count", "ue: 1\nce: 1\n");
  start();
  ASSERT_TRUE(needs(first, "ecc", "Reboot"));
  EXPECT_THAT(agent.values("amd_gpu_health"), ElementsAre(0, 1));
  ASSERT_TRUE(agent.stores("ailment"));
  tree.set(first, "ras/gfx_err_count", "ue: 0\nce: 0\n");
  start();
  await_rounds();
  EXPECT_TRUE(needs(first, "ecc", "Reboot"));
  agent.reboot();
  tree.set(first, "power/runtime_status", "suspended\n");
  start();
  EXPECT_TRUE(agent.shows("amd_gpu_health", {}, {1, 1}));
}

TEST_F(AmdAgent, CountsThatAreInaccessibleAreNotZero) {
  start();
  tree.set(first, "ras/umc_err_count", "Query currently inaccessible\n");
  EXPECT_TRUE(agent.shows("amd_gpu_ecc_uncorrect_total", {first}, {}));
}

TEST_F(AmdAgent, EachSignInSysfsIsAFaultWhileItLasts) {
  std::string retired;
  for (int page = 0; page < 200; ++page) retired += fmt::format("0x{:08x} : 0x00001000 : R\n", page);
  start();
  for (const auto& [file, sign, fault, action, cure] : std::initializer_list<std::array<std::string, 5>>{
           {"ras/gpu_vram_bad_pages", "0x00000001 : 0x00001000 : P\n", "remap-pending", "Reboot", retired},
           {"config", std::string(64, '\xff'), "lost", "Reboot", "\x02\x10\xa1\x74"},
           {"power/runtime_status", "error\n", "lost", "Reboot", "active\n"}}) {
    tree.set(first, file, sign);
    ASSERT_TRUE(needs(first, fault, action));
    tree.set(first, file, cure);
    ASSERT_TRUE(agent.shows("amd_gpu_health", {}, {1, 1}));
  }
}

TEST_F(AmdAgent, AFailedResetIsAFaultAndAHungJobAWarning) {
  start();
  log("amdgpu 0000:15:00.0: amdgpu: ring gfx_0.0.0 timeout, signaled seq=1, emitted seq=3");
  log("amdgpu 0000:25:00.0: amdgpu: GPU reset(2) failed");
  EXPECT_TRUE(needs(second, "reset-failed", "Reboot"));
  EXPECT_THAT(agent.values("dray_gpu_warning", {first, "ring-timeout"}), ElementsAre(1));
  EXPECT_THAT(agent.values("dray_gpu_xid_errors_total"), IsEmpty());
  ASSERT_TRUE(agent.stores("ailment"));
  start();
  EXPECT_TRUE(needs(second, "reset-failed", "Reboot"));
}

TEST_F(AmdAgent, ACardThatVanishesIsMissedAndOneInAVirtualMachineIsNot) {
  start();
  ASSERT_TRUE(agent.stores(second));
  agent.process.reset();
  tree.rebind(second, "vfio-pci");
  tree.remove_card(first);
  start();
  EXPECT_TRUE(needs(first, "missing", "Reboot"));
  EXPECT_THAT(agent.values("amd_gpu_health", {"gpu_uuid='00000000000000a1'"}), ElementsAre(0));
}

TEST_F(AmdAgent, ANewCardInTheSlotDoesNotInheritTheFault) {
  start();
  log("amdgpu 0000:15:00.0: amdgpu: Saved bad pages 1024 reaches threshold value 1024");
  ASSERT_TRUE(needs(first, "bad-page-limit", "Inspect"));
  tree.set(first, "unique_id", "00000000000000c3\n");
  EXPECT_TRUE(agent.shows("amd_gpu_health", {"00000000000000c3"}, {1}));
}

TEST_F(AmdAgent, APageThatIsListedAsNotRetiredOnlyWarnsAndCountsAsRetired) {
  tree.set(first, "ras/gpu_vram_bad_pages", "0x00000001 : 0x00001000 : R\n0x00000002 : 0x00001000 : F\n");
  start();
  ASSERT_TRUE(agent.shows("dray_gpu_warning", {first, "bad-page"}, {1}));
  EXPECT_THAT(agent.values("dray_gpu_fault"), IsEmpty());
  EXPECT_TRUE(agent.stores(R"("retiredPages":2)"));
}

TEST_F(AmdAgent, TheFirstCountAfterARebootForAFaultIsTheBaselineHoweverLateItComes) {
  tree.set(first, "ras/gfx_err_count", "ue: 1\nce: 1\n");
  start();
  ASSERT_TRUE(agent.stores("ailment"));
  agent.reboot();
  tree.set(first, "power/runtime_status", "suspended\n");
  start();
  ASSERT_TRUE(has_stored_no_fault());

  start();
  tree.set(first, "power/runtime_status", "active\n");
  await_rounds();
  await_rounds();
  EXPECT_THAT(agent.values("dray_gpu_fault"), IsEmpty());
  tree.set(first, "ras/gfx_err_count", "ue: 2\nce: 1\n");
  EXPECT_TRUE(needs(first, "ecc", "Reboot"));
}

TEST_F(AmdAgent, ACardWhoseSerialNumberCannotBeReadIsStillTheSameCard) {
  tree.set(first, "serial_number", "S1\n");
  start();
  log("amdgpu 0000:15:00.0: amdgpu: GPU reset(2) failed");
  ASSERT_TRUE(agent.stores("ailment"));
  tree.set(first, "serial_number", "\n");
  await_rounds();
  EXPECT_THAT(agent.values("amd_gpu_health", {"gpu_uuid='S1'"}), ElementsAre(0));

  start();
  await_rounds();
  EXPECT_TRUE(needs(first, "reset-failed", "Reboot"));
  EXPECT_TRUE(agent.stores(R"("serial":"S1")"));
  tree.set(first, "serial_number", "S2\n");
  EXPECT_TRUE(agent.shows("amd_gpu_health", {"gpu_uuid='S2'"}, {1}));
}

TEST_F(AmdAgent, ACardWithTooManyBadPagesStaysOutAfterAReboot) {
  log("amdgpu 0000:15:00.0: amdgpu: RAS records:300 exceed threshold:256");
  log("amdgpu 0000:15:00.0: amdgpu: GPU reset(1) succeeded!");
  start();
  ASSERT_TRUE(needs(first, "bad-page-limit", "Inspect"));
  ASSERT_TRUE(agent.stores("ailment"));
  agent.reboot();
  start();
  await_rounds();
  EXPECT_TRUE(needs(first, "bad-page-limit", "Inspect"));
}

TEST_F(AmdAgent, AResetThatFailedBeforeTheAgentStartedCountsUnlessALaterOneSucceeded) {
  log("amdgpu 0000:15:00.0: amdgpu: GPU reset(1) failed");
  log("amdgpu 0000:25:00.0: amdgpu: GPU reset(1) succeeded!");
  log("amdgpu 0000:25:00.0: amdgpu: GPU reset(2) failed");
  log("amdgpu 0000:15:00.0: amdgpu: GPU reset(2) succeeded!");
  start();
  await_rounds();
  EXPECT_TRUE(needs(second, "reset-failed", "Reboot"));
}

TEST_F(AmdAgent, AnOldErrorIsAnnouncedWithoutWaitingForASecondSample) {
  // So many lines take longer to read than the first sample does.
  for (int line = 0; line < 20000; ++line) log("amdgpu 0000:15:00.0: amdgpu: GPU reset(1) failed");
  start({"-c", "1h"});
  EXPECT_TRUE(agent.logs("0000:15:00.0 is unhealthy"));
}

TEST_F(AmdAgent, AnErrorThatIsLoggedBeforeTheDriverListsTheCardCounts) {
  start();
  log("amdgpu 0000:35:00.0: amdgpu: RAS records:300 exceed threshold:256");
  ASSERT_TRUE(agent.shows("dray_gpu_node_warning", {"dead-gpu"}, {1}));
  tree.add_card("0000:35:00.0", 16, "c3");
  EXPECT_TRUE(needs("0000:35:00.0", "bad-page-limit", "Inspect"));
}

TEST_F(AmdAgent, ADismissedFaultComesBackOnlyWithANewLine) {
  start();
  log("amdgpu 0000:15:00.0: amdgpu: GPU reset(1) failed");
  for (int round = 0; round < 2; ++round) {
    ASSERT_TRUE(agent.stores("ailment"));
    dismiss_fault(first);
    start();
    await_rounds();
    EXPECT_THAT(agent.values("dray_gpu_fault"), IsEmpty());

    agent.process.reset();
    log("amdgpu 0000:15:00.0: amdgpu: GPU reset(2) failed");
    start();
    ASSERT_TRUE(needs(first, "reset-failed", "Reboot"));
  }
}

TEST_F(AmdAgent, AnImpossibleReadingHasNoSeries) {
  tree.set(first, "gpu_busy_percent", "65535\n");
  tree.set(first, "mem_busy_percent", "-1\n");
  tree.set(first, "mem_info_vram_used", "206158430209\n");
  tree.set(first, "hwmon/hwmon7/temp2_input", "511000\n");
  tree.set(first, "hwmon/hwmon7/power1_input", "65535000000\n");
  tree.set(first, "hwmon/hwmon7/freq1_input", "65535000000\n");
  tree.set(first, "gpu_metrics", GpuMetricsTable(7, 2208).put(344, 4, 10).put(348, 4, 65535).bytes);
  tree.set(second, "gpu_metrics", GpuMetricsTable(3, 120).put(88, 2, 511).put(90, 2, 55).bytes);
  start();
  ASSERT_TRUE(agent.shows("amd_gpu_total_vram", {first}, {196608}));
  for (const char* metric : {"amd_gpu_gfx_activity", "amd_gpu_umc_activity", "amd_gpu_used_vram", "amd_gpu_free_vram",
                             "amd_gpu_junction_temperature", "amd_gpu_package_power", "amd_gpu_clock",
                             "amd_gpu_gfx_busy_instantaneous", "dray_gpu_utilization_ratio"})
    EXPECT_THAT(agent.values(metric, {first}), IsEmpty()) << metric;
  EXPECT_TRUE(agent.shows("amd_gpu_hbm_temperature", {}, {55}));
}

TEST_F(AmdAgent, BesideNvidiaAHangOfNvmlCostsOnlyNvidiasCard) {
  start_beside_nvidia({"--hang-timeout", "2s"});
  EXPECT_THAT(agent.values("dray_gpu_unhealthy"), ElementsAre(0, 0, 0, 0));
  EXPECT_THAT(agent.values("DCGM_FI_DEV_GPU_TEMP"), SizeIs(2));
  agent.script("nvmlDeviceGetTemperature hang");
  ASSERT_TRUE(needs("GPU-n1-", "lost", "Reset"));
  await_rounds();
  EXPECT_THAT(agent.values("amd_gpu_health"), ElementsAre(1, 1));
}

TEST_F(AmdAgent, BesideNvidiaAHangOfSysfsCostsOnlyAmdsCard) {
  start_beside_nvidia({"--hang-timeout", "2s"});
  make_hang(first, "gpu_busy_percent");
  ASSERT_TRUE(needs(first, "lost", "Reboot"));
  agent.await_sample();
  EXPECT_THAT(agent.values("dray_gpu_unhealthy", {"GPU-n1-"}), ElementsAre(0, 0));
  agent.process->signal(SIGTERM);
  EXPECT_THAT(agent.process->wait().err, HasSubstr("a call to amdgpu still hanging"));
}

TEST_F(AmdAgent, BesideNvidiaAnNvswitchErrorSparesAmdsCards) {
  start_beside_nvidia();
  log("nvidia-nvswitch0: SXid (PCI:0000:07:00.0): 22003, Fatal");
  EXPECT_TRUE(agent.shows("dray_gpu_unhealthy", {"GPU-n1-"}, {1, 1}));
  EXPECT_THAT(agent.values("amd_gpu_health"), ElementsAre(1, 1));
}

TEST(AgentsKernelLog, AStormOfErrorsGivesFewLinesAndWarnings) {
  Agent agent;
  agent.start_sampling();
  ASSERT_TRUE(agent.follows_kernel_log());
  std::string storm;
  for (int bus = 0; bus < 200; ++bus) {
    storm += fmt::format("4,1,1,-;NVRM: Xid (PCI:0001:{:02x}:00): 79, pid=1\n", bus);
    storm += fmt::format("4,1,1,-;NVRM: Xid (PCI:0000:3b:00): {}, pid=1\n", bus % 2 == 0 ? 13 : 31);
  }
  agent.files.append("kmsg", storm);
  ASSERT_TRUE(agent.shows("dray_gpu_xid_errors_total", {}, {100, 100}));
  EXPECT_TRUE(agent.logs("where no GPU answers"));
  EXPECT_LT(std::ranges::count(agent.process->so_far().err, '\n'), 50);
}

}  // namespace
}  // namespace dray::test
