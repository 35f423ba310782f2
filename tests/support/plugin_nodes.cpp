#include "support/plugin_nodes.h"

#include "base/lookup.h"
#include "support/builders.h"

namespace dray::test {
namespace {

Quantity amount_of(int count) { return Quantity::parse(std::to_string(count)).value(); }

}  // namespace

api::Node plugin_node(const std::string& name, int cards) {
  api::Node made = offering(node(name), gpu_resource, cards);
  made.meta.labels = {{"nvidia.com/gpu.product", "H100"}, {"nvidia.com/gpu.count", std::to_string(cards)}};
  return made;
}

api::Node offering(api::Node node, const std::string& resource, int capacity, int unhealthy) {
  node.allocatable["pods"] = amount_of(110);
  node.extended_capacity[resource] = amount_of(capacity);
  node.allocatable[resource] = amount_of(capacity - unhealthy);
  return node;
}

api::Pod plugin_pod(const std::string& name, const std::string& node, int count, const std::string& resource) {
  api::Pod made = pod(name, "");
  made.node = node;
  made.claims.clear();
  made.requests[resource] = amount_of(count);
  made.plugin_uses = {{.container = "main", .resource = resource}};
  return made;
}

api::PluginReport plugin_report(const std::string& node, int cards) {
  api::PluginReport made{.meta = {.name = node, .generation = 1}, .status = {.observed_generation = 1}};
  for (int index = 0; index < cards; ++index) {
    const std::string id = fmt::format("GPU-{}-{}", node, index);
    made.status.cards.push_back({.id = id,
                                 .index = index,
                                 .pci_address = PciAddress::parse(fmt::format("0000:1{}:00.0", index)),
                                 .serial = fmt::format("165492200653{}", index),
                                 .model = "NVIDIA H100"});
    made.status.devices.push_back({.resource = gpu_resource, .id = id, .card = id});
  }
  return made;
}

api::PluginReportStatus after_orders(const api::PluginReport& report) {
  api::PluginReportStatus status = report.status;
  status.observed_generation = report.meta.generation;
  for (api::PluginDevice& device : status.devices)
    device.withheld = find_by(report.spec.withhold, device.card, &api::WithheldCard::id) != nullptr;
  return status;
}

}  // namespace dray::test
