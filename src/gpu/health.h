#pragma once

// The health policy: when a card has a fault, and when it has recovered. It is the same for every vendor.

#include <set>

#include "api/meta.h"
#include "base/result.h"
#include "gpu/card.h"
#include "gpu/fault.h"

namespace dray::gpu {

inline constexpr Duration strike_window = std::chrono::hours(24);

struct HealthPolicy {
  /// These two overrule the severity that an error comes with. An error that is in both is harmless.
  std::set<ErrorCode> harmless_errors;
  std::set<ErrorCode> fatal_errors;
  /// How long a card must be seen healthy before its fault is cleared.
  Duration recovery_period = std::chrono::minutes(5);
  /// This many faults in a `strike_window` keep a card out for good; 0 for no such limit.
  std::size_t strikes = 3;
  /// How long a card, an NVLink or the fabric may be away before that is a fault.
  Duration settle_time = std::chrono::minutes(2);
};

/// What is known of one card's health.
struct HealthRecord {
  std::optional<GpuFault> fault;
  /// When the card's recent faults began.
  std::vector<Time> strikes;
  /// The members after this one hold only for the boot with this ID.
  std::string boot_id;
  std::optional<unsigned> index;
  std::string bus_id;
  std::optional<double> ecc_errors;
  bool has_recovery_action = false;

  // These are not stored:
  std::optional<double> energy;
  std::optional<Time> healthy_since;
  /// When a sample showed more uncorrectable errors than `ecc_errors`. The next sample judges them.
  std::optional<Time> ecc_rise_seen_at;
  /// When the driver last reported that it had confined an ECC error to one application.
  std::optional<Time> ecc_contained_at;
};

/// By UUID.
using HealthRecords = api::Named<HealthRecord>;

void observe_boot(HealthRecord& record, const std::string& boot_id);
void observe_error(HealthRecord& record, const FaultEvent& event, const HealthPolicy& policy, Time now);
void observe_loss(HealthRecord& record, const HealthPolicy& policy, Time now);
void observe_sample(HealthRecord& record, const Card& card, const HealthPolicy& policy);

[[nodiscard]] std::string encode(const HealthRecords& records);
[[nodiscard]] Result<HealthRecords> decode_health(std::string_view text);

}  // namespace dray::gpu
