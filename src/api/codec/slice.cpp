#include "api/codec/codec.h"
#include "api/codec/shapes.h"
#include "base/lookup.h"

namespace dray::api {
namespace {

/// The JSON keys of an attribute's types. The key of a list of that type has an "s" added.
constexpr std::array<std::string_view, 4> scalar_names{"string", "int", "bool", "version"};

Scalar read_scalar(std::string_view type, const Field& field) {
  if (type == "string") return field.shared();
  if (type == "version") return Version{field.shared()};
  return type == "int" ? Scalar(field.integer()) : Scalar(field.flag());
}

std::string_view scalar_name_of(const Scalar& scalar) {
  return std::visit(Match{[](const SharedString&) { return "string"; }, [](std::int64_t) { return "int"; },
                          [](bool) { return "bool"; }, [](const Version&) { return "version"; }},
                    scalar);
}

json::value scalar_json(const Scalar& scalar) {
  return std::visit(Match{[](const Version& version) { return json::value(version.text.view()); },
                          [](const SharedString& text) { return json::value(text.view()); },
                          [](const auto& plain) { return json::value(plain); }},
                    scalar);
}

std::vector<CounterSet> read_counter_sets(const Field& list, std::string_view name_key) {
  return list.list([&](const Field& field) {
    return CounterSet{.name = field.required(name_key),
                      .counters = field["counters"].map(read_amount),
                      .rest = field.rest({name_key, "counters"})};
  });
}

json::array counter_sets_json(const std::vector<CounterSet>& sets, std::string_view name_key) {
  return array_of(sets, [&](const CounterSet& set) {
    json::object out{{name_key, set.name}, {"counters", object_of(set.counters, amount_json)}};
    restore(out, set.rest);
    return out;
  });
}

ParsedCopy<NodeSelector> read_nodes(const Field& selector) {
  auto nodes = read_node_selector(selector);
  return {nodes ? std::make_shared<const NodeSelector>(*std::move(nodes)) : nullptr};
}

ParsedCopy<RequestPolicy> read_policy(const Field& field) {
  if (!field) return {};
  const auto if_given = [](const Field& amount) {
    return amount ? std::optional(read_quantity(amount)) : std::nullopt;
  };
  const Field range = field["validRange"];
  return {std::make_shared<const RequestPolicy>(RequestPolicy{.fallback = if_given(field["default"]),
                                                              .values = field["validValues"].list(read_quantity),
                                                              .min = if_given(range["min"]),
                                                              .max = if_given(range["max"]),
                                                              .step = if_given(range["step"])})};
}

Entries<Attribute> read_attributes(const Field& field) { return field.map(read_attribute); }
Entries<Amount> read_capacity(const Field& field) { return field.map(read_amount); }
std::vector<CounterSet> read_consumed_counters(const Field& field) { return read_counter_sets(field, "counterSet"); }

Device read_device(const Field& field) {
  const Field body = field["basic"] ? field["basic"] : field;
  // A whole card's attributes hold its ID, so only partitions have theirs in common.
  const bool may_be_partition = static_cast<bool>(body["consumesCounters"]);
  return {.name = field.required_view("name"),
          .attributes =
              may_be_partition ? read_shared<read_attributes>(body["attributes"]) : read_attributes(body["attributes"]),
          .capacity = read_shared<read_capacity>(body["capacity"]),
          .taints = body["taints"].list(read_taint),
          .consumes = read_shared<read_consumed_counters>(body["consumesCounters"]),
          .shareable = body["allowMultipleAllocations"].flag(),
          .node = body["nodeName"].view(),
          .rest = body.rest({"name", "attributes", "capacity", "taints", "consumesCounters", "nodeName",
                             body["allowMultipleAllocations"].flag() ? "allowMultipleAllocations" : ""}),
          .nodes = read_nodes(body["nodeSelector"])};
}

json::object device_json(const Device& device, std::string_view version) {
  json::object out{{"name", device.name}};
  json::object& body = version == "v1beta1" ? out["basic"].emplace_object() : out;
  set_if_any(body, "attributes", object_of(*device.attributes, attribute_json));
  set_if_any(body, "capacity", object_of(*device.capacity, amount_json));
  set_if_any(body, "taints", array_of(device.taints, taint_json));
  set_if_any(body, "consumesCounters", counter_sets_json(*device.consumes, "counterSet"));
  set_if_any(body, "allowMultipleAllocations", device.shareable);
  set_if_any(body, "nodeName", json::string(device.node));
  restore(body, device.rest);
  return out;
}

json::object selector_of_node(std::string_view node) {
  const json::object requirement{
      {"key", "metadata.name"}, {"operator", "In"}, {"values", json::array(1, json::string(node))}};
  const json::object term{{"matchFields", json::array(1, requirement)}};
  return {{"nodeSelectorTerms", json::array(1, term)}};
}

}  // namespace

Attribute read_attribute(const Field& field) {
  for (const std::string_view type : scalar_names) {
    if (const Field value = field[type])
      return std::visit([](auto scalar) { return Attribute(std::move(scalar)); }, read_scalar(type, value));
  }
  for (const std::string_view type : scalar_names) {
    ScalarList list{field[std::string(type) + "s"].list([&](const Field& item) { return read_scalar(type, item); })};
    if (!list.items->empty()) return list;
  }
  return field.rest({});
}

Quantity read_quantity(const Field& field) { return field.unwrap(Quantity::parse(field.loose_text())); }

Amount read_amount(const Field& field) {
  if (!field.is_object()) return {read_quantity(field)};  // v1alpha3 has no wrapper around the quantity
  if (!field["value"]) field.refuse("value is missing");
  return {.value = read_quantity(field["value"]),
          .rest = field.rest({"value"}),
          .policy = read_policy(field["requestPolicy"])};
}

std::string read_single_node(const Field& selector) {
  const auto terms = selector["nodeSelectorTerms"].items();
  if (terms.size() != 1) return {};
  for (const Field& requirement : terms.front()["matchFields"].items()) {
    const auto values = requirement["values"].texts();
    const bool by_name = requirement["key"].view() == "metadata.name" && requirement["operator"].view() == "In";
    if (by_name && values.size() == 1) return values.front();
  }
  return {};
}

Slice read_slice(const Field& root) {
  const Field field = root["spec"];
  if (!field) root.refuse("spec is missing");
  const Field pool = field["pool"];
  if (!pool) field.refuse("pool is missing");
  SliceSpec spec{.pool = {.driver = field.required("driver"), .name = pool.required("name")},
                 .generation = pool["generation"].integer(),
                 .slice_count = pool["resourceSliceCount"].integer(1),
                 .node = field["nodeName"].text(),
                 .devices = field["devices"].list(read_device),
                 .shared_counters = read_counter_sets(field["sharedCounters"], "name"),
                 .pool_unknown_fields = pool.rest({"name", "generation", "resourceSliceCount"})};
  const std::string selected = read_single_node(field["nodeSelector"]);
  if (!selected.empty() && field["nodeSelector"].to_value() == selector_of_node(selected)) {
    spec.node_selection = NodeSelection::OneBySelector;
    spec.node = selected;
  } else if (spec.node.empty()) {
    spec.node_selection = field["perDeviceNodeSelection"].flag() ? NodeSelection::PerDevice : NodeSelection::Other;
    spec.nodes = read_nodes(field["nodeSelector"]);
  }
  const bool selector_is_modelled = spec.node_selection != NodeSelection::Other;
  spec.rest = field.rest({"driver", "pool", "nodeName", "perDeviceNodeSelection", "devices", "sharedCounters",
                          selector_is_modelled ? "nodeSelector" : "", selector_is_modelled ? "allNodes" : ""});
  return {.meta = read_meta(root), .spec = std::move(spec)};
}

json::object attribute_json(const Attribute& attribute) {
  json::object out;
  std::visit(Match{[&](const ScalarList& list) {
                     out[std::string(scalar_name_of(list.items->front())) + "s"] = array_of(*list.items, scalar_json);
                   },
                   [&](const UnknownFields& other) { restore(out, other); },
                   [&](const auto& scalar) { out[scalar_name_of(scalar)] = scalar_json(scalar); }},
             attribute);
  return out;
}

json::object amount_json(const Amount& amount) {
  json::object out{{"value", amount.value.text()}};
  restore(out, amount.rest);
  return out;
}

json::object spec_json(const SliceSpec& spec, std::string_view version) {
  json::object pool{
      {"name", spec.pool.name}, {"generation", spec.generation}, {"resourceSliceCount", spec.slice_count}};
  restore(pool, spec.pool_unknown_fields);
  json::object out{{"driver", spec.pool.driver}, {"pool", std::move(pool)}};
  if (spec.node_selection == NodeSelection::NodeName) out["nodeName"] = spec.node;
  if (spec.node_selection == NodeSelection::OneBySelector) out["nodeSelector"] = selector_of_node(spec.node);
  if (spec.node_selection == NodeSelection::PerDevice) out["perDeviceNodeSelection"] = true;
  set_if_any(out, "devices",
             array_of(spec.devices, [&](const Device& device) { return device_json(device, version); }));
  set_if_any(out, "sharedCounters", counter_sets_json(spec.shared_counters, "name"));
  restore(out, spec.rest);
  return out;
}

}  // namespace dray::api
