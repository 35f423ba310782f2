#include "support/agent.h"

#include "base/text.h"
#include "os/files.h"

namespace dray::test {
namespace {

std::string file_of(Tool tool) {
  constexpr std::array names{"tools/nvidia-smi", "tools/reboot", "tools/verify"};
  return names.at(std::to_underlying(tool));
}

/// A hang also ends when the test's folder has gone, since a killed agent leaves its child behind.
constexpr std::string_view act_as_told = R"sh(
while [ "$(cat "$0.behaviour")" = hangs ]; do sleep 0.05; done
case $(cat "$0.behaviour") in
  succeeds) ;;
  busy) echo "The following GPUs could not be reset:"; echo "  GPU 00000000:3B:00.0: In use by another client"; exit 255 ;;
  *) echo "the stand-in was told to fail" >&2; exit 255 ;;
esac
)sh";

/// Takes UUIDs, separated by commas. It zeroes only the fields that the card has, and sets its energy counter back.
constexpr std::string_view cure_script = R"sh(#!/bin/sh
script=$(dirname "$0")/../script
for uuid in $(echo "$1" | tr , ' '); do
  gpu=$(sed -n "s/^\(gpu[0-9]*\)\.uuid $uuid\$/\1/p" "$script" | tail -n 1)
  [ -n "$gpu" ] || { echo "No devices were found"; exit 6; }
  lines=$(sed -n -E "s/^($gpu\.(status|field4|field31|field144|field230)) .*/\1 0/p" "$script" | sort -u; echo "$gpu.field83 1")
  echo "$lines" >>"$script"
done
)sh";

}  // namespace

Agent::Agent(std::string node) : node_(std::move(node)) {
  files.write("kmsg", "");
  write_stand_ins();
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

void Agent::write_stand_ins() {
  files.write("tools/cure", cure_script);
  files.write(file_of(Tool::NvidiaSmi), fmt::format(R"sh(#!/bin/sh
echo "$*" >>"$0.calls"
[ "$1" = --gpu-reset ] || exit 0{}exec "$(dirname "$0")/cure" "$3"
)sh",
                                                    act_as_told));
  files.write(file_of(Tool::Reboot), fmt::format("#!/bin/sh\necho \"$*\" >>\"$0.calls\"{}", act_as_told));
  files.write(file_of(Tool::Verify),
              fmt::format("#!/bin/sh\n[ \"$1\" = \"$DRAY_GPU_UUID\" ] && echo \"$1\" >>\"$0.calls\"{}", act_as_told));
  for (const Tool tool : {Tool::NvidiaSmi, Tool::Reboot, Tool::Verify}) set(tool, Behaviour::Succeeds);
}

std::vector<std::string> Agent::repair_flags(std::vector<std::string> more) const {
  more.insert(more.begin(),
              {"--allow-reset", "--allow-reboot", "--reboot-command", files.path(file_of(Tool::Reboot)) + " now",
               "--verify-command", files.path(file_of(Tool::Verify)) + " {uuid}", "--settle-time", "2s"});
  return more;
}

void Agent::set(Tool tool, Behaviour behaviour) const {
  constexpr std::array words{"succeeds", "fails", "busy", "hangs"};
  must(os::write_file(files.path(file_of(tool) + ".behaviour"), words.at(std::to_underlying(behaviour))));
}

std::vector<std::string> Agent::calls(Tool tool) const {
  const std::string log = os::read_file(files.path(file_of(tool) + ".calls")).value_or("");
  std::vector<std::string> lines;
  for (const std::string_view line : split(log, '\n')) {
    if (!line.empty()) lines.emplace_back(line);
  }
  return lines;
}

void Agent::cure(const std::string& uuid) const { output_of(Process({files.path("tools/cure"), uuid}).wait()); }

void Agent::open_device(int pid, std::string_view program, int minor) {
  files.write(fmt::format("proc/{}/comm", pid), fmt::format("{}\n", program));
  const std::filesystem::path descriptors = files.path(fmt::format("proc/{}/fd", pid));
  create_directories(descriptors);
  create_symlink(fmt::format("/dev/nvidia{}", minor), descriptors / std::to_string(minor + 3));
}

void Agent::end_process(int pid) const { std::filesystem::remove_all(files.path(fmt::format("proc/{}", pid))); }

Agent::~Agent() {
  if (process && testing::Test::HasFailure()) std::cerr << "agent: " << process->so_far();
}

void Agent::start(std::vector<std::string> flags, api::Named<std::string> environment) {
  process.reset();
  flags_ = flags;
  environment_ = environment;
  flags.insert(flags.begin(), {DRAY_AGENT, "--nvidia-smi", files.path(file_of(Tool::NvidiaSmi)), "--sys-dir",
                               files.path("sys"), "--kernel-log", files.path("kmsg"), "--proc-dir", files.path("proc"),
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
  ++boots_;
  files.write("proc/sys/kernel/random/boot_id", boot_id() + "\n");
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

testing::AssertionResult Agent::stores(std::string_view text) const {
  const auto stored = [&] { return os::read_file(files.path("state/health.json")).value_or(""); };
  if (eventually([&] { return stored().contains(text); })) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "it has stored " << stored();
}

}  // namespace dray::test
