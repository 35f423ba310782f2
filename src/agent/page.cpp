#include "agent/page.h"

#include <ranges>

#include "agent/series.h"
#include "base/lookup.h"

namespace dray::agent {
namespace {

using gpu::Field;
using gpu::Location;
using telemetry::Gauge;
using telemetry::label_text;
using telemetry::Labels;

constexpr Gauge age_gauge{"dray_gpu_sample_age_seconds", "How long ago NVML last answered about the card."};
constexpr Gauge power_gauge{"dray_gpu_power_watts", "The card's power, once for each card whoever shares it."};
constexpr Gauge pod_power_gauge{"dray_gpu_pod_power_watts",
                                "The pod's part of the card's power. The parts add up to the whole."};
constexpr Gauge pod_memory_gauge{"dray_gpu_pod_memory_used_bytes", "GPU memory that the pod's processes hold."};
constexpr Gauge pod_utilization_gauge{"dray_gpu_pod_utilization_ratio",
                                      "Share of the time that the pod's processes ran on the GPU."};
constexpr Gauge unhealthy_gauge{"dray_gpu_unhealthy", "1 from a fault until the card has recovered."};
constexpr Gauge fault_gauge{"dray_gpu_fault", "1 for the fault of each unhealthy card."};
constexpr telemetry::Counter xid_counter{"dray_gpu_xid_errors_total", "XID errors since the agent started."};
constexpr Gauge allocated_gauge{"dray_device_allocated", "1 for each device of any vendor that a container has."};

/// Older readings would draw a flat line where nothing is known.
Duration longest_age(const Options& options) {
  return std::max<Duration>(3 * options.interval, std::chrono::minutes(1));
}

bool is_chosen(const DeviceChoice& choice, const Location& location) {
  const gpu::Card& card = *location.card;
  if (location.instance) return choice.is_flexible || choice.instances;
  if (choice.is_flexible) return card.instances.empty();
  return std::ranges::any_of(
      choice.cards, [&](const auto& range) { return range.first <= card.index && card.index <= range.second; });
}

class Renderer {
 public:
  Renderer(const Options& options, std::span<const gpu::Card> cards, std::span<const gpu::Tenancy> tenancies,
           const HealthReport& health, Time now)
      : options_(options), cards_(cards), tenancies_(tenancies), health_(health), now_(now) {
    for (const gpu::Tenancy& tenancy : tenancies) {
      const auto location = gpu::locate(tenancy, cards);
      if (!location || !is_fresh(*location->card)) continue;
      tenants_[*location].push_back(&tenancy);
      pods_[location->card][{tenancy.pod, location->instance}] = gpu::usage_of(tenancy.pod_uid, location->engine());
    }
    for (const gpu::Card& card : cards) {
      add_series({&card});
      for (const gpu::Instance& instance : card.instances) add_series({&card, &instance});
    }
  }

  std::string render() && {
    for (const gpu::Metric& metric : options_.page.counters.metrics) write_metric(metric);
    write_cards();
    write_usage(pod_memory_gauge, &gpu::Usage::memory_bytes);
    write_usage(pod_utilization_gauge, &gpu::Usage::utilization);
    write_pod_power();
    write_health();
    write_allocations();
    return std::move(page_).text();
  }

 private:
  using PodsOfCard = std::map<std::pair<api::ObjectRef, const gpu::Instance*>, gpu::Usage>;

  [[nodiscard]] bool is_fresh(const gpu::Card& card) const { return now_ - card.sampled <= longest_age(options_); }

  void add_series(const Location& location) {
    if (!is_fresh(*location.card) || !is_chosen(options_.page.devices, location)) return;
    std::set<std::string> series;  // Two replicas in one container would repeat one.
    for (const auto& [place, tenants] : tenants_) {
      if (place.card != location.card || (place.instance && location.instance && place != location)) continue;
      for (const gpu::Tenancy* tenancy : tenants) series.insert(series_of(options_, location, tenancy));
    }
    if (series.empty()) series.insert(series_of(options_, location, nullptr));
    for (const std::string& labels : series) series_.emplace_back(location, labels);
  }

  void write_metric(const gpu::Metric& metric) {
    page_.family(metric.name, std::array{"gauge", "counter", "untyped"}.at(std::to_underlying(metric.type)),
                 metric.help);
    for (const auto& [location, labels] : series_) {
      const XidTally* xids = find_in(health_.xids, location.card->uuid);
      if (const double* value = reading_at(location, metric.field)) {
        page_.sample(labels, *value * metric.scale);
      } else if (metric.field == Field::LastXid && (xids || location.card->reports_xids)) {
        const gpu::Xid xid = xids ? xids->latest : 0;
        page_.sample(fmt::format(R"({},err_code="{}",err_msg="{}")", labels, xid, gpu::meaning_of(xid)), xid);
      } else if (metric.field == Field::RecentXids && (xids || location.card->reports_xids)) {
        write_recent_xids(labels, xids ? *xids : XidTally{});
      }
    }
  }

  void write_recent_xids(const std::string& labels, const XidTally& tally) {
    const Duration window = options_.page.xid_window;
    std::map<gpu::Xid, double> counts;
    for (const auto& [time, xid] : tally.recent) {
      if (time + window >= now_) ++counts[xid];
    }
    const std::string series = fmt::format(R"({},window_size_in_ms="{}")", labels, window.count());
    if (counts.empty()) page_.sample(series, 0);
    for (const auto& [xid, count] : counts) page_.sample(fmt::format(R"({},xid="{}")", series, xid), count);
  }

