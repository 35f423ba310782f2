#include "fleet/matching.h"

#include "base/lookup.h"

namespace dray::fleet {
namespace {

Result<bool> passes_all(const Fleet& fleet, const std::vector<api::CelSelector>& selectors, std::string_view driver,
                        const api::Device& device) {
  for (const api::CelSelector& selector : selectors) {
    const Expression expression = DRAY_TRY(fleet.expressions().get(selector.expression, Expression::Dialect::Lenient));
    if (!DRAY_TRY(expression.test(driver, device))) return false;
  }
  return true;
}

}  // namespace

Result<> check_expressions(const Fleet& fleet, const api::DeviceFilter& filter) {
  for (const api::CelSelector& selector : filter.selectors) {
    DRAY_TRY(within("invalid expression", fleet.expressions().get(selector.expression, Expression::Dialect::Strict)));
  }
  return {};
}

Result<bool> passes(const Fleet& fleet, const api::DeviceFilter& filter, std::string_view driver,
                    const api::Device& device) {
  if (!filter.device_class.empty()) {
    const api::DeviceClass* device_class = find_in(fleet.classes(), filter.device_class);
    if (!device_class) return fail(Fault::NotFound, "there is no DeviceClass {}", filter.device_class);
    const Result<bool> in_class = passes_all(fleet, device_class->selectors, driver, device);
    if (!in_class) return within("DeviceClass " + filter.device_class, in_class);
    if (!*in_class) return false;
  }
  return passes_all(fleet, filter.selectors, driver, device);
}

bool applies(const Fleet& fleet, const api::Rule& rule, const Device& device) {
  if (device.key.pool.is_device_plugin() || !rule.selector.names(device.key)) return false;
  return !rule.selector.needs_cel() ||
         (device.effective && passes(fleet, rule.selector, device.key.pool.driver, *device.effective) == true);
}

}  // namespace dray::fleet
