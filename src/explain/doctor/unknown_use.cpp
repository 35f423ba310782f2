// Checks for the things that keep dray from knowing which pod has a card.

#include <algorithm>

#include "base/lookup.h"
#include "explain/doctor/checks.h"
#include "explain/doctor/remedies.h"
#include "fleet/device_plugins.h"

namespace dray::explain {
namespace {

constexpr Code offered_twice{"OfferedTwice", Severity::Fault};
constexpr Code unreadable{"Unreadable", Severity::Fault};

}  // namespace

void check_offered_twice(CheckContext& context) {
  for (const auto& [key, pool] : context.fleet.dra_pools()) {
    const api::Node* node = find_in(context.fleet.nodes(), pool.node);
    if (!node || !fleet::is_offered_twice(context.fleet, *node, key) ||
        std::ranges::none_of(pool.devices, [](const fleet::Device& each) { return each.published != nullptr; }))
      continue;
    context.report(
        {offered_twice, "node " + pool.node, pool.node,
         fmt::format(
             "it offers its GPUs through driver {} and as {} through a device plugin, so two pods can get one card",
             key.driver, fleet::plugin_offer_of(context.fleet, *node, vendors::vendor_of_driver(key.driver))),
         fmt::format("empty the node with dray drain node/{}, and then stop either the device plugin or the DRA driver "
                     "there (see: {})",
                     pool.node, command_to_list_pods_on(pool.node))});
  }
}

void check_readable(CheckContext& context) {
  for (const auto& [id, object] : context.fleet.unreadable()) {
    context.report({unreadable, id.text(), object.node,
                    "dray cannot read this object, so the devices that depend on it show as Unknown: " + object.problem,
                    fmt::format("correct or delete the object; if it is valid, upgrade dray (see: {} -o yaml)",
                                kubectl("get", id))});
  }
}

}  // namespace dray::explain
