// The agent in place of dcgm-exporter, on the stand-in for NVML.

#include <csignal>
#include <cstdlib>

#include "agent/options.h"
#include "base/text.h"
#include "gpu/counters.h"
#include "nvml/backend.h"
#include "nvml/clock_events.h"
#include "support/agent.h"
#include "support/property.h"

namespace dray::test {
namespace {

namespace hw = dray::gpu;

class AsDcgmExporter : public testing::Test {
 protected:
  void give(std::initializer_list<std::string_view> lines) const {
    for (const std::string_view line : lines) agent.script(fmt::format("gpu0.{}", line));
  }

  /// Starts the agent with these gauges, which follow "DCGM_", and the counter that `await_sample` needs.
  void start_with(const std::vector<std::string>& names, std::string rows = "") {
    for (const std::string& name : names) rows += fmt::format("DCGM_{}, gauge,\n", name);
    agent.start_sampling({"-f", agent.files.write("counters.csv", rows + "DCGM_FI_DEV_PCIE_REPLAY_COUNTER, counter,")});
    agent.await_sample();
  }

  void expect_exported(const api::Named<double>& expected) {
    std::vector<std::string> names;
    for (const auto& [name, value] : expected) names.push_back("FI_" + name);
    start_with(names);
    for (const auto& [name, value] : expected)
      EXPECT_THAT(agent.values("DCGM_FI_" + name, {"gpu='0'"}), ElementsAre(value)) << name;
  }

