#pragma once

#include <map>
#include <string>

#include "controller/fences.h"
#include "controller/notices.h"
#include "controller/overlays.h"
#include "controller/rules.h"
#include "controller/withholding.h"
#include "plan/taint/status.h"

namespace dray::controller {

/// Reports on each DeviceTaint in its status, and evicts the pods of those that drain.
class TaintController final : public KeyedController<std::string> {
 public:
  TaintController(const Runtime& runtime, OverlayController& overlays, RuleController& rules, FenceController& fences,
                  WithholdingController& withholding, NoticeController& notices);

  void enqueue(const Changes& changes) override;
  void measure() const override;

 private:
  [[nodiscard]] Actions reconcile(const std::string& name, Time now) override;

  plan::TaintFailures failures_;
  FenceController& fences_;
  NoticeController& notices_;
  /// By DeviceTaint: how many pods are still on its devices, for each reason.
  api::Named<std::map<api::HoldReason, std::size_t>> holds_;
};

}  // namespace dray::controller
