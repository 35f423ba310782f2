#include "explain/why/taint_remedy.h"

#include "base/text.h"
#include "explain/doctor/driver_pod.h"
#include "explain/doctor/remedies.h"
#include "vendors/vendors.h"

namespace dray::explain {

std::string remedy_for(const api::DeviceTaint& taint) {
  const api::DeviceSelector& selector = taint.spec.selector;
  const std::string expiry = taint.spec.expires_at
                                 ? fmt::format("wait until it expires at {}; or, ", format_time(*taint.spec.expires_at))
                                 : "";
  // `uncordon` lifts only a cordon that covers nothing but its target, so the target must be the cordon's own.
  const bool is_cordon_of_one_id = taint.spec.taint.key == api::keys::cordoned && taint.meta.made_by_dray() &&
                                   selector.ids.size() == 1 && selector == api::DeviceSelector{.ids = selector.ids};
  if (is_cordon_of_one_id)
    return fmt::format("{}once the card is fit for use, run: dray uncordon {}", expiry,
                       shell_word(selector.ids.front()));
  const std::size_t covered = taint.status.devices.size();
  return fmt::format("{}to lift the taint{}, run: kubectl delete devicetaint {}", expiry,
                     covered > 1 ? fmt::format(" from all {} devices that it covers", covered) : "", taint.meta.name);
}

std::string remedy_for(const fleet::AppliedTaint& applied, const std::string& driver, const std::string& node) {
  if (applied.request) return remedy_for(*applied.request);
  if (applied.source.kind == api::Kind::Rule)
    return "to lift the taint from every device that the rule selects, run: kubectl delete devicetaintrule " +
           applied.source.ref.name;
  if (applied.taint.key == vendors::driver_named(driver).lost_card_taint) return std::string(lost_card_advice);
  return fmt::format(
      "the driver has set the taint, and may keep it for as long as it runs: repair the device, and then restart the "
      "pod of driver {}{}",
      driver, node.empty() ? "" : " on node " + node);
}

}  // namespace dray::explain
