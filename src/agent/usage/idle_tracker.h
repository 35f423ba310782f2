#pragma once

#include <map>
#include <span>

#include "api/idle_report.h"
#include "gpu/locate.h"

namespace dray::agent {

/// The share of the time, from 0 to 1, that a card or a partition has computed. Nothing if it does not tell.
[[nodiscard]] std::optional<double> utilization_of(const gpu::Location& location);

/// Works out since when each GPU that pods hold has done nothing. It reads no clock and no file.
class IdleTracker {
 public:
  /// A GPU that has given no sample for `longest_gap` may have done anything meanwhile. `earlier` is the last report of
  /// an agent that ran before this one.
  explicit IdleTracker(Duration longest_gap = {}, api::IdleReport earlier = {})
      : longest_gap_(longest_gap), earlier_(std::move(earlier)) {}

  void observe(std::span<const gpu::Card> cards, std::span<const gpu::ContainerDevice> container_devices, Time now);

  /// Zero for a device that works. Nothing if that is not known.
  [[nodiscard]] std::optional<Duration> idle_time(const gpu::ContainerDevice& container_device, Time now) const;
  /// The devices on which no work has been seen for `delay`.
  [[nodiscard]] api::IdleReport report(Duration delay, Time now) const;

 private:
  struct Hold {
    /// Each pod with its UID, which is empty unless the API server has told it.
    std::set<std::pair<api::ObjectRef, std::string>> pods;
    /// When the latest of those pods came.
    Time since;
    std::optional<Time> measured_at;
    /// Nothing if the last sample showed work.
    std::optional<Time> quiet_since;
    /// The device gives a reading now. While it does not, its time is kept for a while, but not shown.
    bool is_readable = false;

    [[nodiscard]] std::set<std::string> pod_uids() const;
  };

  void begin(const api::DeviceKey& device, Hold& hold, Time now) const;
  void measure(Hold& hold, const gpu::Location& location) const;
  [[nodiscard]] bool is_recent(const Hold& hold, Time now) const;
  [[nodiscard]] bool is_measured(const Hold& hold, Time now) const;

  Duration longest_gap_;
  api::IdleReport earlier_;
  std::map<api::DeviceKey, Hold> holds_;
};

}  // namespace dray::agent
