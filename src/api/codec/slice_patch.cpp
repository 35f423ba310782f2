#include "api/codec/codec.h"

namespace dray::api {
namespace {

std::optional<Attribute> read_attribute_override(const Field& field) {
  if (field["null"]) return std::nullopt;
  return read_attribute(field);
}

json::object attribute_override_json(const std::optional<Attribute>& attribute) {
  return attribute ? attribute_json(*attribute) : json::object{{"null", json::object{}}};
}

Conflict read_conflict(const Field& field) {
  return {.name = field["name"].text(), .winner = field["lostTo"].text(), .devices = field["devices"].count()};
}

}  // namespace

Patch read_patch(const Field& root) {
  const Field devices = root["spec"]["devices"];
  return {.meta = read_meta(root),
          .spec = {.filter = read_selector(devices["filter"]),
                   .priority = devices["priority"].integer(),
                   .attributes = devices["attributes"].map(read_attribute_override),
                   .capacity = devices["capacity"].map([](const Field& field) { return read_amount(field).value; })},
          .status = {read_common_status(root["status"]), root["status"]["conflicts"].list(read_conflict)}};
}

json::object spec_json(const PatchSpec& spec) {
  json::object devices;
  set_if_any(devices, "filter", selector_json(spec.filter));
  if (spec.priority != 0) devices["priority"] = spec.priority;
  set_if_any(devices, "attributes", object_of(spec.attributes, attribute_override_json));
  set_if_any(devices, "capacity", object_of(spec.capacity, [](const Quantity& value) { return amount_json({value}); }));
  return {{"devices", std::move(devices)}};
}

json::object status_json(const PatchStatus& status) {
  json::object out = common_status_json(status);
  set_if_any(out, "conflicts", array_of(status.conflicts, [](const Conflict& conflict) {
               return json::object{{"name", conflict.name}, {"lostTo", conflict.winner}, {"devices", conflict.devices}};
             }));
  return out;
}

}  // namespace dray::api
