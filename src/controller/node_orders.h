#pragma once

#include <set>
#include <string>

#include "controller/notices.h"

namespace dray::controller {

/// Starts the cordons and drains that are planned for nodes, and carries out the drains that outlast their command.
class NodeOrderController final : public KeyedController<std::string> {
 public:
  NodeOrderController(const Runtime& runtime, NoticeController& notices)
      : KeyedController(runtime), notices_(notices) {}

  void enqueue(const Changes& changes) override;

 private:
  [[nodiscard]] Actions reconcile(const std::string& name, Time now) override;

  NoticeController& notices_;
  /// The nodes whose last plan had pods left to move.
  std::set<std::string> draining_;
};

}  // namespace dray::controller
