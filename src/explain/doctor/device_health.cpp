// Checks on what kubelet and drivers say of the health of devices.

#include <set>

#include "base/text.h"
#include "explain/doctor/checks.h"
#include "explain/doctor/driver_pod.h"
#include "explain/doctor/remedies.h"
#include "fleet/kubelet_health.h"
#include "vendors/vendors.h"

namespace dray::explain {
namespace {

constexpr Code unhealthy_in_use{"UnhealthyDeviceInUse", Severity::Fault};
constexpr Code tainted_by_driver{"TaintedByDriver", Severity::Warning};

void check_taints_of_driver(CheckContext& context, const fleet::Pool& pool, const vendors::Driver& driver) {
  std::set<std::string> targets;
  std::vector<std::string> taints;
  bool has_lost_card = false;
  for (const fleet::Device& device : pool.devices) {
    if (!device.published) continue;
    for (const api::Taint& taint : device.published->taints) {
      if (taint.effect == api::Effect::None || cordon_of(context, device)) continue;
      targets.insert(target_for(device));
      taints.push_back(fmt::format("{} on {}", taint.text(), device.key.name));
      has_lost_card |= taint.key == driver.lost_card_taint;
    }
  }
  if (targets.empty()) return;
  Remedy remedy{
      "this driver never lifts a taint, and forgets it when its pod restarts, whether or not the card is "
      "sound. Cordon the card; once it is repaired, restart that pod and uncordon it",
      fmt::format("dray cordon {} --reason 'tainted by its driver'", join(targets, " "))};
  if (has_lost_card) remedy = {std::string(lost_card_advice)};
  context.report(tainted_by_driver, "pool " + pool.key.text(), pool.node,
                 "its driver has put " + join_some(std::move(taints), ", ", 3), std::move(remedy));
}

}  // namespace

void check_driver_taints(CheckContext& context) {
  for (const auto& [key, pool] : context.fleet.dra_pools()) {
    const vendors::Driver& driver = vendors::driver_named(key.driver);
    if (driver.forgets_taints) check_taints_of_driver(context, pool, driver);
  }
}

void check_kubelet_health(CheckContext& context) {
  std::set<const fleet::Device*> reported;
  for (const auto& [ref, pod] : context.fleet.pods()) {
    for (const fleet::UnhealthyReport& report : fleet::unhealthy_reports_of(context.fleet, pod)) {
      if (!report.device) {
        context.report({unhealthy_in_use, "Pod/" + ref.text(), pod.node, report.text(),
                        fmt::format("dray cannot tell which of the pod's devices that is; find it in the log of its "
                                    "driver or plugin and drain it, or drain node/{} (see: dray get {})",
                                    pod.node, shell_word("pod/" + ref.text()))});
      } else if (!reported.contains(report.device)) {
        reported.insert(report.device);
        context.report(
            unhealthy_in_use, "device " + report.device->key.text(), pod.node, report.text(),
            remedy_by_draining(context, *report.device,
                               "Kubernetes does nothing about this verdict; drain the card, and have it checked",
                               "kubelet reports it as unhealthy"));
      }
    }
  }
}

}  // namespace dray::explain