  void write_cards() {
    page_.family(age_gauge);
    for (const gpu::Card& card : cards_)
      page_.sample(label_text(hardware_labels(options_, {&card})),
                   std::chrono::duration<double>(now_ - card.sampled).count());
    page_.family(power_gauge);
    for (const gpu::Card& card : cards_) {
      const double* watts = find_in(card.readings, Field::Power);
      if (watts && is_fresh(card)) page_.sample(label_text(hardware_labels(options_, {&card})), *watts);
    }
  }

  [[nodiscard]] std::string pod_series(const gpu::Card* card, const PodsOfCard::key_type& key) const {
    return label_text(hardware_labels(options_, {card, key.second})) + "," +
           label_text(pod_labels(options_, key.first));
  }

  void write_usage(const Gauge& gauge, std::optional<double> gpu::Usage::* figure) {
    page_.family(gauge);
    for (const auto& [card, pods] : pods_) {
      for (const auto& [key, usage] : pods) {
        if (const auto value = usage.*figure) page_.sample(pod_series(card, key), *value);
      }
    }
  }

  /// By utilisation where that is known of all, else by the size of their instances, else evenly.
  void write_pod_power() {
    page_.family(pod_power_gauge);
    for (const auto& [card, pods] : pods_) {
      const double* watts = find_in(card->readings, Field::Power);
      if (!watts) continue;
      const auto usages = pods | std::views::values;
      const bool is_measured =
          std::ranges::all_of(usages, [](const gpu::Usage& each) { return each.utilization.has_value(); }) &&
          std::ranges::any_of(usages, [](const gpu::Usage& each) { return each.utilization > 0; });
      const auto weight = [&](const PodsOfCard::value_type& pod) {
        const double* size = pod.first.second ? find_in(pod.first.second->readings, Field::MemoryTotal) : nullptr;
        return is_measured ? pod.second.utilization.value_or(0) : std::max(size ? *size : 1, 1.0);
      };
      double total = 0;
      for (const auto& pod : pods) total += weight(pod);
      for (const auto& pod : pods) page_.sample(pod_series(card, pod.first), *watts * weight(pod) / total);
    }
  }

  /// These must last while a card does not answer, so they have only the labels that are known without it.
  [[nodiscard]] std::string health_series(const std::string& uuid, Labels more = {}) const {
    Labels labels{{options_.page.uses_old_labels ? "uuid" : "UUID", uuid}};
    add_hostname(options_, labels);
    std::ranges::move(more, std::back_inserter(labels));
    return label_text(labels);
  }

  void write_health() {
    page_.family(unhealthy_gauge);
    for (const auto& [uuid, record] : health_.records) {
      const gpu::Card* card = find_by(cards_, uuid, &gpu::Card::uuid);
      if (record.ailment || (card && is_fresh(*card))) page_.sample(health_series(uuid), record.ailment ? 1 : 0);
    }
    page_.family(fault_gauge);
    for (const auto& [uuid, record] : health_.records) {
      if (const auto& ailment = record.ailment)
        page_.sample(
            health_series(uuid, {{"fault", ailment->code()}, {"chronic", ailment->is_chronic ? "true" : "false"}}), 1);
    }
    page_.family(xid_counter);
    for (const auto& [uuid, tally] : health_.xids) {
      for (const auto& [xid, count] : tally.totals)
        page_.sample(health_series(uuid, {{"xid", std::to_string(xid)}}), static_cast<double>(count));
    }
  }

  void write_allocations() {
    page_.family(allocated_gauge);
    for (const gpu::Tenancy& tenancy : tenancies_) {
      Labels labels = std::visit(Match{[](const gpu::ClaimedDevice& device) -> Labels {
                                         return {{"driver", device.key.pool.driver},
                                                 {"pool", device.key.pool.name},
                                                 {"device", device.key.name},
                                                 {"claim", device.claim}};
                                       },
                                       [](const gpu::PluginDevice& device) -> Labels {
                                         return {{"resource", device.resource}, {"device", device.id}};
                                       }},
                                 tenancy.device);
      labels.insert(labels.end(),
                    {{"namespace", tenancy.pod.ns}, {"pod", tenancy.pod.name}, {"container", tenancy.container}});
      add_hostname(options_, labels);
      page_.sample(label_text(labels), 1);
    }
  }

  const Options& options_;
  std::span<const gpu::Card> cards_;
  std::span<const gpu::Tenancy> tenancies_;
  const HealthReport& health_;
  Time now_;
  std::map<Location, std::vector<const gpu::Tenancy*>> tenants_;
  std::map<const gpu::Card*, PodsOfCard> pods_;
  /// Those of each DCGM metric.
  std::vector<std::pair<Location, std::string>> series_;
  telemetry::Exposition page_;
};

}  // namespace

std::string render_page(const Options& options, std::span<const gpu::Card> cards,
                        std::span<const gpu::Tenancy> tenancies, const HealthReport& health, Time now) {
  return Renderer(options, cards, tenancies, health, now).render();
}

}  // namespace dray::agent
