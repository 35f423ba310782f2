// dray-agent outside Kubernetes.

#include "support/agent.h"

#include <csignal>

#include "base/text.h"

namespace dray::test {
namespace {

class AgentAlone : public testing::Test {
 protected:
  [[nodiscard]] testing::AssertionResult has_fault(const std::string& code) const {
    return agent.shows("dray_gpu_fault", {"GPU-n1-0", "fault='" + code + "'"}, {1});
  }
  [[nodiscard]] testing::AssertionResult is_healthy() const { return agent.shows("dray_gpu_unhealthy", {}, {0, 0}); }

  Agent agent;
};

TEST_F(AgentAlone, ExportsTheDefaultSetWithItsTypesUnitsAndLabels) {
  for (const char* line :
       {"clock1 1980", "clock2 2619", "field82 52", "replays 3", "encoder 4", "decoder 5", "license 1", "field142 6",
        "field143 7", "field145 0", "field138 10", "field139 10", "memory 85899345920 83886080000 1048576000 524288000",
        "gpm 1", "gpm1 50", "gpm5 25", "gpm10 75", "gpm20 2", "gpm21 3"})
    agent.script(fmt::format("gpu0.{}", line));
  agent.start_sampling();
  agent.await_sample();
  const std::string page = must(agent.page());
  const std::string labels =
      R"(gpu="0",UUID="GPU-n1-0",pci_bus_id="00000000:3B:00.0",device="nvidia0",modelName="NVIDIA H100",Hostname="n1",DCGM_FI_DRIVER_VERSION="580.95.05")";
  for (const std::string_view row : {"DEV_SM_CLOCK gauge 1980",
                                     "DEV_MEM_CLOCK gauge 2619",
                                     "DEV_MEMORY_TEMP gauge 52",
                                     "DEV_GPU_TEMP gauge 41",
                                     "DEV_POWER_USAGE gauge 300",
                                     "DEV_TOTAL_ENERGY_CONSUMPTION counter 5000",
                                     "DEV_PCIE_REPLAY_COUNTER counter 3",
                                     "DEV_GPU_UTIL gauge 90",
                                     "DEV_MEM_COPY_UTIL gauge 20",
                                     "DEV_ENC_UTIL gauge 4",
                                     "DEV_DEC_UTIL gauge 5",
                                     "DEV_FB_FREE gauge 80000",
                                     "DEV_FB_USED gauge 1000",
                                     "DEV_FB_RESERVED gauge 500",
                                     "DEV_UNCORRECTABLE_REMAPPED_ROWS counter 7",
                                     "DEV_CORRECTABLE_REMAPPED_ROWS counter 6",
                                     "DEV_ROW_REMAP_FAILURE gauge 0",
                                     "DEV_NVLINK_BANDWIDTH_TOTAL counter 0",
                                     "DEV_VGPU_LICENSE_STATUS gauge 1",
                                     "PROF_GR_ENGINE_ACTIVE gauge 0.5",
                                     "PROF_PIPE_TENSOR_ACTIVE gauge 0.25",
                                     "PROF_DRAM_ACTIVE gauge 0.75",
                                     "PROF_PCIE_TX_BYTES gauge 2097152",
                                     "PROF_PCIE_RX_BYTES gauge 3145728"}) {
    const auto cells = split(row, ' ');
    EXPECT_TRUE(page.contains(
        fmt::format("# TYPE DCGM_FI_{0} {1}\nDCGM_FI_{0}{{{2}}} {3}\n", cells[0], cells[1], labels, cells[2])))
        << row;
  }
  EXPECT_THAT(page, HasSubstr("DCGM_FI_DEV_XID_ERRORS{" + labels + R"(,err_code="0",err_msg="No Error"} 0)"));
  EXPECT_THAT(agent.values("DCGM_FI_DEV_SM_CLOCK", {"gpu='1'"}), IsEmpty()) << "unsupported is not zero";
  EXPECT_THAT(agent.values("DCGM_FI_PROF_DRAM_ACTIVE", {"gpu='1'"}), IsEmpty());
  agent.process->signal(SIGTERM);
  EXPECT_EQ(agent.process->wait().status, 0);
}

TEST_F(AgentAlone, AMissingSymbolGivesNoSample) {
  agent.script("gpu0.memory 2097152 1048576 1048576 7");
  agent.start_sampling({}, {{"LD_LIBRARY_PATH", DRAY_NVML_DIR "/old"}});
  EXPECT_THAT(agent.values("DCGM_FI_DEV_GPU_TEMP"), ElementsAre(41, 41));
  EXPECT_THAT(agent.values("DCGM_FI_DEV_FB_USED"), ElementsAre(1));
  for (const char* absent : {"DCGM_FI_DEV_FB_RESERVED", "DCGM_FI_DEV_POWER_USAGE", "DCGM_FI_DEV_XID_ERRORS"})
    EXPECT_THAT(agent.values(absent), IsEmpty()) << absent;
}

TEST_F(AgentAlone, ShowsMigInstancesInPlaceOfTheirCard) {
  agent.script("gpu0.gpm 1");
  for (int index = 0; index < 2; ++index) {
    agent.script(
        fmt::format("gpu0.mig{0}.id {1}\ngpu0.mig{0}.uuid MIG-{0}\ngpu0.mig{0}.name NVIDIA H100 MIG 1g.10gb\n"
                    "gpu0.mig{0}.memory 9 0 {2} 0\ngpu0.mig{0}.gpm1 {3}",
                    index, index + 7, (index + 1) * 1048576, 25 * (index + 1)));
  }
  agent.start_sampling();
  const std::vector<std::string> second{"UUID='GPU-n1-0'", "GPU_I_PROFILE='1g.10gb',GPU_I_ID='8'"};
  EXPECT_TRUE(agent.shows("DCGM_FI_PROF_GR_ENGINE_ACTIVE", second, {0.5}));
  EXPECT_THAT(agent.values("DCGM_FI_DEV_FB_USED", {"gpu='0'"}), ElementsAre(1, 2));
  EXPECT_THAT(agent.values("DCGM_FI_DEV_GPU_TEMP", second), ElementsAre(41));
  EXPECT_THAT(agent.values("DCGM_FI_DEV_GPU_UTIL", {"gpu='0'"}), IsEmpty());
  EXPECT_THAT(agent.values("dray_gpu_power_watts", {"gpu='0'"}), ElementsAre(300));
  agent.start_sampling({"-d", "g:0"});
  EXPECT_THAT(agent.values("DCGM_FI_DEV_GPU_TEMP"), SizeIs(1));
  EXPECT_THAT(agent.values("DCGM_FI_DEV_GPU_UTIL", {"gpu='0'"}), ElementsAre(90));
}

TEST_F(AgentAlone, TakesTheExportersFileFlagsAndVariables) {
  const std::string file = agent.files.write(
      "counters.csv",
      "\xEF\xBB\xBF# Ours\r\nDCGM_FI_DEV_GPU_TEMP_CELSIUS , gauge, Heat, in C.\r\nDCGM_FI_DEV_GPU_TMP, gauge, x\r\n");
  agent.script(R"(gpu0.name Odd "card" \ 1)");
  agent.start_sampling(
      {"-o", "-no-hostname", "-r=host:5555", "--rbmn", "--kubernetes=false"},
      {{"DCGM_EXPORTER_COLLECTORS", file}, {"DCGM_EXPORTER_DEVICES_STR", "g:0"}, {"DCGM_EXPORTER_DEBUG", "true"}});
  EXPECT_THAT(must(agent.page()), StartsWith(R"(# HELP DCGM_FI_DEV_GPU_TEMP_CELSIUS Heat, in C.
# TYPE DCGM_FI_DEV_GPU_TEMP_CELSIUS gauge
DCGM_FI_DEV_GPU_TEMP_CELSIUS{gpu="0",uuid="GPU-n1-0",pci_bus_id="00000000:3B:00.0",device="nvidia0",modelName="Odd-\"card\"-\\-1"} 41
# HELP dray_)"));
  EXPECT_THAT(agent.process->so_far().err,
              AllOf(HasSubstr("--remote-hostengine-info (DCGM_REMOTE_HOSTENGINE_INFO) is not honoured"),
                    HasSubstr("--debug (DCGM_EXPORTER_DEBUG) is not honoured"),
                    HasSubstr("line 3: dray knows no field DCGM_FI_DEV_GPU_TMP")));
}

TEST_F(AgentAlone, RefusesBadFlagsByName) {
  const std::string broken = agent.files.write("broken.csv", "\nDCGM_FI_DEV_GPU_TEMP, guage, x\n");
  for (const auto& [flag, value, message] : std::initializer_list<std::array<std::string, 3>>{
           {"-c", "0", "--collect-interval: use a period"},
           {"-d", "x", "--devices"},
           {"-f", broken, "line 2: the type \"guage\""},
           {"-f", "/none.csv", "/none.csv"},
           {"--health-action", "panic", "observe, cordon, drain"},
           {"--web-config-file", "/none.yaml", "/none.yaml"},
           {"--config-file", "/none.yaml", "--config-file"},
           {"--max-concurrent-scrapes", "0", "at least 1"},
           {"--web-read-timeout", "soon", "--web-read-timeout"},
           {"--default-counters", "5", "4.8, 4.9"},
           {"--fatal-xids", "7,x", "\"x\""},
           {"--allow-reboot", "--allow-reset", "exactly one of --reboot-command"},
           {"--verify-command", "diag 'a", "is not closed"},
           {"--nope", "", "--nope"}}) {
    const Outcome outcome =
        Process({DRAY_AGENT, "-a", "127.0.0.1:0", "--nvml=false", "--state-dir", agent.files.path(), flag, value})
            .wait(10s);
    EXPECT_EQ(outcome.status, 2) << flag;
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
}

TEST_F(AgentAlone, WaitsForTheLibraryAndThenForTheDriver) {
  const std::string library = agent.files.path("libnvidia-ml.so.1");
  agent.script("nvmlInit_v2 9");
  agent.start({"--nvml-library", library});
  EXPECT_TRUE(agent.logs("there are no GPU metrics; trying again"));
  EXPECT_THAT(agent.values("dray_agent_source_up", {"source='nvml'"}), ElementsAre(0));
  EXPECT_THAT(must(agent.page("/health")), StartsWith("OK"));
  std::filesystem::create_symlink(DRAY_NVML_DIR "/current/libnvidia-ml.so.1", library);
  EXPECT_TRUE(agent.logs("the NVIDIA driver is not loaded"));
  agent.script("nvmlInit_v2 0");
  EXPECT_TRUE(agent.shows("DCGM_FI_DEV_GPU_TEMP", {}, {41, 41}));
}

TEST_F(AgentAlone, AHungCallBlocksNeitherScrapesNorTheKernelLogNorTheEnd) {
  agent.start_sampling();
  ASSERT_TRUE(agent.follows_kernel_log());
  agent.script("nvmlDeviceGetTemperature hang");
  EXPECT_TRUE(eventually([&] { return agent.values("dray_gpu_sample_age_seconds").at(0) > 1; }));
  EXPECT_THAT(agent.values("DCGM_FI_DEV_GPU_TEMP"), ElementsAre(41, 41));
  agent.files.append("kmsg", "4,912,77,-;NVRM: Xid (PCI:0000:3b:00): 119, pid=7, Timeout waiting for RPC\n");
  EXPECT_TRUE(has_fault("xid-119"));
  agent.process->signal(SIGTERM);
  EXPECT_EQ(agent.process->wait().status, 0);
}

TEST_F(AgentAlone, ACardThatHangsOrCannotBeOpenedIsLost) {
  agent.start_sampling({"--hang-timeout", "2s", "--recovery-period", "0s"});
  // An error that means no fault by itself, since it may also arrive in the middle of a sample.
  agent.script("gpu0.status 999");
  EXPECT_TRUE(has_fault("lost"));
  EXPECT_TRUE(agent.logs("nvml-cards: GPU 0: "));
  agent.script("gpu0.status 0");
  EXPECT_TRUE(is_healthy());
  agent.script("nvmlDeviceGetTemperature hang");
  EXPECT_TRUE(agent.shows("dray_gpu_fault", {"lost"}, {1}));
  agent.script("nvmlDeviceGetTemperature 0");
  EXPECT_TRUE(is_healthy());
}

TEST_F(AgentAlone, ABrokenSessionIsOpenedAnewAndAnOutdatedLibraryAsksForARestart) {
  agent.start_sampling();
  agent.script("nvmlInit_v2 18\nnvmlDeviceGetHandleByIndex_v2 1");
  EXPECT_TRUE(eventually([&] { return !agent.page("/health"); }));
  agent.script("nvmlInit_v2 0\nnvmlDeviceGetHandleByIndex_v2 0");
  EXPECT_TRUE(agent.shows("DCGM_FI_DEV_GPU_TEMP", {}, {41, 41}));
  EXPECT_TRUE(is_healthy());
}

TEST_F(AgentAlone, CountsEachXidOnceWhicheverWayItComes) {
  agent.start_sampling();
  ASSERT_TRUE(agent.follows_kernel_log());
  agent.script("xid 0 31\nxid 0 31");
  EXPECT_TRUE(agent.shows("dray_gpu_xid_errors_total", {"GPU-n1-0", "xid='31'"}, {2}));
  agent.files.append("kmsg",
                     "NVRM: Xid (PCI:0000:3b:00): 31, pid=7\nNVRM: Xid (PCI:0000:3b:00): 31, pid=7\nNVRM: Xid "
                     "(PCI:0000:4b:00 GPU-I:05): 13, pid=7\n");
  EXPECT_TRUE(agent.shows("dray_gpu_xid_errors_total", {}, {2, 1}));
  EXPECT_THAT(agent.values("DCGM_FI_DEV_XID_ERRORS"), ElementsAre(31, 13));
  EXPECT_TRUE(is_healthy());
}

TEST_F(AgentAlone, EachKindOfFaultSetsTheGaugeAndRecoveryClearsIt) {
  agent.script("gpu0.field4 0");
  agent.start_sampling({"--recovery-period", "0s", "--max-strikes", "0"});
  for (const auto& [fault, code, cure] :
       std::initializer_list<std::array<std::string, 3>>{{"xid 0 48", "xid-48", "gpu0.field83 4000"},
                                                         {"gpu0.field4 1", "ecc", "gpu0.field83 3000"},
                                                         {"gpu0.field145 1", "row-remap", "gpu0.field145 0"},
                                                         {"gpu0.status 15", "lost", "gpu0.status 0"},
                                                         {"gpu0.field230 1", "recovery-action", "gpu0.field230 0"}}) {
    agent.script(fault);
    ASSERT_TRUE(has_fault(code));
    agent.await_sample();
    EXPECT_THAT(agent.values("dray_gpu_unhealthy"), ElementsAre(1, 0)) << code;
    agent.script(cure);
    ASSERT_TRUE(is_healthy()) << code;
  }
}

TEST_F(AgentAlone, AFaultOutlastsARestartButNotAReboot) {
  agent.start_sampling({"--recovery-period", "0s"});
  agent.script("xid 0 79");
  ASSERT_TRUE(agent.stores("ailment"));
  agent.start_sampling({"--recovery-period", "0s"});
  agent.await_sample();
  EXPECT_TRUE(has_fault("xid-79"));
  agent.reboot();
  agent.start_sampling({"--recovery-period", "0s"});
  EXPECT_TRUE(is_healthy());
}

TEST_F(AgentAlone, ADamagedHealthFileIsIgnoredWithAWarning) {
  agent.files.write("state/health.json", "{\"cards\": [");
  agent.start_sampling();
  EXPECT_TRUE(agent.logs("health.json is ignored"));
  EXPECT_TRUE(is_healthy());
}

TEST_F(AgentAlone, ARealPrometheusScrapesItAndPromtoolParsesIt) {
  const std::string tools(trim(output_of(run_script("prometheus-binaries", {}))));
  agent.script("gpu0.name \"\\\xff<b>");
  agent.start_sampling();
  agent.script("xid 0 79");
  ASSERT_TRUE(has_fault("xid-79"));
  // It exits 3 for mere style, and dcgm-exporter's names are not in Prometheus' style.
  const Outcome parsed = Process({tools + "/promtool", "check", "metrics"}, {}, must(agent.page())).wait();
  EXPECT_EQ(parsed.status, 3) << parsed;
  for (const std::string_view remark : split(trim(parsed.err), '\n'))
    EXPECT_TRUE(remark.starts_with("DCGM_") || remark.contains("'camelCase'")) << remark;

  const std::string config = agent.files.write(
      "prometheus.yaml",
      fmt::format("scrape_configs: [{{job_name: dray, scrape_interval: 1s, static_configs: [{{targets: ['{}']}}]}}]",
                  address_after("/health on ", *agent.process)));
  const Process prometheus({tools + "/prometheus", "--config.file", config, "--storage.tsdb.path",
                            agent.files.path("data"), "--web.listen-address", "127.0.0.1:0"});
  const auto answer = [&] {
    return scrape(prometheus, "\"Listening on\" address=",
                  "/api/v1/query?query=sum(dray_gpu_power_watts)%2Bsum(dray_gpu_unhealthy)")
        .value_or("");
  };
  EXPECT_TRUE(eventually([&] { return answer().contains("\"601\""); }, 60s)) << answer() << prometheus.so_far();
}

}  // namespace
}  // namespace dray::test
