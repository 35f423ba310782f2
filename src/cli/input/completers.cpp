#include "cli/input/completers.h"

#include <ranges>

#include "fleet/group_key.h"

namespace dray::cli {
namespace {

Snapshot read_devices(const CompletionRequest& request) {
  return request.read({api::Kind::Slice, api::Kind::Node, api::Kind::PluginReport});
}

Completions pod_targets_in(const fleet::Fleet& fleet) {
  Completions pods;
  for (const auto& [ref, pod] : fleet.pods()) {
    if (!pod.node.empty() && (!pod.claims.empty() || !pod.plugin_uses.empty())) pods.add("pod/" + ref.text(), pod.node);
  }
  return pods;
}

Completions node_targets_in(const fleet::Fleet& fleet) {
  Completions nodes;
  for (const auto& [key, pool] : fleet.pools()) {
    for (const fleet::Device& device : pool.devices) {
      if (!device.node.empty()) nodes.add("node/" + device.node);
    }
  }
  return nodes;
}

}  // namespace

Completions complete_files(const CompletionRequest&) { return {.offers_files = true}; }

Completions complete_targets(const CompletionRequest& request) {
  if (request.word.starts_with("pod/")) return pod_targets_in(request.read({api::Kind::Pod}).fleet);
  const Snapshot snapshot = read_devices(request);
  Completions targets = node_targets_in(snapshot.fleet);
  if (request.word == "node/") return targets;
  for (const auto& [key, pool] : snapshot.fleet.pools()) {
    for (const fleet::Device& device : pool.devices) {
      if (device.is_anonymous()) continue;
      targets.add(request.word.starts_with(key.driver) ? device.key.text() : device.key.short_text(),
                  fleet::model_of(device));
      // IDs are offered only once a word has been begun, since they would crowd out the names.
      if (!request.word.empty() && !device.id.empty()) targets.add(device.id, device.key.short_text());
    }
  }
  return targets;
}

Completions complete_nodes(const CompletionRequest& request) { return node_targets_in(read_devices(request).fleet); }

Completions complete_drivers(const CompletionRequest& request) {
  const Snapshot snapshot = read_devices(request);
  Completions drivers;
  for (const auto& [key, pool] : snapshot.fleet.pools()) drivers.add(key.driver);
  return drivers;
}

Completions complete_device_classes(const CompletionRequest& request) {
  const Snapshot snapshot = request.read({api::Kind::DeviceClass});
  return completions_from(snapshot.fleet.classes() | std::views::keys);
}

Completions complete_namespaces(const CompletionRequest& request) {
  const Snapshot snapshot = request.read({api::Kind::Claim, api::Kind::Pod});
  Completions namespaces;
  for (const auto& [ref, claim] : snapshot.fleet.claims()) namespaces.add(ref.ns);
  for (const auto& [ref, pod] : snapshot.fleet.pods()) namespaces.add(ref.ns);
  return namespaces;
}

Completions complete_group_keys(const CompletionRequest& request) {
  const Snapshot snapshot = read_devices(request);
  return completions_from(fleet::GroupKey::keys(snapshot.fleet));
}

}  // namespace dray::cli
