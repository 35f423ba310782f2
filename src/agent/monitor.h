#pragma once

#include <atomic>
#include <deque>
#include <filesystem>

#include "agent/board.h"
#include "agent/state_file.h"
#include "gpu/health.h"

namespace dray::agent {

/// A card's XIDs since the agent started.
struct XidTally {
  gpu::Xid latest = 0;
  std::map<gpu::Xid, std::size_t> totals;
  /// The latest few thousand.
  std::deque<std::pair<Time, gpu::Xid>> recent;
};

struct HealthReport {
  gpu::HealthRecords records;
  /// By UUID.
  api::Named<XidTally> xids;
};

enum class XidSource : bool { Nvml, KernelLog };

/// The health of the node's cards, for any thread. It is kept in a file.
class Monitor {
 public:
  Monitor(Board& board, gpu::HealthPolicy policy, std::filesystem::path file, std::string boot_id);

  void on_sample(const gpu::Card& card);
  void on_loss(unsigned index);
  void on_xid(const std::string& uuid, gpu::Xid xid, XidSource source);
  void on_logged(const gpu::LoggedXid& logged);
  void edit(const std::function<void(gpu::HealthRecords&)>& change);

  [[nodiscard]] HealthReport report() const;
  /// A text for each; it changes when the ailment does.
  [[nodiscard]] std::set<std::string> ailments() const;
  /// Whether an XID has come since this was last asked.
  [[nodiscard]] bool take_alarm() { return alarm_.exchange(false); }

 private:
  struct Sighting {
    std::string uuid;
    gpu::Xid xid;
    XidSource source;
    Time time;
  };

  [[nodiscard]] bool is_echo(Sighting sighting);

  gpu::HealthPolicy policy_;
  StateFile file_;
  std::string boot_id_;
  std::atomic<bool> alarm_ = false;

  mutable std::mutex mutex_;
  HealthReport report_;
  /// What was last logged of each card that is ill.
  api::Named<std::string> announced_;
  /// Those that only one source has reported so far.
  std::deque<Sighting> unmatched_;
};

}  // namespace dray::agent
