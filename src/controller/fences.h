#pragma once

#include <set>
#include <string>

#include "controller/runtime/keyed_controller.h"

namespace dray::controller {

/// Keeps a fence, dray's NoSchedule taint, on each node where the pods of a shared claim are leaving together.
class FenceController final : public KeyedController<std::string> {
 public:
  explicit FenceController(const Runtime& runtime) : KeyedController(runtime) {}

  void enqueue(const Changes& changes) override;

  /// Replaces the nodes that one DeviceTaint needs fenced.
  void request(const std::string& taint, std::set<std::string> nodes);
  [[nodiscard]] std::set<std::string> taints_fencing(const std::string& node) const;

 private:
  [[nodiscard]] Actions reconcile(const std::string& name, Time now) override;

  api::Named<std::set<std::string>> nodes_by_taint_;
};

}  // namespace dray::controller
