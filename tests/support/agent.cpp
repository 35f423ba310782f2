#include "support/agent.h"

#include "base/text.h"

namespace dray::test {

Agent::Agent(std::string node) : node_(std::move(node)) {
  files.write("kmsg", "");
  reboot();
  script("driver 580.95.05");
  for (int index = 0; index < 2; ++index) {
    for (const std::string& line :
         {fmt::format("uuid GPU-{}-{}", node_, index), fmt::format("bus 00000000:{}B:00.0", index + 3),
          fmt::format("minor {}", 1 - index)})
      script(fmt::format("gpu{}.{}", index, line));
    for (const char* line : {"name NVIDIA H100", "temperature 41", "power 300000", "utilization 90 20", "field83 5000"})
      script(fmt::format("gpu{}.{}", index, line));
  }
}

Agent::~Agent() {
  if (process && testing::Test::HasFailure()) std::cerr << "agent: " << process->so_far();
}

void Agent::start(std::vector<std::string> flags, api::Named<std::string> environment) {
  process.reset();
  flags.insert(flags.begin(), {DRAY_AGENT, "--kernel-log", files.path("kmsg"), "--proc-dir", files.path("proc"),
                               "--state-dir", files.path("state"), "--device-plugin-dir", files.path("plugins"),
                               "--pod-resources-kubelet-socket", files.path("kubelet.sock")});
  environment.insert({{"DCGM_EXPORTER_LISTEN", "127.0.0.1:0"},
                      {"DCGM_EXPORTER_INTERVAL", "100"},
                      {"NODE_NAME", node_},
                      {"LD_LIBRARY_PATH", DRAY_NVML_DIR "/current"},
                      {"DRAY_NVML_SCRIPT", files.path("script")}});
  process = std::make_unique<Process>(std::move(flags), std::move(environment));
  if (!logs("/health on ")) throw std::runtime_error("the agent does not start: " + process->so_far().err);
}

void Agent::start_sampling(std::vector<std::string> flags, api::Named<std::string> environment) {
  start(std::move(flags), std::move(environment));
  if (!logs("NVML shows")) throw std::runtime_error("the agent finds no GPU: " + process->so_far().err);
}

void Agent::await_sample() {
  // The first change may come in the middle of a round.
  for (int round = 0; round < 2; ++round) {
    script(fmt::format("gpu1.replays {}", ++marks_));
    ASSERT_TRUE(shows("DCGM_FI_DEV_PCIE_REPLAY_COUNTER", {"gpu='1'"}, {static_cast<double>(marks_)}));
  }
}

void Agent::reboot() {
  process.reset();
  files.write("proc/sys/kernel/random/boot_id", fmt::format("boot-{}\n", ++boots_));
}

Result<std::string> Agent::page(const std::string& path) const { return scrape(*process, "/health on ", path); }

std::vector<double> Agent::values(std::string_view metric, const std::vector<std::string>& labels) const {
  std::string text = must(page());
  std::ranges::replace(text, '"', '\'');
  std::vector<double> found;
  for (const std::string_view line : split(text, '\n')) {
    if (line.substr(0, line.find_first_of("{ ")) == metric &&
        std::ranges::all_of(labels, [&](const auto& each) { return line.contains(each); }))
      found.push_back(std::stod(std::string(line.substr(line.rfind(' ')))));
  }
  return found;
}

testing::AssertionResult Agent::shows(std::string_view metric, const std::vector<std::string>& labels,
                                      const std::vector<double>& expected) const {
  if (eventually([&] { return values(metric, labels) == expected; })) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "it shows " << testing::PrintToString(values(metric, labels)) << " in\n"
                                     << must(page());
}

testing::AssertionResult Agent::logs(std::string_view text) const {
  return testing::AssertionResult(eventually([&] { return process->so_far().err.contains(text); }));
}

}  // namespace dray::test
