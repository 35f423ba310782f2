#pragma once

// One sample of a GPU. A reading that the GPU does not support is absent, never zero.

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/time.h"
#include "gpu/amd_readings.h"
#include "gpu/field.h"

namespace dray::gpu {

enum class Vendor : std::uint8_t { Nvidia, Amd };

struct Process {
  unsigned pid = 0;
  std::optional<double> memory_bytes;
  /// From 0 to 1.
  std::optional<double> utilization;
  /// Nothing if the process cannot be seen, and empty if it is in no pod.
  std::optional<std::string> pod_uid;
};

/// The part of a sample that a card and an instance both have.
struct DeviceSample {
  Readings readings;
  std::optional<std::vector<Process>> processes;
  /// For AMD: N in /dev/dri/renderDN.
  std::optional<unsigned> render_minor;
};

struct MigPlacement {
  unsigned profile_id = 0;
  unsigned start = 0;

  bool operator==(const MigPlacement&) const = default;
};

/// A MIG GPU instance, or a compute partition of an AMD card.
struct Instance : DeviceSample {
  unsigned id = 0;
  /// One UUID for each of its compute instances. For AMD, the ID by which the device plugin lists it.
  std::vector<std::string> uuids;
  /// "1g.10gb", "cpx_nps4"
  std::string profile;
  /// NVML tells this only to a privileged process.
  std::optional<MigPlacement> placement;
};

/// A card's place in the fabric of its NVSwitches.
enum class FabricState : std::uint8_t { None, Joining, Joined, Degraded, Failed };

struct Links {
  /// One bit for each NVLink that is up. Nothing under MIG, where all of them read as down.
  std::optional<std::uint32_t> nvlinks_up;
  /// How many PCIe lanes are in use, and how many the card and its slot allow.
  std::optional<unsigned> pcie_width;
  std::optional<unsigned> possible_pcie_width;
  FabricState fabric = FabricState::None;
};

struct Card : DeviceSample {
  Vendor vendor = Vendor::Nvidia;
  /// The card's place among those of its vendor.
  unsigned index = 0;
  /// The minor number of the card's device file: N in /dev/nvidiaN, or in /dev/dri/cardN.
  std::optional<unsigned> minor;
  /// The ID by which Kubernetes knows the card. For AMD that is its PCI address, which is unique only on its node.
  std::string uuid;
  /// "00000000:3B:00.0" from NVML, and "0000:3b:00.0" for AMD.
  std::string bus_id;
  std::map<TextField, std::string> texts;
  std::vector<Instance> instances;
  Links links;
  AmdReadings amd;
  bool is_mig_enabled = false;
  /// The driver keeps the card initialised while no process has it open.
  bool is_persistent = false;
  /// The card's generation cannot reset a card apart from those that it has NVLinks to.
  bool shares_resets_over_nvlink = false;
  /// The hardware has cut the clocks, because of heat or the power supply.
  bool is_slowed_down = false;
  /// The card has memory that cannot be repaired, or more errors in its SRAM than its vendor allows.
  bool has_worn_memory = false;
  bool is_lost = false;
  /// The kernel has powered the card down because nothing uses it, so its sensors have not been read.
  bool is_asleep = false;
  /// Whether the backend delivers this card's driver errors as events.
  bool reports_errors = false;
  Time sampled;

  [[nodiscard]] std::optional<double> reading(Field field) const;
  /// Whether the sample is evidence that the card works.
  [[nodiscard]] bool has_answered() const { return !is_lost && (is_asleep || !readings.empty()); }
  /// The part of `amd.die_activity` that is a partition's, or all of it for null. Empty if it cannot be told.
  [[nodiscard]] std::span<const double> die_activity_of(const Instance* partition) const;
  /// The value of the label `device`: "nvidia0", "card1".
  [[nodiscard]] std::string device_name() const;
};

}  // namespace dray::gpu
