#pragma once

// What only an AMD card tells. A reading that the card does not give is absent.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "gpu/amd_identity.h"

namespace dray::gpu {

/// Each is in the unit that AMD's exporter gives it.
enum class AmdField : std::uint8_t {
  EdgeTemperature,
  JunctionTemperature,
  AveragePower,
  CurrentPower,
  Energy,
  PcieSpeed,
  PcieMaxSpeed,
  PcieBandwidth,
  PcieRecoveries,
  PcieReplays,
  PcieReplayRollovers,
  PcieNaksSent,
  PcieNaksReceived,
};

/// The errors of one block of the chip since the driver was loaded.
struct EccCounts {
  double corrected = 0;
  double uncorrected = 0;
  /// Bad data that has been marked, and that nothing has used yet. Only the memory controller counts these.
  std::optional<double> deferred;

  bool operator==(const EccCounts&) const = default;
};

struct AmdReadings {
  std::map<AmdField, double> values;
  /// By the number of the memory stack.
  std::map<unsigned, double> hbm_temperatures;
  /// How busy each compute die (XCC) is, in percent. A partition has a run of neighbouring dies.
  std::vector<double> die_activity;
  /// By the driver's name for the block: "umc", "gfx".
  std::map<std::string, EccCounts> ecc;
  /// The bad memory pages that the driver lists as not retired. Linux from about 5.19 to 6.9 lists retired ones so too.
  unsigned doubtful_pages = 0;
  AmdIdentity identity;
  /// "102-G30211-00"
  std::string part_number;
  /// "cpx" and "nps4"; empty for a card that cannot be partitioned.
  std::string compute_partition;
  std::string memory_partition;
};

}  // namespace dray::gpu
