#include "agent/usage/usage_metrics.h"

#include "agent/metrics/labels.h"
#include "base/lookup.h"

namespace dray::agent {
namespace {

using telemetry::Gauge;

constexpr Gauge utilization_gauge{"dray_gpu_utilization_ratio", "Share of the time that the GPU computed."};
constexpr Gauge memory_used_gauge{"dray_gpu_memory_used_bytes", "GPU memory that is in use."};
constexpr Gauge memory_total_gauge{"dray_gpu_memory_total_bytes", "All of the GPU's memory."};
constexpr Gauge temperature_gauge{"dray_gpu_temperature_celsius", "The card's temperature."};
constexpr Gauge info_gauge{"dray_gpu_info", "1 for each card that the node should have, whether or not it answers."};
constexpr Gauge held_gauge{"dray_gpu_held", "1 for each pod that holds the GPU."};
constexpr Gauge idle_gauge{"dray_gpu_idle_seconds",
                           "How long the GPU has done nothing while the pod held it. Absent if that is not known."};

constexpr double bytes_in_mib = 1 << 20;

auto scaled(gpu::Field field, double factor) {
  return [=](const gpu::Location& location) {
    const double* value = find_in(location.sample().readings, field);
    return value ? std::optional(*value * factor) : std::nullopt;
  };
}

void write_readings(telemetry::Exposition& page, const Options& options, std::span<const gpu::Card> cards, Time now) {
  std::vector<std::pair<gpu::Location, std::string>> series;
  const auto add = [&](const gpu::Location& location) {
    series.emplace_back(location, telemetry::label_text(hardware_labels(options, location)));
  };
  for (const gpu::Card& card : cards) {
    if (!is_fresh(options, card, now)) continue;
    add({&card});
    for (const gpu::Instance& instance : card.instances) add({&card, &instance});
  }
  const auto write = [&](const Gauge& gauge, const auto& figure_of) {
    page.family(gauge);
    for (const auto& [location, labels] : series) {
      if (const std::optional<double> value = figure_of(location)) page.sample(labels, *value);
    }
  };
  write(utilization_gauge, utilization_of);
  write(memory_used_gauge, scaled(gpu::Field::MemoryUsed, bytes_in_mib));
  write(memory_total_gauge, scaled(gpu::Field::MemoryTotal, bytes_in_mib));
  write(temperature_gauge, scaled(gpu::Field::Temperature, 1));
}

}  // namespace

std::vector<gpu::Card> with_silent_cards(std::vector<gpu::Card> cards, const HealthMonitor& monitor,
                                         const gpu::HealthRecords& records) {
  for (gpu::Card& card : monitor.known_cards()) {
    const gpu::HealthRecord* record = find_in(records, card.uuid);
    if (!record || !record->index || find_by(cards, card.uuid, &gpu::Card::uuid)) continue;
    card.index = *record->index;
    card.bus_id = record->bus_id;
    card.texts[gpu::TextField::Model] = record->past.facts.model;
    card.sampled = {};
    cards.push_back(std::move(card));
  }
  return cards;
}

void write_usage_metrics(telemetry::Exposition& page, const Options& options, std::span<const gpu::Card> cards,
                         std::span<const gpu::ContainerDevice> container_devices, const IdleTracker& idle, Time now) {
  page.family(info_gauge);
  for (const gpu::Card& card : cards) page.sample(telemetry::label_text(hardware_labels(options, {&card})), 1);
  write_readings(page, options, cards, now);

  // By the labels of a GPU and a pod, which may hold it through several containers or replicas.
  api::Named<std::optional<Duration>> idle_times;
  for (const gpu::ContainerDevice& container_device : container_devices) {
    const auto location = gpu::locate(container_device, cards);
    if (!location) continue;
    telemetry::Labels labels = hardware_labels(options, *location);
    std::ranges::move(pod_labels(options, container_device.pod), std::back_inserter(labels));
    idle_times.emplace(telemetry::label_text(labels), idle.idle_time(container_device, now));
  }
  page.family(held_gauge);
  for (const auto& [labels, time] : idle_times) page.sample(labels, 1);
  page.family(idle_gauge);
  for (const auto& [labels, time] : idle_times) {
    if (time) page.sample(labels, std::chrono::duration<double>(*time).count());
  }
}

}  // namespace dray::agent
