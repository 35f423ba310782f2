#include "explain/why/constraint.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "explain/why/misspelling.h"

namespace dray::explain {
namespace {

using scheduler::Cause;
using scheduler::DeviceInfo;
using scheduler::Fit;
using scheduler::NodeInfo;
using scheduler::Obstacle;
using scheduler::RequestInfo;

/// The values of a constraint's attribute on the devices of one node that match one request.
struct AttributeValues {
  const RequestInfo* request;
  api::Named<std::size_t> count_by_value;
  std::size_t lacking = 0;

  [[nodiscard]] std::string text() const {
    std::vector<std::string> groups;
    for (const auto& [value, count] : count_by_value)
      groups.push_back(fmt::format("{} with the value {}", count, value));
    if (lacking > 0) groups.push_back(fmt::format("{} without it", lacking));
    return fmt::format("{} for request {}", join_some(groups, ", ", 6), request->spec->name);
  }
};

AttributeValues values_for(const RequestInfo& request, const api::Constraint& constraint, const NodeInfo& node) {
  AttributeValues values{&request};
  for (const DeviceInfo* device : node.devices) {
    if (!request.matches(*device)) continue;
    const api::Attribute* value = constrained_value(*device, constraint);
    ++(value ? values.count_by_value[api::text_of(*value)] : values.lacking);
  }
  return values;
}

/// Whether the constraint could be met if each request asked for one device.
bool would_fewer_do(const api::Constraint& constraint, std::span<const AttributeValues> requests) {
  if (std::ranges::all_of(requests, [](const AttributeValues& each) {
        return !each.request->is_mode_all() && each.request->count() == 1;
      }))
    return false;
  api::Named<std::size_t> requests_by_value;
  for (const AttributeValues& each : requests) {
    for (const auto& [value, count] : each.count_by_value) ++requests_by_value[value];
  }
  if (constraint.distinct) return requests_by_value.size() >= requests.size();
  return std::ranges::any_of(requests_by_value, [&](const auto& entry) { return entry.second == requests.size(); });
}

/// `assignments` meet everything but the constraints, and so say which alternative of each request counts.
Obstacle unmet_constraint(const api::Constraint& constraint, std::span<const scheduler::Assignment> assignments,
                          const NodeInfo& node) {
  std::vector<AttributeValues> requests;
  for (const auto& [request, device] : assignments) {
    if (contains(request->constraints, &constraint) && !find_by(requests, request, &AttributeValues::request))
      requests.push_back(values_for(*request, constraint, node));
  }
  const std::string subject =
      fmt::format("{}: {} {}", requests.front().request->claim->label,
                  constraint.distinct ? "distinctAttribute" : "matchAttribute", constraint.attribute);
  const auto has_no_value = [](const AttributeValues& each) { return each.count_by_value.empty(); };
  if (std::ranges::all_of(requests, has_no_value)) {
    return {Cause::Constraint, subject + " names an attribute that the devices lack",
            "drop the constraint, or correct the attribute's name" +
                suggestion(constraint.attribute, attribute_names(node.devices))};
  }
  if (const AttributeValues* bare = find_by(requests, true, has_no_value)) {
    const std::string& name = bare->request->spec->name;
    return {Cause::Constraint,
            fmt::format("{} cannot be met: on node {}, no device of request {} has that attribute", subject,
                        node.name(), name),
            fmt::format("leave {} out of the constraint's requests, or give its devices the attribute (see: dray patch "
                        "--help)",
                        name)};
  }
  return {Cause::Constraint,
          fmt::format("{} cannot be met with the devices that are left; of all matching devices, node {} has {}",
                      subject, node.name(), join(requests, "; and ", &AttributeValues::text)),
          would_fewer_do(constraint, requests) ? "drop the constraint, or ask for fewer devices"
                                               : "drop the constraint, or select other devices"};
}

}  // namespace

std::vector<Obstacle> blocking_constraints(std::span<const NodeInfo> nodes, scheduler::Ignore ignore,
                                           scheduler::SearchBudget& budget) {
  scheduler::Ignore also_constraints = ignore;
  also_constraints.constraints = true;
  for (const NodeInfo& node : nodes) {
    if (!node.any_request([](const RequestInfo& request) { return !request.constraints.empty(); })) continue;
    const scheduler::SearchResult found = search(node, also_constraints, budget);
    if (found.fit != Fit::Yes || search(node, ignore, budget).fit != Fit::No) continue;
    scheduler::AllocationState state(node, ignore);
    for (const scheduler::Assignment& assignment : found.assignments) {
      if (const api::Constraint* broken = state.violated_constraint(assignment))
        return {unmet_constraint(*broken, found.assignments, node)};
      state.add(assignment);
    }
  }
  return {};
}

}  // namespace dray::explain
