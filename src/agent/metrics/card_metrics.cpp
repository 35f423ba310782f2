#include "agent/metrics/card_metrics.h"

#include <ranges>

#include "agent/metrics/labels.h"
#include "base/lookup.h"
#include "gpu/warnings.h"

namespace dray::agent {
namespace {

using gpu::Field;
using telemetry::Gauge;
using telemetry::label_text;
using telemetry::Labels;

constexpr Gauge age_gauge{"dray_gpu_sample_age_seconds", "How long ago the driver last answered about the card."};
constexpr Gauge power_gauge{"dray_gpu_power_watts", "The card's power, once for each card whoever shares it."};
constexpr Gauge pod_power_gauge{"dray_gpu_pod_power_watts",
                                "The pod's part of the card's power. The parts add up to the whole."};
constexpr Gauge pod_memory_gauge{"dray_gpu_pod_memory_used_bytes", "GPU memory that the pod's processes hold."};
constexpr Gauge pod_utilization_gauge{"dray_gpu_pod_utilization_ratio",
                                      "Share of the time that the pod's processes ran on the GPU."};
constexpr Gauge unhealthy_gauge{"dray_gpu_unhealthy", "1 from a fault until the card has recovered."};
constexpr Gauge fault_gauge{"dray_gpu_fault", "1 for the fault of each unhealthy card."};
constexpr Gauge action_gauge{"dray_gpu_action_needed", "1 for what it takes to end the fault of each unhealthy card."};
constexpr Gauge warning_gauge{"dray_gpu_warning",
                              "1 for each thing that is suspicious about a card that stays in service."};
constexpr Gauge node_warning_gauge{"dray_gpu_node_warning",
                                   "1 for each thing that is suspicious about the node and about no known card."};
constexpr telemetry::Counter xid_counter{"dray_gpu_xid_errors_total", "XID errors since the agent started."};
constexpr Gauge allocated_gauge{"dray_device_allocated", "1 for each device of any vendor that a container has."};

class Renderer {
 public:
  Renderer(telemetry::Exposition& page, const Options& options, std::span<const gpu::Card> cards,
           std::span<const gpu::ContainerDevice> container_devices, const HealthSnapshot& health, Time now)
      : page_(page),
        options_(options),
        cards_(cards),
        container_devices_(container_devices),
        health_(health),
        now_(now) {
    for (const gpu::ContainerDevice& container_device : container_devices) {
      const auto location = gpu::locate(container_device, cards);
      if (!location || !is_fresh(*location->card)) continue;
      pods_[location->card][{container_device.pod, location->instance}] =
          gpu::usage_of(container_device.pod_uid, location->sample());
    }
  }

  void render() {
    write_cards();
    write_usage(pod_memory_gauge, &gpu::Usage::memory_bytes);
    write_usage(pod_utilization_gauge, &gpu::Usage::utilization);
    write_pod_power();
    write_health();
    write_advice();
    write_allocations();
  }

 private:
  using PodsOfCard = std::map<std::pair<api::ObjectRef, const gpu::Instance*>, gpu::Usage>;

  [[nodiscard]] bool is_fresh(const gpu::Card& card) const { return agent::is_fresh(options_, card, now_); }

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

  /// Splits each card's power among its pods: by utilisation if all have one, else by MIG instance size, else evenly.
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

  /// Health series must go on while a card does not answer, so they have only the labels that need no sample.
  [[nodiscard]] std::string health_series(const std::string& uuid, Labels more = {}) const {
    Labels labels{{options_.metrics.uses_old_labels ? "uuid" : "UUID", uuid}};
    add_hostname(options_, labels);
    std::ranges::move(more, std::back_inserter(labels));
    return label_text(labels);
  }

  void write_health() {
    page_.family(unhealthy_gauge);
    for (const auto& [uuid, record] : health_.records) {
      const gpu::Card* card = find_by(cards_, uuid, &gpu::Card::uuid);
      if (record.fault || (card && is_fresh(*card) && card->has_answered()))
        page_.sample(health_series(uuid), record.fault ? 1 : 0);
    }
    page_.family(fault_gauge);
    for (const auto& [uuid, record] : health_.records) {
      if (const auto& fault = record.fault)
        page_.sample(health_series(uuid, {{"fault", fault->code()}, {"chronic", fault->is_chronic ? "true" : "false"}}),
                     1);
    }
    page_.family(xid_counter);
    for (const auto& [uuid, history] : health_.errors) {
      for (const auto& [error, count] : history.totals)
        page_.sample(health_series(uuid, {{"xid", std::to_string(error.number)}}), static_cast<double>(count));
    }
  }

  void write_advice() {
    page_.family(action_gauge);
    for (const auto& [uuid, record] : health_.records) {
      if (const auto& fault = record.fault)
        page_.sample(health_series(uuid, {{"action", std::string(api::name_of(fault->needed_action()))}}), 1);
    }
    page_.family(warning_gauge);
    for (const auto& [uuid, record] : health_.records) {
      for (const api::HealthWarning& warning : gpu::warnings_of(record, now_))
        page_.sample(health_series(uuid, {{"warning", warning.code}}), 1);
    }
    page_.family(node_warning_gauge);
    std::set<std::string> codes;
    for (const api::HealthWarning& warning : health_.node_warnings) codes.insert(warning.code);
    for (const std::string& code : codes) {
      Labels labels{{"warning", code}};
      add_hostname(options_, labels);
      page_.sample(label_text(labels), 1);
    }
  }

  void write_allocations() {
    page_.family(allocated_gauge);
    for (const gpu::ContainerDevice& container_device : container_devices_) {
      Labels labels = std::visit(Match{[](const gpu::ClaimedDevice& device) -> Labels {
                                         return {{"driver", device.key.pool.driver},
                                                 {"pool", device.key.pool.name},
                                                 {"device", device.key.name},
                                                 {"claim", device.claim}};
                                       },
                                       [](const gpu::PluginDevice& device) -> Labels {
                                         return {{"resource", device.resource}, {"device", device.id}};
                                       }},
                                 container_device.device);
      labels.insert(labels.end(), {{"namespace", container_device.pod.ns},
                                   {"pod", container_device.pod.name},
                                   {"container", container_device.container}});
      add_hostname(options_, labels);
      page_.sample(label_text(labels), 1);
    }
  }

  telemetry::Exposition& page_;
  const Options& options_;
  std::span<const gpu::Card> cards_;
  std::span<const gpu::ContainerDevice> container_devices_;
  const HealthSnapshot& health_;
  Time now_;
  std::map<const gpu::Card*, PodsOfCard> pods_;
};

}  // namespace

void write_card_metrics(telemetry::Exposition& page, const Options& options, std::span<const gpu::Card> cards,
                        std::span<const gpu::ContainerDevice> container_devices, const HealthSnapshot& health,
                        Time now) {
  Renderer(page, options, cards, container_devices, health, now).render();
}

}  // namespace dray::agent
