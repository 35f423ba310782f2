#pragma once

#include <deque>
#include <filesystem>

#include "agent/health/amd_backlog.h"
#include "agent/health/health_file.h"
#include "agent/health/node_warnings.h"
#include "agent/shared_state.h"
#include "gpu/health.h"
#include "gpu/kernel_message.h"
#include "gpu/verification.h"

namespace dray::agent {

/// An NVIDIA card's XIDs since the agent started.
struct ErrorHistory {
  gpu::ErrorCode latest;
  std::map<gpu::ErrorCode, std::size_t> totals;
  /// The latest few thousand errors, with their times.
  std::deque<std::pair<Time, gpu::ErrorCode>> recent;
};

struct HealthSnapshot {
  gpu::HealthRecords records;
  /// By UUID.
  api::Named<ErrorHistory> errors;
  std::vector<api::HealthWarning> node_warnings;
};

/// One look at all the cards that one vendor's driver lists.
struct Round {
  gpu::Vendor vendor = gpu::Vendor::Nvidia;
  os::Steady::time_point started;
  unsigned listed = 0;
  /// The UUIDs of the cards that have given a sample, and the indexes of those that have not.
  std::set<std::string> answered;
  std::set<unsigned> silent;
  /// False if some card could not be read for a reason that says nothing about it.
  bool is_complete = true;
  std::size_t labelled_cards = 0;
  /// Whether a driver other than the GPU's own has the device at a PCI address.
  std::function<bool(const std::string&)> is_passed_through;
};

enum class ErrorSource : bool { Backend, KernelLog };

/// Applies the health policy to what is reported of the node's cards, and stores the result in a file.
/// Safe from any thread.
class HealthMonitor {
 public:
  HealthMonitor(SharedState& shared, gpu::HealthPolicy policy, std::filesystem::path file, std::string boot_id);

  void on_sample(const gpu::Card& card);
  void on_loss(gpu::Vendor vendor, unsigned index);
  void on_round(const Round& round);
  void on_error(const std::string& uuid, const gpu::FaultEvent& event, ErrorSource source);
  void on_kernel_message(const gpu::LoggedFault& logged);
  /// For a message from before the agent started. NVIDIA's may be about a fault that has long been repaired, so it
  /// only serves to explain a card that does not answer. AMD's is judged after `on_end_of_old_kernel_messages`.
  void on_old_kernel_message(const gpu::LoggedFault& logged);
  void on_end_of_old_kernel_messages();
  /// The kernel says that the driver has reset this AMD card.
  void on_successful_reset(const std::string& card);
  void edit(const std::function<void(gpu::HealthRecords&)>& change);

  /// What the kernel logs about these cards is the doing of their reset, and no fault.
  void set_resetting(std::vector<std::string> uuids);
  /// These three wait until the change is stored.
  void on_reset(std::span<const std::string> uuids);
  void on_verified(const std::string& uuid);
  void on_failed_verification(const std::string& uuid, const std::string& reason, api::FaultAction next);

  [[nodiscard]] const std::string& boot_id() const { return boot_id_; }
  [[nodiscard]] HealthSnapshot snapshot() const;
  [[nodiscard]] gpu::HealthRecords records() const;
  [[nodiscard]] std::vector<api::HealthWarning> node_warnings() const;
  /// Each card that the node should have: its last sample or, if it has given none, what is remembered of it.
  /// `shares_resets_over_nvlink` is true only for a card that has NVLinks.
  [[nodiscard]] std::vector<gpu::Card> known_cards() const;
  /// Whether the node has had a card of this vendor that should still answer.
  [[nodiscard]] bool expects_cards_of(gpu::Vendor vendor) const;
  [[nodiscard]] bool has_seen_round(gpu::Vendor vendor) const;
  /// Nothing while no round has begun since that time.
  [[nodiscard]] std::optional<gpu::Verdict> verdict_on(const std::string& uuid, os::Steady::time_point since) const;
  /// One text for each card that has a fault. The set changes whenever a fault begins, changes or ends.
  [[nodiscard]] std::set<std::string> fault_texts() const;
  /// Whether a driver error of this vendor has been reported since the last call.
  [[nodiscard]] bool take_error_flag(gpu::Vendor vendor);

 private:
  struct ErrorReport {
    std::string uuid;
    gpu::ErrorCode error;
    ErrorSource source;
    Time time;
  };

  void add_to_history(const std::string& uuid, const gpu::ErrorCode& error, Time now);
  /// Remembers a report, and returns false if it only repeats an error that the other source has reported.
  [[nodiscard]] bool register_report(ErrorReport incoming);
  /// Applies the backlog to each card that has had a sample in this boot.
  void judge_amd_backlog();
  /// These two log what has changed since their last call.
  void log_faults();
  void log_warnings();
  [[nodiscard]] gpu::Peers peers_of(const std::string& uuid) const;
  void judge_absences(const Round& round);
  [[nodiscard]] std::string card_of(const gpu::LoggedFault& logged) const;
  void edit_and_flush(std::span<const std::string> uuids, const std::function<void(gpu::HealthRecord&)>& change);

  gpu::HealthPolicy policy_;
  HealthFile file_;
  std::string boot_id_;

  mutable std::mutex mutex_;
  gpu::HealthRecords records_;
  /// By UUID.
  api::Named<ErrorHistory> errors_;
  api::Named<gpu::Card> last_samples_;
  NodeWarnings node_warnings_;
  AmdBacklog amd_backlog_;
  /// Until then the backlog may have a failed reset whose later success has not been read.
  bool has_read_old_kernel_messages_ = false;
  std::map<gpu::Vendor, Round> last_rounds_;
  /// How many cards have answered for the first time since their vendor's last complete round.
  std::map<gpu::Vendor, std::size_t> newcomers_;
  std::set<gpu::Vendor> vendors_with_new_errors_;
  std::vector<std::string> resetting_;
  std::set<std::string> logged_warnings_;
  /// By UUID: the fault that was last logged for each card that has one.
  api::Named<std::string> logged_faults_;
  /// The errors that only one source has reported so far.
  std::deque<ErrorReport> unmatched_;
};

}  // namespace dray::agent
