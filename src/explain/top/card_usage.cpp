#include "explain/top/card_usage.h"

#include <algorithm>
#include <ranges>
#include <set>

#include "base/lookup.h"
#include "base/text.h"

namespace dray::explain {
namespace {

enum class Reading : std::uint8_t {
  Utilization,
  MemoryUsed,
  MemoryFree,
  MemoryReserved,
  MemoryTotal,
  Power,
  Temperature,
  /// The card exists, and the pod in the labels, if any, holds it.
  Presence,
  PodUtilization,
  PodMemory,
  PodPower,
  IdleSeconds,
  IsUnhealthy,
  IsHealthy,
  Fault,
  Warning,
  LastXid,
};

struct KnownMetric {
  std::string_view name;
  Reading reading;
  /// The factor to a ratio, bytes, watts or degrees.
  double scale = 1;

  [[nodiscard]] bool is_drays() const { return name.starts_with("dray_"); }
  /// The names of AMD's exporter start with a prefix of the user's choice.
  [[nodiscard]] bool has_any_prefix() const { return name.starts_with("gpu_"); }
};

constexpr double percent = 0.01;
constexpr double mib = 1 << 20;

/// Of two metrics with the same reading, the one that comes first counts.
constexpr auto known_metrics = std::to_array<KnownMetric>({
    {"dray_gpu_utilization_ratio", Reading::Utilization},
    {"dray_gpu_memory_used_bytes", Reading::MemoryUsed},
    {"dray_gpu_memory_total_bytes", Reading::MemoryTotal},
    {"dray_gpu_power_watts", Reading::Power},
    {"dray_gpu_temperature_celsius", Reading::Temperature},
    {"dray_gpu_info", Reading::Presence},
    {"dray_gpu_held", Reading::Presence},
    {"dray_gpu_pod_utilization_ratio", Reading::PodUtilization},
    {"dray_gpu_pod_memory_used_bytes", Reading::PodMemory},
    {"dray_gpu_pod_power_watts", Reading::PodPower},
    {"dray_gpu_idle_seconds", Reading::IdleSeconds},
    {"dray_gpu_unhealthy", Reading::IsUnhealthy},
    {"dray_gpu_fault", Reading::Fault},
    {"dray_gpu_warning", Reading::Warning},
    {"DCGM_FI_DEV_GPU_UTIL", Reading::Utilization, percent},
    {"DCGM_FI_DEV_GPU_UTIL_RATIO", Reading::Utilization},
    {"DCGM_FI_PROF_GR_ENGINE_ACTIVE", Reading::Utilization},
    {"DCGM_FI_PROF_GR_ENGINE_UTIL_RATIO", Reading::Utilization},
    {"DCGM_FI_DEV_FB_USED", Reading::MemoryUsed, mib},
    {"DCGM_FI_DEV_FB_USED_BYTES", Reading::MemoryUsed},
    {"DCGM_FI_DEV_FB_FREE", Reading::MemoryFree, mib},
    {"DCGM_FI_DEV_FB_FREE_BYTES", Reading::MemoryFree},
    {"DCGM_FI_DEV_FB_RESERVED", Reading::MemoryReserved, mib},
    {"DCGM_FI_DEV_FB_RESERVED_BYTES", Reading::MemoryReserved},
    {"DCGM_FI_DEV_FB_TOTAL", Reading::MemoryTotal, mib},
    {"DCGM_FI_DEV_FB_CAPACITY_BYTES", Reading::MemoryTotal},
    {"DCGM_FI_DEV_POWER_USAGE", Reading::Power},
    {"DCGM_FI_DEV_BOARD_POWER_WATTS", Reading::Power},
    {"DCGM_FI_DEV_GPU_TEMP", Reading::Temperature},
    {"DCGM_FI_DEV_GPU_TEMP_CELSIUS", Reading::Temperature},
    {"DCGM_FI_DEV_XID_ERRORS", Reading::LastXid},
    {"DCGM_FI_DEV_XID_ERROR", Reading::LastXid},
    {"gpu_gfx_activity", Reading::Utilization, percent},
    {"gpu_used_vram", Reading::MemoryUsed, mib},
    {"gpu_total_vram", Reading::MemoryTotal, mib},
    {"gpu_package_power", Reading::Power},
    {"gpu_average_package_power", Reading::Power},
    {"gpu_edge_temperature", Reading::Temperature},
    {"gpu_junction_temperature", Reading::Temperature},
    {"gpu_health", Reading::IsHealthy},
});

// The names that each label may have, the most telling first.
using LabelNames = std::span<const std::string_view>;
constexpr auto node_labels =
    std::to_array<std::string_view>({"node", "kubernetes_node", "Hostname", "hostname", "instance"});
constexpr auto id_labels = std::to_array<std::string_view>({"UUID", "uuid", "gpu_uuid", "serial_number", "gpu_id"});
constexpr auto index_labels = std::to_array<std::string_view>({"gpu", "gpu_id"});
constexpr auto model_labels = std::to_array<std::string_view>({"modelName", "card_model"});
constexpr auto partition_labels = std::to_array<std::string_view>({"GPU_I_ID"});
constexpr auto address_labels = std::to_array<std::string_view>({"pci_bus_id"});
constexpr auto code_labels = std::to_array<std::string_view>({"fault", "warning"});
// Prometheus renames an exporter's label to exported_NAME where it adds a label of that name itself.
constexpr auto pod_labels = std::to_array<std::string_view>({"exported_pod", "pod_name", "pod"});
constexpr auto namespace_labels = std::to_array<std::string_view>({"exported_namespace", "pod_namespace", "namespace"});

std::string label_of(const api::Series& series, LabelNames names) {
  for (const std::string_view name : names) {
    if (const SharedString* value = find_in(series.labels, name); value && !value->empty()) return value->str();
  }
  return "";
}

const KnownMetric* metric_named(std::string_view name) {
  return find_by(known_metrics, true, [&](const KnownMetric& each) {
    return each.has_any_prefix() ? name.ends_with(each.name) : name == each.name;
  });
}

/// Prometheus may have added the exporter's own pod to the series of a GPU that no pod holds.
bool is_about_its_exporter(const api::Series& series, std::string_view pod) {
  const SharedString* plain_pod = find_in(series.labels, "pod");
  if (!plain_pod || *plain_pod != pod || series.name == "dray_gpu_held") return false;
  return std::ranges::any_of(std::array{"dcgm-exporter", "dray-agent", "-metrics-exporter"},
                             [&](const char* name) { return pod.contains(name); });
}

std::optional<api::ObjectRef> holder_in(const api::Series& series) {
  const std::string pod = label_of(series, pod_labels);
  if (pod.empty() || is_about_its_exporter(series, pod)) return std::nullopt;
  return api::ObjectRef{label_of(series, namespace_labels), pod};
}

/// Exporters give 0 for a sensor that the card lacks, and DCGM a huge number for a reading that has failed.
bool is_plausible(Reading reading, double value) {
  switch (reading) {
    case Reading::Utilization:
      return value >= 0 && value <= 100;
    case Reading::Power:
      return value > 0 && value < 10'000;
    case Reading::Temperature:
      return value > 0 && value < 200;
    default:
      return value >= 0 && value < 1e14;
  }
}

void set_if_unknown(std::optional<double>& figure, double value) { figure = figure.value_or(value); }

/// The sum of a figure over all partitions; nothing if one of them lacks it.
template <class Figure>
std::optional<double> sum_over(const api::Named<GpuUsage>& partitions, Figure figure_of) {
  double sum = 0;
  for (const GpuUsage& partition : partitions | std::views::values) {
    const std::optional<double> part = std::invoke(figure_of, partition);
    if (!part) return std::nullopt;
    sum += *part;
  }
  return sum;
}

void add_up_partitions(CardUsage& card) {
  if (card.partitions.empty()) return;
  GpuUsage& whole = card.whole;
  const auto size = sum_over(card.partitions, &GpuUsage::memory_total);
  const auto work = sum_over(card.partitions, [](const GpuUsage& each) {
    return each.utilization && each.memory_total ? std::optional(*each.utilization * *each.memory_total) : std::nullopt;
  });
  if (!whole.memory_total) whole.memory_total = size;
  if (!whole.memory_used) whole.memory_used = sum_over(card.partitions, &GpuUsage::memory_used);
  if (work && whole.memory_total && *whole.memory_total > 0)
    set_if_unknown(whole.utilization, *work / *whole.memory_total);
}

/// Takes the series about one card.
class CardUsageBuilder {
 public:
  void add(const api::Series& series, const KnownMetric& metric) {
    if (!card_.index) card_.index = parse_integer(label_of(series, index_labels));
    if (!card_.pci_address) card_.pci_address = PciAddress::parse(label_of(series, address_labels));
    if (card_.model.empty()) card_.model = label_of(series, model_labels);
    const std::string partition = label_of(series, partition_labels);
    GpuUsage& gpu = partition.empty() ? card_.whole : card_.partitions[partition];
    PodUsage nobody;
    const std::optional<api::ObjectRef> holder = holder_in(series);
    PodUsage& pod = holder ? gpu.pods[*holder] : nobody;
    const double value = series.value * metric.scale;
    if (!is_plausible(metric.reading, value)) return;
    switch (metric.reading) {
      case Reading::Utilization:
        // DCGM 4.6 gives percent under the name of the ratio.
        return set_if_unknown(gpu.utilization, value > 1.001 ? value * percent : value);
      case Reading::MemoryUsed:
        return set_if_unknown(gpu.memory_used, value);
      case Reading::MemoryFree:
        return set_if_unknown(unused_[&gpu].free, value);
      case Reading::MemoryReserved:
        return set_if_unknown(unused_[&gpu].reserved, value);
      case Reading::MemoryTotal:
        return set_if_unknown(gpu.memory_total, value);
      case Reading::Power:
        return set_if_unknown(card_.power, value);
      case Reading::Temperature:
        return set_if_unknown(card_.temperature, value);
      case Reading::Presence:
        return;
      case Reading::PodUtilization:
        return set_if_unknown(pod.utilization, value);
      case Reading::PodMemory:
        return set_if_unknown(pod.memory_used, value);
      case Reading::PodPower:
        return set_if_unknown(pod.power, value);
      case Reading::IdleSeconds:
        return set_if_unknown(pod.idle_seconds, value);
      case Reading::IsUnhealthy:
        return note({value > 0 ? Health::Fault : Health::Healthy});
      case Reading::IsHealthy:
        return note({value > 0 ? Health::Healthy : Health::Fault});
      case Reading::Fault:
        return note({Health::Fault, label_of(series, code_labels)});
      case Reading::Warning:
        return note({Health::Warning, label_of(series, code_labels)});
      case Reading::LastXid:
        return value > 0 ? note({Health::Warning, fmt::format("xid-{}", value)}) : void();
    }
  }

