#include "api/codec/codec.h"

#include "base/lookup.h"

namespace dray::api {
namespace {

Owner read_owner(const Field& field) {
  return {.api_version = field["apiVersion"].view(),
          .kind = field["kind"].view(),
          .name = field["name"].view(),
          .uid = field["uid"].text(),
          .controller = field["controller"].flag()};
}

json::object owner_json(const Owner& owner) {
  json::object out{{"apiVersion", owner.api_version}, {"kind", owner.kind}, {"name", owner.name}, {"uid", owner.uid}};
  set_if_any(out, "controller", owner.controller);
  return out;
}

json::object meta_json(const Meta& meta) {
  json::object out{{"name", meta.name}};
  set_if_any(out, "namespace", json::string(meta.ns));
  set_if_any(out, "uid", json::string(meta.uid));
  set_if_any(out, "resourceVersion", json::string(meta.resource_version));
  set_if_any(out, "labels", object_of(meta.labels, std::identity{}));
  set_if_any(out, "annotations", object_of(meta.annotations, std::identity{}));
  set_if_any(out, "ownerReferences", array_of(meta.owners, owner_json));
  return out;
}

/// The metadata of an unreadable object: all of it if that part can be decoded, and else only what identifies the
/// object.
Meta read_meta_leniently(const Field& root) {
  if (auto meta = read_fields(root, read_meta)) return *std::move(meta);
  const Field field = root["metadata"];
  return {.ns = field["namespace"].view(),
          .name = field.required("name"),
          .uid = field["uid"].text(),
          .resource_version = field["resourceVersion"].loose_text()};
}

/// The node that an unreadable object is about; empty unless that is exactly one node.
std::string node_of(Kind kind, const Meta& meta, const Field& root) {
  switch (kind) {
    case Kind::Node:
    case Kind::Inventory:
    case Kind::PluginReport:
    case Kind::HealthReport:
      return meta.name.str();
    case Kind::Repair:
      return root["spec"]["node"].text();
    case Kind::Pod:
      return root["spec"]["nodeName"].text();
    case Kind::Slice:
      if (const std::string_view overlaid = meta.annotation(keys::overlay_node); !overlaid.empty())
        return std::string(overlaid);
      return root["spec"]["nodeName"] ? root["spec"]["nodeName"].text()
                                      : read_single_node(root["spec"]["nodeSelector"]);
    case Kind::Claim:
      return read_single_node(root["status"]["allocation"]["nodeSelector"]);
    case Kind::DeviceTaint:
      return root["spec"]["selector"]["node"].text();
    case Kind::Patch:
      return root["spec"]["devices"]["filter"]["node"].text();
    default:
      return "";
  }
}

}  // namespace

std::chrono::seconds read_seconds(const Field& field) {
  return std::min(std::chrono::seconds(field.integer()), longest_duration);
}

std::set<std::string> read_set(const Field& field) {
  const auto texts = field.texts();
  return {texts.begin(), texts.end()};
}

Meta read_meta(const Field& root) {
  const Field field = root["metadata"];
  if (!field) root.refuse("metadata is missing");
  Meta meta{
      .ns = field["namespace"].view(),
      .name = field["name"] || !field["generateName"] ? field.required_view("name") : field["generateName"].view(),
      .uid = field["uid"].text(),
      .resource_version = field["resourceVersion"].loose_text(),
      .generation = field["generation"].integer(),
      .created = field["creationTimestamp"].time(),
      .deleting = field["deletionTimestamp"].time(),
      .labels = field["labels"].map(&Field::loose_shared),
      .owners = field["ownerReferences"].list(read_owner)};
  for (const auto& [key, value] : field["annotations"].members()) {
    if (key.starts_with(keys::prefix)) meta.annotations.emplace(key, value.loose_text());
  }
  return meta;
}

Taint read_taint(const Field& field) {
  const auto effect = enum_named<Effect>(effect_names, field["effect"].view());
  return {.key = field["key"].text(),
          .value = field["value"].loose_text(),
          .effect = effect.value_or(Effect::None),
          .time_added = field["timeAdded"].time(),
          .rest = field.rest({"key", "value", "timeAdded", effect ? "effect" : ""})};
}

json::object taint_json(const Taint& taint) {
  json::object out{{"key", taint.key}};
  set_if_any(out, "value", json::string(taint.value));
  out["effect"] = name_of(taint.effect);
  set_if_any(out, "timeAdded", to_json(taint.time_added));
  restore(out, taint.rest);
  return out;
}

Toleration read_toleration(const Field& field) {
  using Operator = Toleration::Operator;
  constexpr std::array<std::string_view, 2> operators{"Equal", "Exists"};
  Toleration toleration{.key = field["key"].text(), .value = field["value"].loose_text()};
  if (const auto op = field["operator"].view(); !op.empty()) {
    toleration.op = enum_named<Operator>(operators, op).value_or(Operator::Other);
  }
  if (const auto effect = field["effect"].view(); !effect.empty()) {
    toleration.effect = enum_named<Effect>(effect_names, effect).value_or(Effect::None);
  }
  if (const Field seconds = field["tolerationSeconds"]) toleration.period = std::chrono::seconds(seconds.integer());
  return toleration;
}

Object read_object(Kind kind, const Field& root) {
  switch (kind) {
    case Kind::Node:
      return read_node(root);
    case Kind::Pod:
      return read_pod(root);
    case Kind::Budget:
      return read_budget(root);
    case Kind::Slice:
      return read_slice(root);
    case Kind::Claim:
      return read_claim(root);
    case Kind::ClaimTemplate:
      return read_claim_template(root);
    case Kind::DeviceClass:
      return read_device_class(root);
    case Kind::Rule:
      return read_rule(root);
    case Kind::DeviceTaint:
      return read_device_taint(root);
    case Kind::Patch:
      return read_patch(root);
    case Kind::DaemonSet:
      return read_daemon_set(root);
    case Kind::Revision:
      return read_revision(root);
    case Kind::Upgrade:
      return read_upgrade(root);
    case Kind::Inventory:
      return read_inventory(root);
    case Kind::PluginReport:
      return read_plugin_report(root);
    case Kind::Repair:
      return read_repair(root);
    case Kind::HealthReport:
      return read_health_report(root);
    case Kind::CardHistory:
      return read_card_history(root);
    case Kind::Job:
      return read_job(root);
    case Kind::VolumeClaim:
      return read_volume_claim(root);
    case Kind::Lease:
      return read_lease(root);
    case Kind::Deployment:
    case Kind::StatefulSet:
      return read_workload(kind, root);
    case Kind::Quota:
      return read_quota(root);
    case Kind::Warning:
      return read_warning(root);
    case Kind::KubeletStart:
      return read_kubelet_start(root);
    case Kind::Event:
      break;
  }
  throw std::logic_error("events are read as Kind::Warning");
}

Object read_or_unreadable(Kind kind, const Field& root) {
  try {
    return read_object(kind, root);
  } catch (const FieldError& error) {
    if (!root.is_object() || !root["metadata"]) throw;
    Unreadable object{
        .kind = kind, .meta = read_meta_leniently(root), .problem = error.explain(error.path_in(root)).message};
    object.node = read_fields(root, [&](const Field& same) { return node_of(kind, object.meta, same); }).value_or("");
    return object;
  }
}

json::value dump_item(const Unreadable& object, std::string_view version) {
  json::object item = header_json(object.kind, object.meta, version);
  item["drayUnreadable"] = json::object{{"problem", object.problem}, {"node", object.node}};
  return item;
}

std::optional<Unreadable> read_dump_item(Kind kind, const Field& root) {
  const Field note = root["drayUnreadable"];
  if (!note) return std::nullopt;
  return Unreadable{
      .kind = kind, .meta = read_meta(root), .problem = note["problem"].text(), .node = note["node"].text()};
}

json::object header_json(Kind kind, const Meta& meta, std::string_view version) {
  return {{"apiVersion", api_version(kind, version)}, {"kind", info(kind).name}, {"metadata", meta_json(meta)}};
}

json::value to_json(const Object& object, std::string_view version) {
  json::object out = header_json(kind_of(object), meta_of(object), version);
  std::visit(Match{[&](const Slice& slice) { out["spec"] = spec_json(slice.spec, version); },
                   [&](const Patch& patch) { out["spec"] = spec_json(patch.spec); },
                   [&](const Upgrade& upgrade) { out["spec"] = spec_json(upgrade.spec); },
                   [&](const Inventory& inventory) { out["status"] = status_json(inventory); },
                   [&](const PluginReport& report) { out["spec"] = spec_json(report.spec); },
                   [&](const Repair& repair) { out["spec"] = spec_json(repair.spec); },
                   [&](const HealthReport& report) { out["status"] = status_json(report.status); },
                   [&](const CardHistory& history) { out["status"] = status_json(history); },
                   [&](const Lease& lease) { out["spec"] = spec_json(lease); },
                   [&](const Rule& rule) {
                     // The scheduler would apply a rule without criteria to every device in the cluster.
                     if (rule.selector.driver.empty() && rule.selector.pool.empty()) {
                       throw std::logic_error("a rule must name a driver or a pool");
                     }
                     out["spec"] = {{"deviceSelector", filter_json(rule.selector)}, {"taint", taint_json(rule.taint)}};
                   },
                   [&](const DeviceTaint& taint) { out["spec"] = spec_json(taint.spec); },
                   [](const auto&) { throw std::logic_error("dray models this kind only in part"); }},
             object);
  return out;
}

}  // namespace dray::api
