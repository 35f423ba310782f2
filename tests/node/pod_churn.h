#pragma once

#include <functional>
#include <mutex>
#include <thread>

#include "kube/client.h"

namespace dray::test {

/// Sends short-lived pods through the scheduler for as long as it lives. Each asks for one nvidia.com/gpu, and is made
/// as soon as kubelet has admitted the last, unless two are still running.
class PodChurn {
 public:
  explicit PodChurn(kube::Client& client);

  /// Waits until this many more pods have run to completion.
  [[nodiscard]] bool completes(std::size_t count);
  /// The name and the message of each pod that has failed, and any error of the API server.
  [[nodiscard]] std::vector<std::string> failures() const;
  /// The pod that kubelet has yet to admit; empty if there is none.
  [[nodiscard]] std::string pending_pod() const;
  /// Runs an action while no pod is on its way to kubelet.
  void between_admissions(const std::function<void()>& action);
  /// Makes no more pods, and waits for the last to end.
  [[nodiscard]] bool finish();

 private:
  [[nodiscard]] Result<> advance();
  void set_paused(bool is_paused);

  kube::Client& client_;
  mutable std::mutex mutex_;
  bool is_paused_ = false;
  std::size_t created_ = 0;
  std::size_t completed_ = 0;
  std::size_t unfinished_ = 0;
  std::string pending_pod_;
  std::vector<std::string> failures_;
  std::jthread thread_;
};

}  // namespace dray::test
