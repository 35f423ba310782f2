#include "api/device_taint.h"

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
  if (!selector.all && !selector.is_local() && selector.filter.driver.empty() && !selector.filter.needs_cel()) {
    return fail(Fault::BadInput, "the selector is empty; name some devices, or say all: true");
  }
  return {};
}

std::string Occupant::text() const {
  return pod.empty() ? fmt::format("claim {}/{}", ns, claim) : fmt::format("pod {}/{}", ns, pod);
}

}  // namespace dray::api
