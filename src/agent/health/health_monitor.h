#pragma once

#include <atomic>
#include <deque>
#include <filesystem>

#include "agent/shared_state.h"
#include "agent/state_file.h"
#include "gpu/health.h"
#include "gpu/kernel_message.h"

namespace dray::agent {

/// A card's driver errors since the agent started.
struct ErrorHistory {
  gpu::ErrorCode latest;
  std::map<gpu::ErrorCode, std::size_t> totals;
  /// The latest few thousand errors, with their times.
  std::deque<std::pair<Time, gpu::ErrorCode>> recent;
};

struct HealthReport {
  gpu::HealthRecords records;
  /// By UUID.
  api::Named<ErrorHistory> errors;
};

enum class ErrorSource : bool { Backend, KernelLog };

/// Applies the health policy to what is reported of the node's cards, and stores the result in a file.
/// Safe from any thread.
class HealthMonitor {
 public:
  HealthMonitor(SharedState& shared, gpu::HealthPolicy policy, std::filesystem::path file, std::string boot_id);

  void on_sample(const gpu::Card& card);
  void on_loss(unsigned index);
  void on_error(const std::string& uuid, const gpu::FaultEvent& event, ErrorSource source);
  void on_kernel_message(const gpu::LoggedFault& logged);
  void edit(const std::function<void(gpu::HealthRecords&)>& change);

  [[nodiscard]] HealthReport report() const;
  /// One text for each card that has a fault. The set changes whenever a fault begins, changes or ends.
  [[nodiscard]] std::set<std::string> fault_texts() const;
  /// Whether a driver error has been reported since the last call.
  [[nodiscard]] bool take_error_flag() { return has_new_error_.exchange(false); }

 private:
  struct ErrorReport {
    std::string uuid;
    gpu::ErrorCode error;
    ErrorSource source;
    Time time;
  };

  /// Remembers a report, and returns false if it only repeats an error that the other source has reported.
  [[nodiscard]] bool register_report(ErrorReport incoming);

  gpu::HealthPolicy policy_;
  StateFile file_;
  std::string boot_id_;
  std::atomic<bool> has_new_error_ = false;

  mutable std::mutex mutex_;
  HealthReport report_;
  /// By UUID: the fault that was last logged for each card that has one.
  api::Named<std::string> logged_faults_;
  /// The errors that only one source has reported so far.
  std::deque<ErrorReport> unmatched_;
};

}  // namespace dray::agent
