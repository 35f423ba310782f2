#pragma once

#include "support/process.h"
#include "support/testing.h"

namespace dray::test {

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
  void reboot();

  [[nodiscard]] const std::string& node() const { return node_; }
  [[nodiscard]] Result<std::string> page(const std::string& path = "/metrics") const;
  /// The values of a metric's series whose labels contain each of these texts, written with ' for ".
  [[nodiscard]] std::vector<double> values(std::string_view metric, const std::vector<std::string>& labels = {}) const;
  /// Waits for exactly those values.
  [[nodiscard]] testing::AssertionResult shows(std::string_view metric, const std::vector<std::string>& labels,
                                               const std::vector<double>& expected) const;
  [[nodiscard]] testing::AssertionResult logs(std::string_view text) const;

  Scratch files;
  std::unique_ptr<Process> process;

 private:
  std::string node_;
  int boots_ = 0;
  int marks_ = 100;
};

}  // namespace dray::test
