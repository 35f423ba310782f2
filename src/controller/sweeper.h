#pragma once

#include "controller/outlet.h"
#include "fleet/fleet.h"

namespace dray::controller {

/// Deletes the pods that kubelet has rejected, where an owner replaces them. For one thread only.
class Sweeper {
 public:
  explicit Sweeper(Outlet outlet);

  void notice(const fleet::Fleet& fleet, const fleet::Changes& changes);
  /// Returns when to call it again even if nothing arrives.
  [[nodiscard]] std::optional<Time> act(const fleet::Fleet& fleet, Time now);

 private:
  Outlet outlet_;
  /// When each is next due.
  std::map<api::ObjectRef, Time> dead_;
};

}  // namespace dray::controller
