#pragma once

#include <map>

#include "controller/runtime/keyed_controller.h"
#include "plan/drain/notices.h"

namespace dray::controller {

/// Tells each pod that a drain lets finish when its time is up, and takes that back if the drain is called off.
class NoticeController final : public KeyedController<api::ObjectRef> {
 public:
  explicit NoticeController(const Runtime& runtime) : KeyedController(runtime) {}

  void enqueue(const Changes& changes) override;

  /// Replaces the notices of one drain, which is a DeviceTaint's, a Node's or a DeviceRepair's.
  void request(const api::ObjectId& drain, plan::Notices notices);

 private:
  [[nodiscard]] Actions reconcile(const api::ObjectRef& ref, Time now) override;

  std::map<api::ObjectId, plan::Notices> notices_by_drain_;
};

}  // namespace dray::controller