  Agent agent;
};

TEST_F(AsDcgmExporter, HasTheDefaultsOf49InBaseUnits) {
  give({"clock1 1980",
        "clock2 2619",
        "field82 52",
        "replays 3",
        "utilization 57 20",
        "encoder 4",
        "decoder 5",
        "license 1",
        "field142 6",
        "field143 7",
        "field145 0",
        "field138 10",
        "field139 10",
        "memory 85899345920 83886080000 1048641536 524288000",
        "gpm 1",
        "gpm1 50",
        "gpm5 25",
        "gpm10 75",
        "gpm20 2",
        "gpm21 3"});
  agent.start_sampling({"--default-counters", "4.9"});
  const api::Named<double> expected{{"DEV_SM_CLOCK_HERTZ", 1980e6},
                                    {"DEV_MEMORY_CLOCK_HERTZ", 2619e6},
                                    {"DEV_MEMORY_TEMP_CELSIUS", 52},
                                    {"DEV_GPU_TEMP_CELSIUS", 41},
                                    {"DEV_BOARD_POWER_WATTS", 300},
                                    {"DEV_GPU_ENERGY_JOULES_TOTAL", 5},
                                    {"DEV_PCIE_REPLAY_TOTAL", 3},
                                    {"DEV_GPU_UTIL_RATIO", 0.57},
                                    {"DEV_MEMORY_UTIL_RATIO", 0.2},
                                    {"DEV_ENC_UTIL_RATIO", 0.04},
                                    {"DEV_DEC_UTIL_RATIO", 0.05},
                                    {"DEV_XID_ERROR", 0},
                                    {"DEV_FB_CAPACITY_BYTES", 85899345920},
                                    {"DEV_FB_FREE_BYTES", 83886080000},
                                    {"DEV_FB_USED_BYTES", 1048641536},
                                    {"DEV_FB_RESERVED_BYTES", 524288000},
                                    {"DEV_NVLINK_THROUGHPUT_BYTES_PER_SECOND", 0},
                                    {"DEV_VGPU_LICENSE_STATUS", 1},
                                    {"DEV_ROW_REMAP_UNCORRECTABLE_TOTAL", 7},
                                    {"DEV_ROW_REMAP_CORRECTABLE_TOTAL", 6},
                                    {"DEV_ROW_REMAP_FAILED", 0},
                                    {"PROF_GR_ENGINE_UTIL_RATIO", 0.5},
                                    {"PROF_TENSOR_UTIL_RATIO", 0.25},
                                    {"PROF_DRAM_UTIL_RATIO", 0.75},
                                    {"PROF_PCIE_TX_BYTES", 2097152},
                                    {"PROF_PCIE_RX_BYTES", 3145728}};
  EXPECT_THAT(hw::default_counters(hw::ExporterVersion::V49).metrics, SizeIs(expected.size()));
  for (const auto& [name, value] : expected)
    ASSERT_TRUE(agent.shows("DCGM_FI_" + name, {"gpu='0'", "DCGM_FI_SYSTEM_DRIVER_VERSION='580.95.05'"}, {value}))
        << name;
}

TEST_F(AsDcgmExporter, ExportsThrottlingAndNvlinkErrors) {
  give({"clock_reasons 36", "field74 1500000000", "field77 7", "field270 8", "field38 11", "field45 12", "field52 13",
        "field59 14", "field33 15", "field119 16", "field163 17", "field214 1", "field214.4294967295 18"});
  expect_exported({{"DEV_CLOCK_THROTTLE_REASONS", 36},
                   {"DEV_CLOCKS_EVENT_REASONS", 36},
                   {"DEV_GPU_POWER_THROTTLE_SECONDS_TOTAL", 1.5},
                   {"DEV_BOARD_LIMIT_VIOLATION", 7},
                   {"DEV_CLOCKS_EVENT_REASON_HW_THERM_SLOWDOWN_NS", 8},
                   {"DEV_NVLINK_CRC_FLIT_ERROR_COUNT_TOTAL", 11},
                   {"DEV_NVLINK_CRC_DATA_ERROR_TOTAL", 12},
                   {"DEV_NVLINK_REPLAY_ERROR_COUNT_TOTAL", 13},
                   {"DEV_NVLINK_RECOVERY_ERROR_COUNT_TOTAL", 14},
                   {"DEV_NVLINK_CRC_FLIT_ERROR_COUNT_L1", 15},
                   {"DEV_NVLINK_RECOVERY_ERROR_L11_TOTAL", 16},
                   {"DEV_NVLINK_ERROR_DL_CRC", 17},
                   {"DEV_NVLINK_RECOVERY_FAILED_TOTAL", 18}});
  EXPECT_THAT(agent.values("DCGM_FI_DEV_NVLINK_ERROR_DL_CRC", {"gpu='1'"}), IsEmpty()) << "unsupported is not zero";
}

TEST_F(AsDcgmExporter, ExportsLimitsModesAndMemoryInTheirUnits) {
  agent.script("system.cuda 13000");
  give({"pstate 2",
        "max_clock1 1980",
        "application_clock2 1593",
        "threshold1 89",
        "margin 40",
        "fan 35",
        "power_limit_range 200000 700000",
        "field186 310500",
        "memory 1100 750 250 100",
        "bar1 4194304 3145728 1048576",
        "field12 3",
        "spare_rows 640 4 3 2 1",
        "pcie_generation 5",
        "pcie_width 16",
        "pcie_throughput1 77",
        "capability 9 0",
        "persistence 1",
        "fabric 3 999 2",
        "gpm 1",
        "gpm61 2",
        "gpm64 3",
        "gpm31 50"});
  expect_exported({{"DEV_PSTATE", 2},
                   {"DEV_MAX_SM_CLOCK", 1980},
                   {"DEV_MEMORY_APP_CLOCK_HERTZ", 1593e6},
                   {"DEV_SLOWDOWN_TEMP", 89},
                   {"DEV_GPU_TEMP_MARGIN_CELSIUS", 40},
                   {"DEV_FAN_SPEED_RATIO", 0.35},
                   {"DEV_POWER_MGMT_LIMIT_MIN", 200},
                   {"DEV_POWER_MGMT_LIMIT_MAX", 700},
                   {"DEV_POWER_USAGE_INSTANT", 310.5},
                   {"DEV_FB_USED_PERCENT", 0.25},
                   {"DEV_BAR1_USED", 1},
                   {"DEV_BAR1_FREE_BYTES", 3145728},
                   {"DEV_ECC_DBE_VOL_DEV", 3},
                   {"DEV_BANK_REMAP_AVAIL_LOW", 2},
                   {"DEV_PCIE_LINK_GEN", 5},
                   {"DEV_PCIE_LINK_WIDTH", 16},
                   {"DEV_PCIE_RX_THROUGHPUT", 77},
                   {"DEV_CUDA_COMPUTE_CAPABILITY", 9 << 16},
                   {"DEV_PERSISTENCE_MODE", 1},
                   {"DEV_FABRIC_MANAGER_STATUS", 4},
                   {"DEV_FABRIC_HEALTH_SUMMARY", 2},
                   {"DEV_COUNT", 2},
                   {"CUDA_DRIVER_VERSION", 13000},
                   {"PROF_NVLINK_TX_BYTES", 2097152},
                   {"PROF_NVLINK_L1_RX_BYTES", 3145728},
                   {"PROF_NVDEC1_ACTIVE", 0.5}});
}

TEST_F(AsDcgmExporter, TurnsTextsAndNumbersIntoLabels) {
  give({"brand 14", "inforom1 7.16", "max_clock1 1980"});
  start_with({"FI_DEV_GPU_TEMP"},
             "DCGM_FI_DEV_BRAND,label,\nDCGM_FI_DEV_ECC_INFOROM_VER,label,\n"
             "DCGM_FI_DEV_MINOR_NUMBER,label,\nDCGM_FI_DEV_SM_MAX_CLOCK_HERTZ,label,\n");
  EXPECT_THAT(
      agent.values("DCGM_FI_DEV_GPU_TEMP", {"BRAND='NVIDIA'", "VER='7.16'", "NUMBER='1'", "HERTZ='1980000000'"}),
      ElementsAre(41));
}

TEST_F(AsDcgmExporter, CountsClockEventsAndXidsAndNamesPeers) {
  give({"clock_reasons 1", "gpu1.peer 3"});
  agent.script("gpu1.clock_reasons 0");
  start_with({"EXP_CLOCK_EVENTS_COUNT", "EXP_CLOCK_EVENTS_TOTAL", "EXP_XID_ERRORS_TOTAL", "EXP_P2P_STATUS"});
  agent.script("gpu0.clock_reasons 5\nxid 1 31\nxid 1 31");
  EXPECT_TRUE(agent.shows("DCGM_EXP_CLOCK_EVENTS_TOTAL", {"gpu='0'", "clock_event='power_cap'"}, {1}));
  EXPECT_THAT(agent.values("DCGM_EXP_CLOCK_EVENTS_COUNT", {"gpu='0'", "window_size_in_ms='300000',clock_event="}),
              SizeIs(2));
  EXPECT_THAT(agent.values("DCGM_EXP_CLOCK_EVENTS_COUNT", {"gpu='1'"}), ElementsAre(0));
  EXPECT_TRUE(agent.shows("DCGM_EXP_XID_ERRORS_TOTAL", {"xid='31'"}, {2}));
  EXPECT_THAT(agent.values("DCGM_EXP_P2P_STATUS", {"peer_gpu='1',link_status='TopologyNotSupported'"}), ElementsAre(3));
}

TEST_F(AsDcgmExporter, TheXidGaugeShowsTheCauseAlsoOnceTheCardIsLost) {
  const std::vector<std::string> labels{
      "gpu='0',UUID='GPU-n1-0',pci_bus_id='00000000:3B:00.0',device='nvidia0',modelName='NVIDIA H100',Hostname='n1',"
      "DCGM_FI_DRIVER_VERSION='580.95.05',err_code='79'"};
  agent.start_sampling();
  agent.script("xid 0 31\nxid 0 79\nxid 0 45\nxid 0 154\nxid 1 154");
  ASSERT_TRUE(agent.shows("dray_gpu_xid_errors_total", {"xid='154'"}, {1, 1}));
  EXPECT_THAT(agent.values("DCGM_FI_DEV_XID_ERRORS", labels), ElementsAre(79));
  EXPECT_THAT(agent.values("DCGM_FI_DEV_XID_ERRORS", {"gpu='1'"}), ElementsAre(154)) << "it follows nothing";

  give({"status 15"});
  ASSERT_TRUE(agent.shows("DCGM_FI_DEV_GPU_TEMP", {"gpu='0'"}, {}));
  EXPECT_THAT(agent.values("DCGM_FI_DEV_XID_ERRORS", labels), ElementsAre(79));
  agent.process->signal(SIGTERM);
  ASSERT_EQ(agent.process->wait().status, 0);
  agent.start_sampling();
  EXPECT_TRUE(agent.shows("DCGM_FI_DEV_XID_ERRORS", labels, {79}));
}

TEST_F(AsDcgmExporter, TheXidGaugeKeepsTheXidOfAFaultWhateverFollows) {
  agent.start_sampling();
  agent.script("xid 0 79\nxid 0 154\nxid 0 43\nxid 1 31\nxid 1 43");
  ASSERT_TRUE(agent.shows("dray_gpu_xid_errors_total", {"xid='43'"}, {1, 1}));
  EXPECT_THAT(agent.values("DCGM_FI_DEV_XID_ERRORS"), ElementsAre(79, 43));
}

TEST_F(AsDcgmExporter, TakesTheAddressFromTheConfigFileUnlessAFlagGivesOne) {
  const std::string file = agent.files.write("exporter.yaml", R"(outputs: {prometheus: {listen: "127.0.0.3:0"}})");
  const auto host_with = [](const std::vector<std::string>& flags) {
    return must(dray::agent::parse_options(flags)).value_or(dray::agent::Options{}).server.address.host;
  };
  EXPECT_EQ(host_with({"--config-file", file}), "127.0.0.3");
  EXPECT_EQ(host_with({"--config-file", file, "-a", "127.0.0.1:0"}), "127.0.0.1");
}

TEST_F(AsDcgmExporter, TakesTheCountersFromTheConfigFileUnlessAFlagGivesThem) {
  const std::string absolute = agent.files.write("heat.csv", "DCGM_FI_DEV_GPU_TEMP_CELSIUS, gauge,");
  for (const std::string& text : {std::string("metrics: [{file: heat.csv}]"), "metrics: {file: " + absolute + "}"}) {
    agent.start_sampling({"--config-file", agent.files.write("exporter.yaml", text)});
    EXPECT_TRUE(agent.shows("DCGM_FI_DEV_GPU_TEMP_CELSIUS", {}, {41, 41})) << text;
  }
  agent.start_sampling({"--config-file", agent.files.path("exporter.yaml"), "-f",
                        agent.files.write("power.csv", "DCGM_FI_DEV_POWER_USAGE, gauge,")});
  EXPECT_TRUE(agent.shows("DCGM_FI_DEV_POWER_USAGE", {}, {300, 300}));
  EXPECT_THAT(agent.values("DCGM_FI_DEV_GPU_TEMP_CELSIUS"), IsEmpty());
}

TEST_F(AsDcgmExporter, SaysWhichCountersStandInForTheFileOfTheExportersImage) {
  const std::string file = "/etc/dcgm-exporter/default-counters.csv";
  if (std::filesystem::exists(file)) GTEST_SKIP() << "this machine has " << file;
  for (const std::string version : {"4.8", "4.9"}) {
    agent.start({"-f", file, "--default-counters", version});
    EXPECT_TRUE(agent.logs("the defaults of dcgm-exporter " + version));
  }
}

TEST_F(AsDcgmExporter, TakesTheFlagsOf49) {
  agent.start_sampling({"--container-labels", "--container-runtime-socket=/run/x.sock", "--enable-exporter-metrics",
                        "--watch-max-keep-age=1m", "--watch-max-keep-samples=0", "--web-write-timeout=0s"});
  EXPECT_THAT(agent.process->so_far().err,
              AllOf(HasSubstr("--container-labels (DCGM_EXPORTER_CONTAINER_LABELS) is not honoured"),
                    HasSubstr("--watch-max-keep-age"), Not(HasSubstr("--watch-max-keep-samples")),
                    HasSubstr("--web-write-timeout cannot be turned off, and stays at 30s")));
  const auto options =
      must(dray::agent::parse_options({"--web-read-timeout=2s", "--web-write-timeout=1m", "--max-concurrent-scrapes=3",
                                       "--clock-events-count-window-size=5000"}))
          .value_or(dray::agent::Options{});
  EXPECT_EQ(options.server.read_timeout, 2s);
  EXPECT_EQ(options.server.write_timeout, 1min);
  EXPECT_EQ(options.server.max_concurrent_scrapes, 3);
  EXPECT_EQ(options.sampling.clock_event_window, 5s);
}

TEST_F(AsDcgmExporter, ReadsOnlyTheOptionalFieldsThatAreWantedAndRatesOfSingleLinks) {
  const hw::Field third_link = part_of(hw::Field::NvlinkBytesPerSecond, 3);
  give({"pstate 2", "max_clock1 1980", "field138 0", "field139 0"});
  setenv("DRAY_NVML_SCRIPT", agent.files.path("script").c_str(), 1);  // NOLINT(concurrency-mt-unsafe): one thread
  const nvml::Sampling sampling{.fields = std::set<hw::AnyField>{hw::Field::PerformanceState, third_link}};
  const auto backend = must(nvml::backend_factory({DRAY_NVML_DIR "/current/libnvidia-ml.so.1"}, sampling).open());
  EXPECT_FALSE(must(backend->read(0, Time())).reading(third_link));
  give({"field138 9000", "field139 1000", "field138.3 30", "field139.3 10"});
  const hw::Card card = must(backend->read(0, Time(2s)));
  EXPECT_EQ(card.reading(hw::Field::NvlinkRate), 5);
  EXPECT_EQ(card.reading(hw::Field::NvlinkBytesPerSecond), 5000 * 1024);
  EXPECT_EQ(card.reading(third_link), 20 * 1024);
  EXPECT_EQ(card.reading(hw::Field::PerformanceState), 2);
  EXPECT_FALSE(card.reading(hw::Field::MaxSmClock));
}

TEST(ClockEvents, TheWindowCountsSamplesAndTheTotalCountsBeginnings) {
  nvml::ClockEventCounter counter;
  hw::Card card;
  Time now;
  for (const double reasons : {4, 0, 4, 4, 0, 4}) {
    now += 10s;
    card = {};
    card.sampled = now;
    card.readings[hw::Field::ClockReasons] = reasons;
    counter.update(25s, card);
  }
  EXPECT_EQ(card.reading(part_of(hw::Field::RecentClockEvents, 2)), 2);
  EXPECT_EQ(card.reading(part_of(hw::Field::ClockEvents, 2)), 2);
}

TEST(CounterNames, OnlyANameThatDcgmLacksIsTakenForATypo) {
  for (const auto& [name, warning] : api::Named<std::string>{
           {"DCGM_EXP_GPU_HEALTH_STATUS", "only DCGM can give DCGM_EXP_GPU_HEALTH_STATUS, so it is left out"},
           {"DCGM_FI_DEV_CPU_TEMP_CURRENT", "only DCGM can give DCGM_FI_DEV_CPU_TEMP_CURRENT, so it is left out"},
           {"DCGM_FI_DEV_ECC_SBE_VOL_SRM", "is a field of DCGM that dray does not read, so it is left out"},
           {"DCGM_FI_DEV_POWER_USEAGE", "did you mean DCGM_FI_DEV_POWER_USAGE?"}})
    EXPECT_THAT(must(hw::parse_counters(name + ", gauge, x")).warnings, Contains(testing::EndsWith(warning)));
}

RC_GTEST_PROP(CounterNames, EachIsExportedAsWrittenInEitherCase, ()) {
  static const auto names = hw::exported_names();
  const auto& [name, meaning] = *std::next(names.begin(), pick(static_cast<int>(names.size())));
  const std::string written = pick(2) == 0 ? name : to_lower(name);
  const hw::Counters counters = must(hw::parse_counters(written + ", label, x\r\n"));
  RC_ASSERT(counters.labels.at(0).name == written);
  RC_ASSERT(counters.fields().contains(meaning.field));
}

}  // namespace
}  // namespace dray::test
