#include "controller/all_controllers.h"

#include "controller/auto_repairs.h"
#include "controller/fences.h"
#include "controller/gpu_health.h"
#include "controller/histories.h"
#include "controller/node_orders.h"
#include "controller/notices.h"
#include "controller/operations.h"
#include "controller/overlays.h"
#include "controller/patches.h"
#include "controller/rejected_pods.h"
#include "controller/rules.h"
#include "controller/slice_restorer.h"
#include "controller/taints.h"
#include "controller/watchdog.h"
#include "controller/withholding.h"

namespace dray::controller {

Controllers all_controllers(const Runtime& runtime, const Settings& settings) {
  auto overlays = std::make_unique<OverlayController>(runtime);
  auto rules = std::make_unique<RuleController>(runtime);
  auto fences = std::make_unique<FenceController>(runtime);
  auto withholding = std::make_unique<WithholdingController>(runtime);
  auto notices = std::make_unique<NoticeController>(runtime);
  auto taints = std::make_unique<TaintController>(runtime, *overlays, *rules, *fences, *withholding, *notices);
  auto patches = std::make_unique<PatchController>(runtime, *overlays);

  Controllers all;
  all.push_back(std::move(overlays));
  all.push_back(std::move(rules));
  all.push_back(std::move(withholding));
  all.push_back(std::move(taints));
  all.push_back(std::move(patches));
  all.push_back(std::make_unique<NodeOrderController>(runtime, *notices));
  all.push_back(std::make_unique<OperationController>(runtime, *notices, settings.limit, settings.auto_repair.policy));
  // After the drains, which say where fences and notices are needed: otherwise a restart would lift those that stand.
  all.push_back(std::move(fences));
  all.push_back(std::move(notices));
  all.push_back(std::make_unique<WatchdogController>(runtime, settings.watchdog, settings.watches_slices));
  if (settings.watchdog.restores_slices) all.push_back(std::make_unique<SliceRestorer>(runtime, settings.watchdog));
  if (settings.auto_repair.policy != plan::AutoRepair::Off)
    all.push_back(std::make_unique<AutoRepairController>(runtime, settings.auto_repair));
  if (settings.deletes_rejected_pods) all.push_back(std::make_unique<RejectedPodController>(runtime));
  all.push_back(std::make_unique<GpuHealthController>(runtime));
  all.push_back(std::make_unique<HistoryController>(runtime));
  return all;
}

}  // namespace dray::controller
