#pragma once

// What each card is doing, put together from the series of dray's agent, dcgm-exporter or AMD's exporter.

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "api/metric_series.h"
#include "base/pci_address.h"
#include "base/time.h"

namespace dray::explain {

/// One pod's use of a card or a partition. The figures are the pod's own, where the source tells them.
struct PodUsage {
  std::optional<double> utilization;
  std::optional<double> memory_used;
  std::optional<double> power;
  std::optional<double> idle_seconds;
};

/// The readings of a whole card or of one partition. Utilisation is from 0 to 1, and memory in bytes.
struct GpuUsage {
  std::optional<double> utilization;
  std::optional<double> memory_used;
  std::optional<double> memory_total;
  std::map<api::ObjectRef, PodUsage> pods;
};

/// Of two values, the greater needs more attention.
enum class Health : std::uint8_t { Healthy, Unknown, Warning, Fault };

struct CardHealthState {
  Health health = Health::Unknown;
  /// Names the fault or the warning: "xid-79".
  std::string code;

  auto operator<=>(const CardHealthState&) const = default;
};

struct CardUsage {
  std::string node;
  std::string id;
  std::optional<std::int64_t> index;
  std::optional<PciAddress> pci_address;
  std::string model;
  /// Where a partitioned card has no such reading of its own, this has that of its partitions together.
  GpuUsage whole;
  api::Named<GpuUsage> partitions;
  std::optional<double> power;
  std::optional<double> temperature;
  CardHealthState health;
  /// False if pods may hold the card although its series name none.
  bool names_its_pods = true;

  /// The pods on the card and on its partitions.
  [[nodiscard]] std::set<api::ObjectRef> pods() const;
};

/// A PromQL query for all the series that `cards_in` reads.
[[nodiscard]] std::string usage_query();

/// The cards that the series are about, by node and index. A `node` overrules the labels: an agent speaks for no other.
[[nodiscard]] std::vector<CardUsage> cards_in(std::span<const api::Series> series, const std::string& node = "");

}  // namespace dray::explain
