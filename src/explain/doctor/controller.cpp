// Checks that dray's controller runs, and that the overlays and rules that it writes are up to date.

#include <algorithm>

#include "api/node_order.h"
#include "base/lookup.h"
#include "base/text.h"
#include "explain/doctor/checks.h"
#include "explain/doctor/remedies.h"
#include "fleet/patching.h"
#include "fleet/select.h"
#include "plan/overlay/overlay.h"
#include "plan/taint/leftovers.h"

namespace dray::explain {
namespace {

constexpr Code overlay_stale{"OverlayStale", Severity::Fault};
constexpr Code no_controller{"NoController", Severity::Fault};

/// How an overlay's copy of a device differs from what it should be; empty if it does not.
std::string staleness_of(const fleet::Pool& pool, const api::Device& copy) {
  const fleet::Device* device = pool.find(copy.name);
  if (!device || !device->published) return fmt::format("it offers {}, which the driver no longer lists", copy.name);
  const auto is_copied = [&](const api::Taint& taint) {
    return std::ranges::any_of(copy.taints, [&](const api::Taint& t) { return t.same_as(taint); });
  };
  if (!std::ranges::all_of(device->published->taints, is_copied))
    return fmt::format("it lacks a taint that the driver has put on {}", copy.name);
  const bool is_unpatched =
      copy.attributes == device->published->attributes && copy.capacity == device->published->capacity;
  return is_unpatched || fleet::patches_in_force(pool, *device)
             ? ""
             : fmt::format("it has outdated values for {}", copy.name);
}

/// How the overlay that the scheduler uses differs from what it should be; empty if it does not.
std::string staleness_of(const CheckContext& context, const fleet::Pool& pool) {
  for (const api::ObjectId& id : plan::overlay_sources_of(pool)) {
    if (!plan::overlay_source_exists(context.fleet, id))
      return fmt::format("it was written for {}, which is gone", id.text());
  }
  const auto overlay = pool.overlay_in_force();
  if (overlay.empty()) return "the driver's slices have a newer generation, so the scheduler ignores the overlay";
  for (const fleet::SlicePtr& slice : overlay) {
    for (const api::Device& copy : slice->spec.devices) {
      if (std::string staleness = staleness_of(pool, copy); !staleness.empty()) return staleness;
    }
  }
  for (const fleet::Device& device : pool.devices) {
    if (!pool.complete || !device.published || !device.published->consumes->empty() ||
        fleet::find_published(overlay, device.key.name))
      continue;
    const auto hides_it = [&](const auto& entry) {
      return entry.second.spec.applies_at(context.now) && fleet::selects(entry.second, context.fleet, pool, device);
    };
    if (std::ranges::none_of(context.fleet.taints(), hides_it))
      return fmt::format("it leaves out {}, which no DeviceTaint selects", device.key.name);
  }
  return "";
}

/// The upgrades, repairs and nodes' orders that only a controller carries on.
std::vector<std::string> unfinished_work(const CheckContext& context) {
  std::vector<std::string> work;
  for (const auto& [name, upgrade] : context.fleet.upgrades()) {
    const bool is_over =
        upgrade.status.is(api::conditions::complete) || (upgrade.spec.aborted && upgrade.status.nodes.empty());
    if (!is_over) work.push_back("DriverUpgrade/" + name);
  }
  for (const auto& [name, repair] : context.fleet.repairs()) {
    if (!repair.has_ended()) work.push_back("DeviceRepair/" + name);
  }
  for (const auto& [name, node] : context.fleet.nodes()) {
    for (const auto& order : {api::planned_order_of(node), api::current_order_of(node)}) {
      if (order && (order->drain || order->start_at > context.now))
        work.push_back(fmt::format("the {} of Node/{}", order->noun(), name));
    }
  }
  return work;
}

}  // namespace

void check_overlays(CheckContext& context) {
  const Remedy remedy = remedy_for_leftover(context);
  for (const auto& [key, pool] : context.fleet.pools()) {
    const std::string staleness = pool.overlay.empty() ? "" : staleness_of(context, pool);
    if (!staleness.empty()) context.report(overlay_stale, "overlay of " + key.text(), pool.node, staleness, remedy);
  }
  for (const auto& [name, rule] : context.fleet.rules()) {
    if (!plan::is_orphan(context.fleet, rule)) continue;
    context.report(overlay_stale, "DeviceTaintRule/" + name, "",
                   fmt::format("it was written for DeviceTaint/{}, which is gone", rule.made_for()), remedy);
  }
}

void check_controller(CheckContext& context) {
  std::vector<std::string> needing_controller;
  std::vector<std::string> without_status;
  const auto add = [&](const auto& objects) {
    for (const auto& [name, object] : objects) {
      needing_controller.push_back(api::ObjectId{object.kind, {.name = name}}.text());
      // An object that no server has stored is only a manifest.
      const bool has_waited = object.meta.created && context.now > *object.meta.created + std::chrono::minutes(1);
      if (has_waited && !object.status.describes_current_spec(object.meta))
        without_status.push_back(needing_controller.back());
    }
  };
  add(context.fleet.taints());
  add(context.fleet.patches());
  std::ranges::move(unfinished_work(context), std::back_inserter(needing_controller));
  for (const auto& [key, pool] : context.fleet.pools()) {
    if (!pool.overlay.empty()) needing_controller.push_back("the overlay of " + key.text());
  }
  if (context.provenance.has_controller == false && !needing_controller.empty()) {
    context.report(
        {no_controller, "the cluster", "",
         "nobody holds the controller's lease, so no controller maintains " + join_some(needing_controller, ", ", 3),
         "if a controller runs, pass its --leader-elect-namespace to dray doctor; otherwise start one",
         "dray controller"});
  } else if (!without_status.empty()) {
    context.report(no_controller, "the cluster", "", "no controller has acted on " + join_some(without_status, ", ", 3),
                   remedy_for_leftover(context));
  }
}

}  // namespace dray::explain
