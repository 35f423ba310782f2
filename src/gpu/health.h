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

enum class Whereabouts : std::uint8_t {
  /// The card should answer.
  Here,
  /// Another driver has the card, as when it is handed to a virtual machine.
  PassedThrough,
  /// Another card has taken its place, or a person has said that it is not missed.
  Removed,
};

/// What is remembered of a card across reboots, and while it does not answer.
struct CardPast {
  Vendor vendor = Vendor::Nvidia;
  api::CardFacts facts;
  /// An AMD card's ID names only its slot, so this tells whether another card has taken its place.
  AmdIdentity amd_identity;
  /// One bit for each NVLink that has been seen up, and the most PCIe lanes that have been seen in use.
  std::uint32_t nvlinks = 0;
  unsigned pcie_width = 0;
  bool resets_with_peers = false;
  Whereabouts whereabouts = Whereabouts::Here;
};

/// What the latest samples of a card have shown. It is not stored, and a reset voids it.
struct RecentReadings {
  std::optional<double> energy;
  std::optional<Time> healthy_since;
  /// When a sample showed more uncorrectable errors than the record has. The next sample judges them.
  std::optional<Time> ecc_rise_seen_at;
  /// When the driver last reported that it had confined an ECC error to one application.
  std::optional<Time> ecc_contained_at;
  /// Since when each of these has been so without a break.
  std::optional<Time> absent_since;
  std::optional<Time> nvlink_down_since;
  std::optional<Time> fabric_away_since;
  /// It grows while the hardware slows the card down, and shrinks as fast while it does not.
  Duration slowdown{};
  std::optional<Time> sampled;
  std::vector<api::HealthWarning> warnings;
  /// When each driver error that only warns was last reported.
  std::map<ErrorCode, Time> warning_errors;
  /// Until then a card that has just been reset is not lost, although it does not answer.
  Time excused_until;
};

/// What is known of one card's health.
struct HealthRecord {
  std::optional<GpuFault> fault;
  /// When the card's recent faults began.
  std::vector<Time> strikes;
  CardPast past;
  /// After a reboot for a fault, an AMD card may count that fault's errors once more. So its next count is no fault,
  /// however long the card sleeps before it gives one.
  bool awaits_ecc_baseline = false;
  /// The members after this one hold only for the boot with this ID.
  std::string boot_id;
  std::optional<unsigned> index;
  std::optional<unsigned> minor;
  std::string bus_id;
  std::optional<double> ecc_errors;
  /// For AMD: the kernel's records from this number on have not been judged. Each agent reads the whole log, and must
  /// not bring back a fault that a person has dismissed.
  std::uint64_t next_kernel_record = 0;
  bool has_recovery_action = false;
  bool is_persistent = false;
  RecentReadings recent;
};

/// By UUID.
using HealthRecords = api::Named<HealthRecord>;

/// Whether the node's other cards could be why a card's NVLinks are down, as one is that is lost or partitioned.
enum class Peers : bool { Sound, InDoubt };

void observe_boot(HealthRecord& record, const std::string& boot_id);
/// The agent itself has reset the card.
void observe_reset(HealthRecord& record, const HealthPolicy& policy, Time now);
void observe_error(HealthRecord& record, const FaultEvent& event, const HealthPolicy& policy, Time now);
void observe_loss(HealthRecord& record, const HealthPolicy& policy, Time now);
/// The kernel says that the driver could not initialise the card.
void observe_init_failure(HealthRecord& record, const HealthPolicy& policy, Time now);
/// The driver works, and does not list the card.
void observe_absence(HealthRecord& record, const HealthPolicy& policy, Time now);
void observe_sample(HealthRecord& record, const Card& card, const HealthPolicy& policy, Peers peers = Peers::Sound);
/// `next` is what is left to try.
void observe_failed_verification(HealthRecord& record, std::string reason, FaultAction next, Time now);
/// A person has removed the card's taint, and so accepts the card as it is now.
void observe_dismissal(HealthRecord& record);

[[nodiscard]] std::string encode(const HealthRecords& records);
[[nodiscard]] Result<HealthRecords> decode_health(std::string_view text);

}  // namespace dray::gpu
