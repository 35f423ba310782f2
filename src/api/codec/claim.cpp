// Claims, and the classes and rules that select devices the same way.

#include "api/codec/codec.h"
#include "api/codec/shapes.h"

namespace dray::api {
namespace {

std::vector<CelSelector> read_selectors(const Field& list) {
  return list.list([](const Field& selector) { return CelSelector{selector["cel"]["expression"].text()}; });
}

DeviceRequest read_request(std::string name, const Field& field) {
  DeviceRequest request{.name = std::move(name),
                        .device_class = field["deviceClassName"].text(),
                        .selectors = read_selectors(field["selectors"]),
                        .admin_access = field["adminAccess"].flag(),
                        .tolerations = field["tolerations"].list(read_toleration),
                        .capacity = field["capacity"]["requests"].map(read_quantity)};
  if (field["allocationMode"].view() != "All") request.count = std::max<std::int64_t>(field["count"].integer(), 1);
  if (field["count"].integer() < 0) field["count"].refuse("a count cannot be negative");
  return request;
}

std::vector<DeviceRequest> read_requests(const Field& list) {
  std::vector<DeviceRequest> requests;
  for (const Field& field : list.items()) {
    const std::string name = field.required("name");
    const auto alternatives = field["firstAvailable"].items();
    for (const Field& alternative : alternatives) {
      requests.push_back(read_request(name + "/" + alternative.required("name"), alternative));
    }
    // v1beta1 has the fields of "exactly" on the request itself.
    if (alternatives.empty()) requests.push_back(read_request(name, field["exactly"] ? field["exactly"] : field));
  }
  return requests;
}

Constraint read_constraint(const Field& field) {
  const Field distinct = field["distinctAttribute"];
  return {.attribute = (distinct ? distinct : field["matchAttribute"]).text(),
          .distinct = static_cast<bool>(distinct),
          .requests = field["requests"].texts()};
}

Allocation read_allocation(const Field& field) {
  return {.request = field["request"].view(),
          .device = read_device_key(field),
          .admin_access = field["adminAccess"].flag(),
          .tolerations = field["tolerations"].list(read_toleration),
          .is_share = static_cast<bool>(field["shareID"]),
          .consumed = field["consumedCapacity"].map(read_quantity)};
}

Consumer read_consumer(const Field& field) {
  const std::string group = field["apiGroup"].text();
  return {.resource = field["resource"].text() + (group.empty() ? "" : "." + group),
          .name = field["name"].view(),
          .uid = field["uid"].text()};
}

}  // namespace

DeviceKey read_device_key(const Field& field) {
  return {.pool = {.driver = field.required_view("driver"), .name = field.required_view("pool")},
          .name = field.required_view("device")};
}

DeviceFilter read_filter(const Field& field) {
  return {.driver = field["driver"].text(),
          .pool = field["pool"].text(),
          .device = field["device"].text(),
          .device_class = field["deviceClassName"].text(),
          .selectors = read_selectors(field["selectors"])};
}

json::object filter_json(const DeviceFilter& filter) {
  json::object out;
  set_if_any(out, "driver", json::string(filter.driver));
  set_if_any(out, "pool", json::string(filter.pool));
  set_if_any(out, "device", json::string(filter.device));
  set_if_any(out, "deviceClassName", json::string(filter.device_class));
  set_if_any(out, "selectors", array_of(filter.selectors, [](const CelSelector& selector) {
               return json::object{{"cel", {{"expression", selector.expression}}}};
             }));
  return out;
}

Claim read_claim(const Field& root) {
  const Field allocation = root["status"]["allocation"];
  Claim claim{.meta = read_meta(root),
              .requests = read_shared<read_requests>(root["spec"]["devices"]["requests"]),
              .constraints = root["spec"]["devices"]["constraints"].list(read_constraint),
              .allocations = allocation["devices"]["results"].list(read_allocation),
              .node = read_single_node(allocation["nodeSelector"]),
              .reserved_for = root["status"]["reservedFor"].list(read_consumer),
              .allocated_at = allocation["allocationTimestamp"].time()};
  if (claim.node.empty()) claim.nodes = read_node_selector(allocation["nodeSelector"]);
  return claim;
}

ClaimTemplate read_claim_template(const Field& root) {
  const Field spec = root["spec"]["spec"];
  return {.meta = read_meta(root),
          .requests = read_shared<read_requests>(spec["devices"]["requests"]),
          .constraints = spec["devices"]["constraints"].list(read_constraint)};
}

DeviceClass read_device_class(const Field& root) {
  return {.meta = read_meta(root),
          .selectors = read_selectors(root["spec"]["selectors"]),
          .extended_resource = root["spec"]["extendedResourceName"].text()};
}

Rule read_rule(const Field& root) {
  return {.meta = read_meta(root),
          .selector = read_filter(root["spec"]["deviceSelector"]),
          .taint = read_taint(root["spec"]["taint"]),
          .has_selector = static_cast<bool>(root["spec"]["deviceSelector"])};
}

}  // namespace dray::api
