#include "cli/documents.h"

#include "api/codec.h"
#include "api/yaml.h"
#include "cli/console.h"
#include "fleet/patching.h"

namespace dray::cli {
namespace {

using api::array_of;
using api::set_if_any;

json::object identity_json(const fleet::Device& device) {
  json::object out{{"driver", device.key.pool.driver},
                   {"pool", device.key.pool.name},
                   {"name", device.key.name},
                   {"node", device.node},
                   {"id", device.id}};
  set_if_any(out, "parentID", json::string(device.parent_id));
  return out;
}

json::object taint_json(const fleet::AppliedTaint& applied) {
  json::object out = api::taint_json(applied.taint);
  out["source"] = applied.source.text();
  if (!applied.in_force) out["inForce"] = false;
  if (const api::DeviceTaint* request = applied.request) {
    set_if_any(out, "reason", json::string(request->spec.reason));
    set_if_any(out, "requestedBy", json::string(request->meta.annotation(api::keys::requested_by)));
    set_if_any(out, "requestedAt", api::to_json(request->meta.created));
    set_if_any(out, "expiresAt", api::to_json(request->spec.expires_at));
  }
  return out;
}

json::object user_json(const Survey& survey, const fleet::User& user) {
  constexpr std::array<std::string_view, 3> roles{"main", "init", "sidecar"};
  json::object out{{"namespace", user.claim->meta.ns},
                   {"pod", user.pod_name},
                   {"claim", user.claim->meta.name},
                   {"adminAccess", user.allocation->admin_access}};
  if (!user.pod) return out;
  set_if_any(out, "owner", json::string(fleet::workload_of(*user.pod)));
  set_if_any(out, "terminating", user.pod->meta.deleting.has_value());
  set_if_any(out, "containers", array_of(fleet::containers_of(user), [&](const api::ContainerUse& use) {
               return json::object{{"name", use.container}, {"role", roles.at(std::to_underlying(use.role))}};
             }));
  set_if_any(out, "budgets", array_of(survey.fleet.budgets_of(*user.pod), [](const api::Budget* budget) {
               return json::object{{"name", budget->meta.name}, {"disruptionsAllowed", budget->disruptions_allowed}};
             }));
  return out;
}

template <class T, class Write>
json::object with_domains(const fleet::Device& device, api::Entries<T> api::Device::* values, Write write) {
  json::object out;
  if (!device.published) return out;
  for (const auto& [name, value] : *device.effective.*values)
    out[fleet::qualified(device.key.pool.driver, name)] = write(value);
  return out;
}

json::object edit_json(const fleet::Device& device, const fleet::Patching::Edit& edit) {
  json::object out{{edit.is_capacity ? "capacity" : "attribute", edit.name},
                   {"source", "ResourceSlicePatch/" + edit.patch}};
  const auto* amount = fleet::find_entry(device.published->capacity, device.key.pool.driver, edit.name);
  const auto* attribute = fleet::find_entry(device.published->attributes, device.key.pool.driver, edit.name);
  if (amount && edit.is_capacity) out["replaced"] = api::amount_json(*amount);
  if (attribute && !edit.is_capacity) out["replaced"] = api::attribute_json(*attribute);
  return out;
}

json::object device_json(const Survey& survey, const fleet::DeviceView& view) {
  json::object out = identity_json(view.device);
  out["state"] = fleet::name_of(view.state);
  set_if_any(out, "stateReason", json::string(view.state_reason));
  set_if_any(out, "missing", !view.device.published);
  out["attributes"] = with_domains(view.device, &api::Device::attributes, api::attribute_json);
  out["capacity"] = with_domains(view.device, &api::Device::capacity, api::amount_json);
  if (const auto& patching = view.device.patching) {
    set_if_any(out, "patches",
               array_of(patching->edits, [&](const auto& edit) { return edit_json(view.device, edit); }));
  }
  out["taints"] = array_of(view.taints, taint_json);
  out["users"] = array_of(view.users, [&](const fleet::User& user) { return user_json(survey, user); });
  return out;
}

std::string document_of(const json::value& value, Format format) {
  return format == Format::Yaml ? api::to_yaml(value) : api::to_pretty_json(value);
}

void print_items(const Survey& survey, json::array items, Format format) {
  json::object list;
  list["items"] = std::move(items);
  print_report(survey, std::move(list), format);
}

}  // namespace

void print_json(const json::value& value, Format format) { print_document(document_of(value, format)); }

void print_report(const Survey& survey, json::object report, Format format) {
  set_if_any(report, "refused",
             array_of(survey.provenance.refused, [](api::Kind kind) { return api::info(kind).name; }));
  print_json(std::move(report), format);
}

std::string device_document(const Survey& survey, const fleet::DeviceView& view, Format format) {
  return (format == Format::Yaml ? "---\n" : "") + document_of(device_json(survey, view), format);
}

void print_devices(const Survey& survey, std::span<const fleet::DeviceView> views, Format format) {
  print_items(survey, array_of(views, [&](const fleet::DeviceView& view) { return device_json(survey, view); }),
              format);
}

void print_users(const Survey& survey, std::span<const fleet::DeviceView> views, Format format) {
  json::array items;
  for (const fleet::DeviceView& view : views) {
    for (const fleet::User& user : view.users) {
      json::object item = user_json(survey, user);
      item["device"] = identity_json(view.device);
      items.emplace_back(std::move(item));
    }
  }
  print_items(survey, std::move(items), format);
}

}  // namespace dray::cli
