#pragma once

// The rows of `dray top`.

#include <array>
#include <functional>
#include <set>

#include "explain/top/card_usage.h"

namespace dray::explain {

enum class UsageGrouping : std::uint8_t { Card, Pod, Namespace, Node };
inline constexpr std::array<std::string_view, 4> usage_grouping_names{"card", "pod", "namespace", "node"};

enum class UsageOrder : std::uint8_t { Name, Gpus, Utilization, Memory, Power, Temperature, Health, Idle };
inline constexpr std::array<std::string_view, 8> usage_order_names{"name",  "gpus",        "utilization", "memory",
                                                                   "power", "temperature", "health",      "idle"};

/// A figure about one or more GPUs.
struct Figure {
  /// Nothing if none of them gives the reading.
  std::optional<double> value;
  /// Some of them do not, and are left out.
  bool is_partial = false;
};

struct UsageRow {
  /// Null unless the row is about one card.
  const CardUsage* card = nullptr;
  /// The pod or, without a name, the namespace that the row is about.
  api::ObjectRef owner;
  std::set<std::string> nodes;
  std::set<api::ObjectRef> pods;
  /// For a node: its cards. For pods: the cards and partitions that they hold.
  std::size_t gpus = 0;
  std::size_t held = 0;
  /// The mean over those GPUs.
  Figure utilization;
  Figure memory_used;
  Figure memory_total;
  Figure power;
  /// The highest.
  Figure temperature;
  /// The longest that any of the held GPUs has done nothing, and on how many of them that is so.
  std::optional<Duration> idle;
  std::size_t idle_gpus = 0;
  /// Pods may hold more of these GPUs than `pods` and `held` show.
  bool lacks_pods = false;
  /// The worst.
  CardHealthState health;
};

/// Rows by pod and by namespace count only the pods that `is_wanted`. The cards must outlive the rows.
[[nodiscard]] std::vector<UsageRow> usage_rows(std::span<const CardUsage> cards, UsageGrouping grouping,
                                               const std::function<bool(const api::ObjectRef&)>& is_wanted);

/// By name, or else with the greatest first and the unknown last. An unknown health comes before a good one.
void sort_usage_rows(std::vector<UsageRow>& rows, UsageOrder order);

}  // namespace dray::explain
