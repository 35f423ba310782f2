#include "cli/output/json.h"

#include "api/codec/codec.h"
#include "base/lookup.h"
#include "cli/input/selection.h"
#include "cli/output/device_text.h"
#include "cli/output/document_printer.h"
#include "explain/outage.h"
#include "fleet/cards.h"
#include "fleet/device_plugins.h"
#include "fleet/group_key.h"
#include "fleet/patching.h"
#include "fleet/plugin_reports.h"
#include "plan/drain/timed_drains.h"

namespace dray::cli {
namespace {

using api::array_of;
using api::set_if_any;

json::object identity_json(const fleet::Device& device) {
  json::object out{{"driver", device.key.pool.driver},
                   {"pool", device.key.pool.name},
                   {"name", device.key.name},
                   {"node", device.node},
                   {"id", device.id},
                   {"source", device.key.pool.is_device_plugin() ? "DevicePlugin" : "DRA"}};
  set_if_any(out, "anonymous", device.is_anonymous());
  set_if_any(out, "share", device.is_share);
  set_if_any(out, "parentID", json::string(device.parent_id));
  if (device.pci_address) out["pciAddress"] = device.pci_address->text();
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
    set_if_any(out, "startAt", api::to_json(request->spec.start_at));
    set_if_any(out, "expiresAt", api::to_json(request->spec.expires_at));
  }
  return out;
}

json::object use_json(const Snapshot& snapshot, const fleet::Device& device, const fleet::DeviceUse& use) {
  json::object out{{"namespace", use.ns()},
                   {"pod", use.pod_name},
                   {"claim", claim_name_of(use)},
                   {"adminAccess", use.is_admin_access()}};
  if (!use.pod) return out;
  set_if_any(out, "owner", json::string(fleet::workload_of(*use.pod)));
  set_if_any(out, "terminating", use.pod->meta.deleting.has_value());
  set_if_any(out, "containers", array_of(fleet::containers_using(use, device), [](const api::ContainerUse& each) {
               return json::object{{"name", each.container}, {"role", role_name(each.role)}};
             }));
  set_if_any(out, "budgets", array_of(snapshot.fleet.budgets_of(*use.pod), [](const api::Budget* budget) {
               return json::object{{"name", budget->meta.name}, {"disruptionsAllowed", budget->disruptions_allowed}};
             }));
  return out;
}

/// A device's attributes or capacities, each name with its domain.
template <class T, class Write>
json::object entries_json(const fleet::Device& device, Shared<api::Entries<T>> api::Device::* values, Write write) {
  json::object out;
  if (!device.published) return out;
  for (const auto& [name, value] : *(*device.effective.*values))
    out[fleet::qualified(device.key.pool.driver, name)] = write(value);
  return out;
}

json::object edit_json(const fleet::Device& device, const fleet::AppliedPatches::Edit& edit) {
  json::object out{{edit.is_capacity ? "capacity" : "attribute", edit.name},
                   {"source", "ResourceSlicePatch/" + edit.patch}};
  const auto* amount = fleet::find_entry(*device.published->capacity, device.key.pool.driver, edit.name);
  const auto* attribute = fleet::find_entry(*device.published->attributes, device.key.pool.driver, edit.name);
  if (amount && edit.is_capacity) out["replaced"] = api::amount_json(*amount);
  if (attribute && !edit.is_capacity) out["replaced"] = api::attribute_json(*attribute);
  return out;
}

void print_items(const Snapshot& snapshot, json::array items, Format format) {
  json::object list;
  list["items"] = std::move(items);
  print_report(snapshot, std::move(list), format);
}

}  // namespace

json::object eviction_json(const plan::EvictionCost& cost) {
  if (!cost.gang) return {};
  json::object out{{"gang", cost.gang->text()},
                   {"otherPods", cost.other_pods},
                   {"otherGPUs", cost.other_gpus},
                   {"needsForce", cost.needs_force()}};
  if (!cost.job.empty()) out.insert({{"job", cost.job}, {"jobOutcome", name_of(cost.outcome)}});
  if (cost.retries_left) out["retriesLeft"] = *cost.retries_left;
  return out;
}

void print_json(const json::value& value, Format format) { DocumentPrinter(format).print(value); }

void print_report(const Snapshot& snapshot, json::object report, Format format) {
  set_if_any(report, "refused",
             array_of(snapshot.provenance.refused, [](api::Kind kind) { return api::info(kind).name; }));
  if (const std::size_t nodes = fleet::plugin_nodes_of(snapshot.fleet).size(); nodes > 0)
    report["devicePluginNodes"] = nodes;
  set_if_any(report, "unreadable",
             array_of(snapshot.fleet.unreadable(), [](const auto& entry) { return entry.first.text(); }));
  print_json(std::move(report), format);
}

json::object device_json(const Snapshot& snapshot, const fleet::DeviceView& view) {
  json::object out = identity_json(view.device);
  out["state"] = fleet::name_of(view.state);
  set_if_any(out, "stateReason", json::string(view.state_reason));
  if (const auto outage = explain::outage_of(snapshot.fleet, view))
    out["outOfService"] = json::object{{"since", api::to_json(outage->since)}, {"reason", outage->reason}};
  set_if_any(out, "idleSince", api::to_json(view.activity.idle_since));
  if (view.activity.doubt) out["idleUnknown"] = fleet::text_of(*view.activity.doubt);
  set_if_any(out, "model", json::string(fleet::model_of(view.device)));
  set_if_any(out, "serial", json::string(fleet::serial_of(view.device)));
  set_if_any(out, "missing", !view.device.published);
  if (view.device.reported) out["healthy"] = view.device.reported->healthy;
  set_if_any(out, "stale", !fleet::why_stale(snapshot.fleet, view.device).empty());
  out["attributes"] = entries_json(view.device, &api::Device::attributes, api::attribute_json);
  out["capacity"] = entries_json(view.device, &api::Device::capacity, api::amount_json);
  if (const auto& patching = view.device.patching) {
    set_if_any(out, "patches",
               array_of(patching->edits, [&](const auto& edit) { return edit_json(view.device, edit); }));
  }
  out["taints"] = array_of(view.taints, taint_json);
  out["users"] =
      array_of(view.users, [&](const fleet::DeviceUse& use) { return use_json(snapshot, view.device, use); });
  if (const std::size_t hidden = count_hidden_users(snapshot, view); hidden > 0) out["usersInOtherNamespaces"] = hidden;
  return out;
}

void print_devices_json(const Snapshot& snapshot, std::span<const fleet::DeviceView> views, Format format) {
  print_items(snapshot, array_of(views, [&](const fleet::DeviceView& view) { return device_json(snapshot, view); }),
              format);
}

void print_uses_json(const Snapshot& snapshot, std::span<const fleet::DeviceView> views, Format format) {
  json::array items;
  plan::EvictionCosts costs(snapshot.fleet, pods_in(views));
  const plan::PodDeadlines deadlines = plan::deadlines_in(snapshot.fleet, snapshot.time());
  for (const fleet::DeviceView& view : views) {
    for (const fleet::DeviceUse& use : view.users) {
      json::object item = use_json(snapshot, view.device, use);
      item["device"] = identity_json(view.device);
      if (use.pod) set_if_any(item, "eviction", eviction_json(costs.of(*use.pod)));
      if (const auto* deadline = find_in(deadlines, api::ObjectRef{use.ns(), use.pod_name}))
        item["deadline"] = {{"time", format_time(deadline->time)}, {"source", deadline->source.text()}};
      items.emplace_back(std::move(item));
    }
  }
  print_items(snapshot, std::move(items), format);
}

}  // namespace dray::cli
