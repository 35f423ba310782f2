#include "api/device_taint.h"

#include <array>
#include <set>

#include "base/lookup.h"
#include "base/text.h"

namespace dray::api {

std::string DeviceSelector::text() const {
  std::set<std::string> lowered;
  for (const auto& id : ids) lowered.insert(to_lower(id));
  std::vector<std::string> parts;
  const auto add = [&](std::string_view name, std::string_view value) {
    if (!value.empty()) parts.push_back(fmt::format("{}={}", name, value));
  };
  add("ids", join(lowered, "+"));
  add("node", node);
  add("nodeSelector", text_of(node_labels));
  add("driver", filter.driver);
  add("pool", filter.pool);
  add("device", filter.device);
  add("class", filter.device_class);
  for (const auto& selector : filter.selectors) add("cel", selector.expression);
  add("all", all ? "true" : "");
  return join(parts, ", ");
}

Result<> check(const DeviceSelector& selector) {
  if (contains(selector.ids, "")) return fail(Fault::BadInput, "the selector has an empty ID");
  if (!selector.all && !selector.is_local() && selector.node_labels.empty() && selector.filter.driver.empty() &&
      !selector.filter.needs_cel()) {
    return fail(Fault::BadInput, "the selector is empty; name some devices, or say all: true");
  }
  return {};
}

std::optional<Time> DeviceTaintSpec::next_change(Time now) const {
  if (expired(now)) return std::nullopt;
  std::optional<Time> next = expires_at;
  if (is_planned(now)) keep_earliest(next, start_at);
  return next;
}

bool needs_consent(HoldReason hold) {
  return contains(
      std::array{HoldReason::NoController, HoldReason::FailsJob, HoldReason::EmptyDir, HoldReason::DaemonSet}, hold);
}

bool is_immovable(HoldReason hold) {
  using enum HoldReason;
  return contains(std::array{DevicePlugin, DirectAccess, UnknownResource, Tolerates, Unreadable}, hold);
}

bool is_to_be_evicted(HoldReason hold) {
  return hold != HoldReason::Exempt && hold != HoldReason::Arriving && hold != HoldReason::Planned &&
         !is_immovable(hold);
}

bool is_obstacle(HoldReason hold) {
  return needs_a_person(hold) ||
         contains(std::array{HoldReason::Budget, HoldReason::Refused, HoldReason::Stuck, HoldReason::SharedClaim},
                  hold);
}

std::string HolderStatus::text() const {
  return pod.empty() ? fmt::format("claim {}/{}", ns, claim) : fmt::format("pod {}/{}", ns, pod);
}

}  // namespace dray::api