  [[nodiscard]] CardUsage finish(std::string node, std::string id) {
    for (const auto& [gpu, memory] : unused_) {
      if (gpu->memory_used && memory.free)
        set_if_unknown(gpu->memory_total, *gpu->memory_used + *memory.free + memory.reserved.value_or(0));
    }
    add_up_partitions(card_);
    card_.node = std::move(node);
    card_.id = std::move(id);
    card_.health = health_.value_or(CardHealthState{});
    return std::move(card_);
  }

 private:
  struct UnusedMemory {
    std::optional<double> free;
    std::optional<double> reserved;
  };

  void note(const CardHealthState& state) { health_ = std::max(health_.value_or(state), state); }

  CardUsage card_;
  std::map<GpuUsage*, UnusedMemory> unused_;
  std::optional<CardHealthState> health_;
};

}  // namespace

std::set<api::ObjectRef> CardUsage::pods() const {
  std::set<api::ObjectRef> all;
  for (const api::ObjectRef& pod : whole.pods | std::views::keys) all.insert(pod);
  for (const GpuUsage& partition : partitions | std::views::values) {
    for (const api::ObjectRef& pod : partition.pods | std::views::keys) all.insert(pod);
  }
  return all;
}

std::string usage_query() {
  std::set<std::string_view> kept{"__name__"};
  for (const LabelNames names :
       std::initializer_list<LabelNames>{node_labels, id_labels, index_labels, model_labels, partition_labels,
                                         address_labels, code_labels, pod_labels, namespace_labels})
    kept.insert(names.begin(), names.end());
  const std::string names = join(known_metrics, "|", [](const KnownMetric& each) {
    return fmt::format("{}{}", each.has_any_prefix() ? ".*" : "", each.name);
  });
  return fmt::format("max by ({}) ({{__name__=~\"{}\"}})", join(kept, ","), names);
}

std::vector<CardUsage> cards_in(std::span<const api::Series> series, const std::string& node) {
  const auto node_of = [&](const api::Series& each) { return node.empty() ? label_of(each, node_labels) : node; };
  std::vector<std::pair<const KnownMetric*, const api::Series*>> known;
  std::set<std::string> nodes_with_agents;
  for (const api::Series& each : series) {
    const KnownMetric* metric = metric_named(each.name);
    if (!metric || label_of(each, id_labels).empty()) continue;
    known.emplace_back(metric, &each);
    if (metric->name == "dray_gpu_info") nodes_with_agents.insert(node_of(each));
  }
  std::ranges::sort(known);

  std::map<std::pair<std::string, std::string>, CardUsageBuilder> builders;
  for (const auto& [metric, each] : known) {
    // Another exporter beside the agent may have other IDs for the same cards.
    if (metric->is_drays() || !nodes_with_agents.contains(node_of(*each)))
      builders[{node_of(*each), label_of(*each, id_labels)}].add(*each, *metric);
  }
  std::vector<CardUsage> cards;
  cards.reserve(builders.size());
  for (auto& [key, builder] : builders) cards.push_back(builder.finish(key.first, key.second));
  std::ranges::stable_sort(cards, [](const CardUsage& a, const CardUsage& b) {
    return a.node == b.node ? a.index < b.index : natural_less(a.node, b.node);
  });
  return cards;
}

}  // namespace dray::explain
