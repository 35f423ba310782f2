#pragma once

// When a card is at fault, and when it has recovered.

#include <array>
#include <set>

#include "api/meta.h"
#include "base/result.h"
#include "gpu/card.h"
#include "gpu/xid.h"

namespace dray::gpu {

inline constexpr Duration strike_window = std::chrono::hours(24);

struct HealthPolicy {
  /// They overrule the catalogue.
  std::set<Xid> harmless_xids;
  std::set<Xid> fatal_xids;
  /// How long a card must be seen to be well.
  Duration recovery_period = std::chrono::minutes(5);
  /// This many faults in a `strike_window` keep a card out for good; 0 for no such limit.
  std::size_t strikes = 3;
};

enum class Cause : std::uint8_t { XidError, Ecc, RowRemap, Lost, RecoveryAction };
inline constexpr std::array<std::string_view, 5> cause_names{"xid", "ecc", "row-remap", "lost", "recovery-action"};

struct Ailment {
  Cause cause = Cause::XidError;
  Xid xid = 0;
  Time since;
  /// It lasts until the card shows a sign of a reset, or NVML says that none is needed.
  bool needs_reset = false;
  /// The card keeps failing, so it lasts until a person ends it.
  bool is_chronic = false;
  /// The card's energy counter when it began. A reset sets that back.
  std::optional<double> energy;
  /// The UID of the Node for which its DeviceTaint was seen to exist.
  std::string tainted_for;

  /// "xid-79", "lost"
  [[nodiscard]] std::string code() const;
  [[nodiscard]] std::string text() const;
};

/// What is known of one card.
struct HealthRecord {
  std::optional<Ailment> ailment;
  /// When its recent ailments began.
  std::vector<Time> strikes;
  /// What follows holds for this boot only.
  std::string boot_id;
  std::optional<unsigned> index;
  std::string bus_id;
  std::optional<double> ecc_errors;
  bool has_recovery_action = false;

  // Not stored:
  std::optional<double> energy;
  std::optional<Time> well_since;
  /// When `ecc_errors` was found outgrown, and when the driver last contained an error.
  std::optional<Time> ecc_rose;
  std::optional<Time> contained;
};

/// By UUID.
using HealthRecords = api::Named<HealthRecord>;

void note_boot(HealthRecord& record, const std::string& boot_id);
void note_xid(HealthRecord& record, Xid xid, const HealthPolicy& policy, Time now);
void note_loss(HealthRecord& record, const HealthPolicy& policy, Time now);
void note_sample(HealthRecord& record, const Card& card, const HealthPolicy& policy);

[[nodiscard]] std::string encode(const HealthRecords& records);
[[nodiscard]] Result<HealthRecords> decode_health(std::string_view text);

}  // namespace dray::gpu
