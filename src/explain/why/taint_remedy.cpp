#include "explain/why/taint_remedy.h"

#include "base/text.h"
#include "explain/doctor/driver_pod.h"
#include "explain/doctor/remedies.h"
#include "plan/recovery/driver_taints.h"
#include "vendors/vendors.h"

namespace dray::explain {
namespace {

bool is_key_of_fault(std::string_view key) { return key == api::keys::unhealthy || key == api::keys::repair; }

/// Before dray restarts a driver, it saves the driver's taints under their own keys in DeviceTaints named "kept-...".
bool is_for_fault(const api::DeviceTaint& taint) {
  return is_key_of_fault(taint.spec.taint.key) || plan::stands_for_driver_taint(taint);
}

/// The taint's card as a target of a command; `otherwise` unless the taint names exactly one.
std::string card_named_by(const api::DeviceTaint& taint, std::string otherwise) {
  const auto& ids = taint.spec.selector.ids;
  if (ids.size() != 1) return otherwise;
  return taint.status.devices.empty() ? shell_word(ids.front()) : target_for(taint.status.devices.front());
}

std::string advice_to_repair(std::string_view card) {
  return fmt::format("the taint marks a fault, so the card must be repaired first (see: dray repair {})", card);
}

}  // namespace

bool marks_fault(const fleet::AppliedTaint& applied) {
  return applied.request ? is_for_fault(*applied.request) : is_key_of_fault(applied.taint.key);
}

std::string remedy_for(const api::DeviceTaint& taint) {
  if (is_for_fault(taint)) return advice_to_repair(card_named_by(taint, "ID"));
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
                     covered > 1 ? fmt::format(" from all {} devices that it covers", covered) : "",
                     shell_word(taint.meta.name));
}

std::string remedy_for(const fleet::AppliedTaint& applied, const api::DeviceKey& device, const std::string& node) {
  const std::string& driver = device.pool.driver;
  if (marks_fault(applied)) {
    const std::string name = shell_word(device.short_text());
    return advice_to_repair(applied.request ? card_named_by(*applied.request, name) : name);
  }
  if (applied.request) return remedy_for(*applied.request);
  if (applied.source.kind == api::Kind::Rule)
    return "to lift the taint from every device that the rule selects, run: kubectl delete devicetaintrule " +
           shell_word(applied.source.ref.name);
  if (applied.taint.key == vendors::driver_named(driver).lost_card_taint) return std::string(lost_card_advice);
  return fmt::format(
      "the driver has set the taint, and may keep it for as long as it runs: repair the device, and then restart the "
      "pod of driver {}{}",
      driver, node.empty() ? "" : " on node " + node);
}

}  // namespace dray::explain
