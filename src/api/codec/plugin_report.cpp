#include "api/codec/codec.h"

namespace dray::api {
namespace {

WithheldCard read_withheld_card(const Field& field) {
  return {.id = field.required("id"),
          .taints = field["deviceTaints"].texts(),
          .since = field["since"].time().value_or(Time{})};
}

json::object withheld_card_json(const WithheldCard& card) {
  return {{"id", card.id}, {"deviceTaints", array_of(card.taints, std::identity{})}, {"since", to_json(card.since)}};
}

PluginCard read_plugin_card(const Field& field) {
  return {.id = field.required("id"),
          .index = field["index"] ? std::optional(field["index"].integer()) : std::nullopt,
          .pci_address = PciAddress::parse(field["pciAddress"].view()),
          .serial = field["serial"].loose_text(),
          .model = field["model"].text()};
}

json::object plugin_card_json(const PluginCard& card) {
  json::object out{{"id", card.id}};
  if (card.index) out["index"] = *card.index;
  if (card.pci_address) out["pciAddress"] = card.pci_address->text();
  set_if_any(out, "serial", json::string(card.serial));
  set_if_any(out, "model", json::string(card.model));
  return out;
}

PluginHolder read_plugin_holder(const Field& field) { return {field.required("podUID"), field["container"].text()}; }

json::object plugin_holder_json(const PluginHolder& holder) {
  return {{"podUID", holder.pod_uid}, {"container", holder.container}};
}

PluginDevice read_plugin_device(const Field& field) {
  return {.resource = field.required("resource"),
          .id = field.required("id"),
          .replica_of = field["replicaOf"].text(),
          .card = field.required("card"),
          .healthy = !field["unhealthy"].flag(),
          .withheld = field["withheld"].flag(),
          .holders = field["holders"].list(read_plugin_holder)};
}

json::object plugin_device_json(const PluginDevice& device) {
  json::object out{{"resource", device.resource}, {"id", device.id}, {"card", device.card}};
  set_if_any(out, "replicaOf", json::string(device.replica_of));
  set_if_any(out, "unhealthy", !device.healthy);
  set_if_any(out, "withheld", device.withheld);
  set_if_any(out, "holders", array_of(device.holders, plugin_holder_json));
  return out;
}

}  // namespace

PluginReport read_plugin_report(const Field& root) {
  const Field status = root["status"];
  const Field pod = status["agentPod"];
  return {.meta = read_meta(root),
          .spec = {.withhold = root["spec"]["withhold"].list(read_withheld_card)},
          .status = {.observed_generation = status["observedGeneration"].integer(),
                     .agent_pod = {pod["namespace"].text(), pod["name"].text()},
                     .agent_pod_uid = pod["uid"].text(),
                     .stopped_at = status["stoppedAt"].time(),
                     .cannot_withhold = status["cannotWithhold"].text(),
                     .cards = status["cards"].list(read_plugin_card),
                     .devices = status["devices"].list(read_plugin_device)}};
}

json::object spec_json(const PluginReportSpec& spec) {
  json::object out;
  set_if_any(out, "withhold", array_of(spec.withhold, withheld_card_json));
  return out;
}

json::object status_json(const PluginReportStatus& status) {
  json::object out{{"observedGeneration", status.observed_generation}};
  if (!status.agent_pod.name.empty())
    out["agentPod"] = {
        {"namespace", status.agent_pod.ns}, {"name", status.agent_pod.name}, {"uid", status.agent_pod_uid}};
  set_if_any(out, "stoppedAt", to_json(status.stopped_at));
  set_if_any(out, "cannotWithhold", json::string(status.cannot_withhold));
  set_if_any(out, "cards", array_of(status.cards, plugin_card_json));
  set_if_any(out, "devices", array_of(status.devices, plugin_device_json));
  return out;
}

}  // namespace dray::api
