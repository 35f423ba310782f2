#include "agent/metrics/labels.h"

#include "base/lookup.h"
#include "base/text.h"

namespace dray::agent {
namespace {

using telemetry::Labels;

std::string text_of(const gpu::Location& location, const gpu::AnyField& field, gpu::Scale scale = {}) {
  return std::visit(Match{[&](gpu::TextField which) {
                            const std::string* text = find_in(location.card->texts, which);
                            return text ? *text : "";
                          },
                          [&](gpu::Field which) {
                            const double* value = reading_at(location, which);
                            return value ? fmt::format("{}", scale(*value)) : "";
                          }},
                    field);
}

void add_claim(const gpu::ContainerDevice& container_device, const gpu::ClaimedDevice& device,
               const gpu::Instance* instance, Labels& labels) {
  labels.insert(labels.end(), {{"dra_claim_name", device.claim},
                               {"dra_claim_namespace", container_device.pod.ns},
                               {"dra_driver_name", device.key.pool.driver},
                               {"dra_pool_name", device.key.pool.name},
                               {"dra_device_name", device.key.name}});
  if (!instance) return;
  labels.emplace_back("dra_mig_profile", instance->profile);
  labels.emplace_back("dra_mig_device_uuid",
                      device.uuid.empty() && !instance->uuids.empty() ? instance->uuids.front() : device.uuid);
}

/// Copies a pod's labels. Users choose them, so one that could pass for the agent's or Prometheus' own gets a prefix.
void copy_pod_labels(const MetricsOptions& metrics, const api::Labels& own, Labels& labels) {
  constexpr std::array reserved{"clock_event", "link_status", "peer_gpu", "container",     "container_name",
                                "err_code",    "err_msg",     "gpu_i_id", "gpu_i_profile", "hostname",
                                "instance",    "job",         "le",       "namespace",     "pod",
                                "pod_uid",     "quantile",    "uuid",     "vgpu",          "window_size_in_ms",
                                "xid"};
  const auto is_taken = [&](const std::string& name) {
    return find_by(labels, name, &Labels::value_type::first) != nullptr;
  };
  for (const auto& [key, value] : own) {
    if (key.empty() || !metrics.copies_pod_label(key)) continue;
    std::string name = key;
    std::ranges::replace_if(name, [](unsigned char c) { return c > 127 || std::isalnum(c) == 0; }, '_');
    if (is_taken(name) || contains(reserved, to_lower(name)) || is_digit(name[0]) || name.starts_with("__") ||
        name.starts_with("dra_"))
      name.insert(0, "pod_label_");
    if (!is_taken(name)) labels.emplace_back(std::move(name), value);
  }
}

}  // namespace

bool is_fresh(const Options& options, const gpu::Card& card, Time now) {
  return now - card.sampled <= std::max<Duration>(3 * options.interval, std::chrono::minutes(1));
}

const double* reading_at(const gpu::Location& location, gpu::Field field) {
  return find_in(gpu::is_card_wide(field) ? location.card->readings : location.sample().readings, field);
}

void add_hostname(const Options& options, Labels& labels) {
  if (options.metrics.has_hostname) labels.emplace_back(options.metrics.hostname_label, options.node);
}

Labels hardware_labels(const Options& options, const gpu::Location& location) {
  const gpu::Card& card = *location.card;
  std::string model = text_of(location, gpu::TextField::Model);
  if (options.metrics.replaces_blanks) std::ranges::replace(model, ' ', '-');
  Labels labels{{"gpu", std::to_string(card.index)},
                {options.metrics.uses_old_labels ? "uuid" : "UUID", card.uuid},
                {"pci_bus_id", card.bus_id},
                {"device", card.device_name()},
                {"modelName", std::move(model)}};
  if (location.instance)
    labels.insert(labels.end(),
                  {{"GPU_I_PROFILE", location.instance->profile}, {"GPU_I_ID", std::to_string(location.instance->id)}});
  add_hostname(options, labels);
  return labels;
}

Labels pod_labels(const Options& options, const api::ObjectRef& pod) {
  const bool old = options.metrics.uses_old_labels;
  return {{old ? "pod_namespace" : "namespace", pod.ns}, {old ? "pod_name" : "pod", pod.name}};
}

std::string dcgm_labels(const Options& options, const gpu::Location& location,
                        const gpu::ContainerDevice* container_device) {
  const MetricsOptions& metrics = options.metrics;
  Labels labels = hardware_labels(options, location);
  for (const gpu::LabelRow& row : metrics.counters.labels) {
    if (std::string text = text_of(location, row.field, row.scale); !text.empty())
      labels.emplace_back(row.name, std::move(text));
  }
  if (!container_device) return telemetry::label_text(labels);

  labels.emplace_back(metrics.uses_old_labels ? "container_name" : "container", container_device->container);
  std::ranges::move(pod_labels(options, container_device->pod), std::back_inserter(labels));
  if (metrics.has_pod_uid) labels.emplace_back("pod_uid", container_device->pod_uid);
  std::visit(
      Match{[&](const gpu::ClaimedDevice& device) { add_claim(*container_device, device, location.instance, labels); },
            [&](const gpu::PluginDevice& device) {
              if (metrics.has_replica && !gpu::replica_of(device.id).empty())
                labels.emplace_back("vgpu", gpu::replica_of(device.id));
            }},
      container_device->device);
  if (metrics.copies_pod_label) copy_pod_labels(metrics, container_device->pod_labels, labels);
  return telemetry::label_text(labels);
}

}  // namespace dray::agent
