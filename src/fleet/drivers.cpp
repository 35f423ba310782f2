#include "fleet/drivers.h"

#include <algorithm>

#include "base/spelling.h"
#include "base/text.h"
#include "vendors/vendors.h"

namespace dray::fleet {
namespace {

bool fits_any(std::string_view text, std::span<const std::string> patterns) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) { return matches_pattern(text, pattern); });
}

Vocabulary known_drivers(const Fleet& fleet) {
  Vocabulary known;
  for (const auto& [key, pool] : fleet.pools()) known.insert(key.driver);
  for (const auto& [node, inventory] : fleet.inventories()) {
    for (const api::PoolRecord& record : inventory.pools) known.insert(record.pool.driver);
  }
  // So that a taint can be removed after its driver has gone.
  for (const auto& [name, taint] : fleet.taints()) {
    if (!taint.spec.selector.filter.driver.empty()) known.insert(taint.spec.selector.filter.driver);
  }
  for (const vendors::Vendor& vendor : vendors::all()) {
    for (const vendors::Driver& driver : vendor.drivers) known.emplace(driver.name);
    if (!vendor.resources.empty()) known.emplace(vendor.resources.front());
  }
  return known;
}

}  // namespace

Result<> check_drivers(const Fleet& fleet, std::span<const std::string> patterns) {
  if (patterns.empty()) return {};
  const Vocabulary known = known_drivers(fleet);
  for (const std::string& pattern : patterns) {
    if (std::ranges::any_of(known, [&](const std::string& driver) { return matches_pattern(driver, pattern); }))
      continue;
    return fail(Fault::NotFound, "no ResourceSlice or claim is of driver {}, and dray knows no such driver{}", pattern,
                suggestion(pattern, known));
  }
  return {};
}

bool is_drained_driver(const api::NodeDrainRules& rules, std::string_view driver) {
  return rules.drivers.empty() || fits_any(driver, rules.drivers);
}

bool is_drained_resource(const api::NodeDrainRules& rules, std::string_view resource) {
  if (!rules.resources.empty()) return fits_any(resource, rules.resources);
  const vendors::Vendor* vendor = vendors::vendor_of_resource(resource);
  if (vendor && fits_any(resource, rules.drivers)) return true;
  return vendor && std::ranges::any_of(vendor->drivers, [&](const vendors::Driver& driver) {
           return driver.is_accelerator && is_drained_driver(rules, driver.name);
         });
}

}  // namespace dray::fleet
