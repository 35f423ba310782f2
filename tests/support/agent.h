#pragma once

#include "support/process.h"
#include "support/testing.h"

namespace dray::test {

/// The commands that an agent runs for a repair. Each has a stand-in, a script that logs its arguments.
enum class Tool : std::uint8_t { NvidiaSmi, Reboot, Verify };

/// What a stand-in does. That of nvidia-smi does so for --gpu-reset, and succeeds otherwise.
enum class Behaviour : std::uint8_t {
  Succeeds,
  Fails,
  /// It fails with nvidia-smi's words for a card that another process has open.
  IsBusy,
  /// It waits until it is given another behaviour, and then has that one.
  Hangs,
};

/// dray-agent on a made-up machine, whose NVML is the stand-in of tests/nvml. It has cards GPU-NODE-0 and GPU-NODE-1.
class Agent {
 public:
  explicit Agent(std::string node = "n1");
  Agent(const Agent&) = delete;
  Agent& operator=(const Agent&) = delete;
  ~Agent();

  /// Kills the running agent, if any. Returns once the new one listens.
  void start(std::vector<std::string> flags = {}, api::Named<std::string> environment = {});
  /// Also waits for the first sample.
  void start_sampling(std::vector<std::string> flags = {}, api::Named<std::string> environment = {});
  /// Adds lines to the stand-in's script.
  void script(std::string_view lines) const { files.append("script", std::string(lines) + "\n"); }
  /// Returns once every card has been read anew.
  void await_sample();
  /// Starts the agent again as it was last started.
  void restart() { start(flags_, environment_); }
  /// Kills the agent, and gives the machine a new boot ID. The cards stay as they are.
  void reboot();
  /// Changes in the NVML stand-in what a reset or a reboot changes in a card, as a successful nvidia-smi does.
  void cure(const std::string& uuid) const;
  [[nodiscard]] std::string boot_id() const { return fmt::format("boot-{}", boots_); }

  /// `more`, and the flags that allow resets and reboots through the stand-ins, with a --settle-time of 2s.
  [[nodiscard]] std::vector<std::string> repair_flags(std::vector<std::string> more = {}) const;
  void set(Tool tool, Behaviour behaviour) const;
  /// The arguments of each call so far: "--gpu-reset -i GPU-n1-0". For Verify, the value of DRAY_GPU_UUID.
  [[nodiscard]] std::vector<std::string> calls(Tool tool) const;
  /// Adds a process to the made-up /proc that has /dev/nvidiaMINOR open. GPU-NODE-0 has minor 1, and the other 0.
  void open_device(int pid, std::string_view program, int minor);
  void end_process(int pid) const;

  [[nodiscard]] const std::string& node() const { return node_; }
  [[nodiscard]] Result<std::string> page(const std::string& path = "/metrics") const;
  /// The values of a metric's series whose labels contain each of these texts, written with ' for ".
  [[nodiscard]] std::vector<double> values(std::string_view metric, const std::vector<std::string>& labels = {}) const;
  /// Waits for exactly those values.
  [[nodiscard]] testing::AssertionResult shows(std::string_view metric, const std::vector<std::string>& labels,
                                               const std::vector<double>& expected) const;
  [[nodiscard]] testing::AssertionResult logs(std::string_view text) const;
  /// Waits until health.json has the text. The agent writes that file later than it shows a fault in its metrics.
  [[nodiscard]] testing::AssertionResult stores(std::string_view text) const;
  /// Waits until lines that are added to the kernel log count as new.
  [[nodiscard]] testing::AssertionResult follows_kernel_log() const {
    return shows("dray_agent_source_up", {"kernel-log"}, {1});
  }

  Scratch files;
  std::unique_ptr<Process> process;

 private:
  void write_stand_ins();

  std::string node_;
  std::vector<std::string> flags_;
  api::Named<std::string> environment_;
  int boots_ = 0;
  int marks_ = 100;
};

}  // namespace dray::test
