#include "explain/why/shortage.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "explain/why/misspelling.h"
#include "fleet/device_plugins.h"
#include "scheduler/gpu_nodes.h"
#include "vendors/vendors.h"

namespace dray::explain {
namespace {

using scheduler::Alternatives;
using scheduler::Cause;
using scheduler::DeviceInfo;
using scheduler::DeviceMatch;
using scheduler::Fit;
using scheduler::most_devices_per_claim;
using scheduler::NodeInfo;
using scheduler::Obstacle;
using scheduler::RequestInfo;
using scheduler::Snapshot;

using DeviceList = std::vector<const DeviceInfo*>;

template <class Predicate>
DeviceList devices_where(const Snapshot& snapshot, Predicate predicate) {
  DeviceList devices;
  for (const DeviceInfo& device : snapshot.devices()) {
    if (predicate(device)) devices.push_back(&device);
  }
  return devices;
}

std::string hint_or(std::string hint, std::string_view otherwise) {
  return hint.empty() ? std::string(otherwise) : std::move(hint);
}

/// For a request whose selectors pick only devices that lack the capacity.
Obstacle too_small(const RequestInfo& request, const DeviceList& selected) {
  Vocabulary names;
  for (const DeviceInfo* device : selected) {
    for (const auto& [name, amount] : *device->spec->capacity) names.insert(name);
  }
  std::vector<std::string> limits;
  for (const auto& [name, amount] : request.spec->capacity) {
    if (!names.contains(name)) {
      const std::string bare = name.str().substr(name.view().find('/') + 1);
      return {Cause::Capacity, fmt::format("{}: no matching device has a capacity named {}", request.label(), name),
              "spell the name exactly as the driver does" +
                  (names.contains(bare) ? "; did you mean " + bare + "?" : suggestion(name, names))};
    }
    Quantity most;
    for (const DeviceInfo* device : selected) {
      const api::Amount* capacity = find_in(*device->spec->capacity, name);
      if (!capacity) continue;
      const api::RequestPolicy policy = capacity->policy.value ? *capacity->policy.value : api::RequestPolicy{};
      most = std::max(most, policy.values.empty() ? policy.max.value_or(capacity->value) : policy.values.back());
    }
    limits.push_back(fmt::format("{} {} where a matching device offers at most {}", amount.text(), name, most.text()));
  }
  return {Cause::Capacity, fmt::format("{} asks for {}", request.label(), join(limits, ", and ")),
          "request less capacity"};
}

/// For a request whose class has no device at all. `problem` says so.
Obstacle no_devices(Cause cause, const std::string& problem, const RequestInfo& request, const fleet::Fleet& fleet) {
  // Drivers name their classes after themselves.
  const std::string& name = request.spec->device_class;
  if (vendors::driver_named(name).is_accelerator && scheduler::lacks_gpu_nodes(fleet)) {
    return {
        cause, problem + ", and no node shows any sign of a GPU",
        "add a node that has GPUs and their DRA driver; an autoscaler may not scale a pool up from zero for a claim, "
        "so keep one node in the pool. If such a node is there already, check its driver (see: dray doctor)"};
  }
  std::string remedy = "check that the class's DRA driver runs and publishes ResourceSlices (see: dray doctor)";
  const vendors::Vendor* vendor = vendors::vendor_of_driver(name);
  const auto has_plugin = [&](const auto& entry) {
    return !fleet::plugin_offer_of(fleet, entry.second, vendor).empty();
  };
  if (vendor && std::ranges::any_of(fleet.nodes(), has_plugin))
    remedy += "; or ask the device plugin instead of using a claim, with a limit such as " +
              std::string(vendor->resources.front());
  return {cause, problem, remedy};
}

/// For a request that no device in the fleet matches.
Obstacle nothing_matches(const RequestInfo& request, const Snapshot& snapshot) {
  const api::DeviceRequest& spec = *request.spec;
  if (const DeviceList selected = devices_where(
          snapshot, [&](const DeviceInfo& each) { return request.match_of(each) == DeviceMatch::TooSmall; });
      !selected.empty()) {
    return too_small(request, selected);
  }
  for (const api::CelSelector& selector : spec.selectors) {
    const auto compiled = snapshot.fleet().expressions().get(selector.expression, fleet::Expression::Dialect::Lenient);
    if (!compiled)
      return {Cause::SelectorFails,
              fmt::format("{}: invalid selector: {}", request.label(), split(compiled.error().message, '\n').front()),
              "correct the CEL expression"};
  }
  const DeviceList in_class = devices_where(snapshot, [&](const DeviceInfo& device) {
    return device.passes(snapshot.fleet(), {.device_class = spec.device_class}) == true;
  });
  const DeviceList failing = devices_where(
      snapshot, [&](const DeviceInfo& device) { return request.match_of(device) == DeviceMatch::SelectorError; });
  const std::string hint = in_class.empty()
                               ? hint_for_selectors(snapshot.fleet().classes().at(spec.device_class).selectors,
                                                    devices_where(snapshot, [](const DeviceInfo&) { return true; }))
                               : hint_for_selectors(spec.selectors, in_class);
  if (!failing.empty()) {
    return {Cause::SelectorFails,
            fmt::format("{}: its selectors fail on {}, such as {}", request.label(), counted(failing.size(), "device"),
                        selector_error_on(request, *failing.front(), snapshot.fleet())),
            hint_or(hint, "guard the attribute with has(), or use another class")};
  }
  if (in_class.empty()) {
    Obstacle obstacle = no_devices(
        Cause::EmptyClass, fmt::format("{}: no device is in DeviceClass {}", request.label(), spec.device_class),
        request, snapshot.fleet());
    if (!hint.empty()) obstacle.remedy += "; " + hint;
    return obstacle;
  }
  return {Cause::NoMatch, fmt::format("{}: no device in its class matches its selectors", request.label()),
          hint_or(hint, "change the selectors")};
}

/// For a request that no node could meet, even with all devices untainted and free.
Obstacle too_few(const RequestInfo& request, const Snapshot& snapshot, std::span<const NodeInfo> nodes) {
  if (snapshot.devices().empty())
    return no_devices(Cause::NoSlices, "no ResourceSlice lists any device", request, snapshot.fleet());
  const auto matches = [&](const DeviceInfo* device) { return request.matches(*device); };
  if (std::ranges::none_of(request.devices.candidates, matches)) return nothing_matches(request, snapshot);
  const auto best =
      std::ranges::max_element(nodes, {}, [&](const NodeInfo& node) { return node.count_matching(request); });
  const std::size_t most = best == nodes.end() ? 0 : best->count_matching(request);
  if (most == 0)
    return {Cause::Node, request.label() + ": the matching devices belong to nodes that do not exist",
            "see: dray doctor"};
  if (request.is_mode_all() ? most > most_devices_per_claim : request.count() > most_devices_per_claim) {
    return {Cause::Count,
            fmt::format("{} asks for more than the {} devices that a claim can hold", request.label(),
                        most_devices_per_claim),
            "ask for fewer devices, or split the claim"};
  }
  if (most >= request.count()) {
    return {Cause::Counters,
            fmt::format(
                "{} needs {} devices at once, but the matching devices share counters that do not suffice for so many",
                request.label(), request.is_mode_all() ? "all" : std::to_string(request.count())),
            "ask for fewer devices, or for smaller partitions"};
  }
  return {Cause::Count,
          fmt::format("{} needs {} devices on one node, but no node has more than {} that match (such as {})",
                      request.label(), request.count(), most, best->name()),
          fmt::format("ask for at most {}, and spread the work over several pods", most)};
}

}  // namespace

std::vector<Obstacle> shortages(std::span<const Alternatives> requests, const Snapshot& snapshot,
                                std::span<const NodeInfo> nodes, scheduler::SearchBudget& budget) {
  std::vector<Obstacle> obstacles;
  for (const Alternatives& alternatives : requests) {
    const auto could_meet_it = [&](NodeInfo node) {
      if (!contains(node.requests, &alternatives)) return true;
      node.requests = {&alternatives};
      return search(node, {.taints = true, .allocations = true, .constraints = true}, budget).fit != Fit::No;
    };
    if (std::ranges::any_of(nodes, could_meet_it)) continue;
    for (const RequestInfo& request : alternatives) {
      Obstacle obstacle = too_few(request, snapshot, nodes);
      if (!contains(obstacles, obstacle)) obstacles.push_back(std::move(obstacle));
    }
  }
  return obstacles;
}

Obstacle no_common_node(std::span<const Alternatives> requests, std::span<const NodeInfo> nodes) {
  const auto where = [&](const Alternatives& alternatives) {
    std::vector<std::string> names;
    for (const NodeInfo& node : nodes) {
      const auto enough = [&](const RequestInfo& request) { return node.count_matching(request) >= request.count(); };
      if (std::ranges::any_of(alternatives, enough)) names.push_back(node.name());
    }
    const RequestInfo& first = alternatives.front();
    return fmt::format("{} needs {}, which it could have on {}", first.label(),
                       first.is_mode_all() ? "all" : std::to_string(first.count()),
                       join_some(std::move(names), ", ", 3));
  };
  std::size_t most = 0;
  for (const NodeInfo& node : nodes) {
    const auto is_requested = [&](const DeviceInfo* device) { return node.any_request_matches(*device); };
    most = std::max(most, static_cast<std::size_t>(std::ranges::count_if(node.devices, is_requested)));
  }
  return {Cause::NoCommonNode,
          fmt::format("no single node can meet all the requests together, and none has more than {} matching them: {}",
                      counted(most, "device"), join(requests, "; ", where)),
          "ask for fewer devices, or split the work into several pods"};
}

}  // namespace dray::explain
