#pragma once

#include <map>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "controller/outlet.h"
#include "plan/drain.h"

namespace dray::controller {

/// Carries out exactly the evictions of each taint's latest plan. One that drops out of it is withdrawn, even if it is
/// already waiting for the rate limit.
class Evictor {
 public:
  struct Order {
    plan::Eviction eviction;
    /// Announced if it succeeds.
    api::Event event;
  };

  /// Refusals go into `setbacks`, and make their taints `stale`.
  Evictor(Outlet outlet, plan::Setbacks& setbacks, plan::Stale& stale);

  /// Replaces the orders of one DeviceTaint, or one DriverUpgrade.
  void want(const std::string& taint, const std::vector<Order>& orders);
  void withdraw_all();

 private:
  /// The pod's UID, and whether to go past its budget.
  using Key = std::pair<std::string, bool>;

  struct Attempt {
    std::set<std::string> taints;
    std::stop_source withdrawal;
  };

  void start(const Order& order, const std::stop_token& withdrawn);
  void conclude(const Order& order, const std::stop_token& withdrawn, const Result<>& result);

  Outlet outlet_;
  plan::Setbacks& setbacks_;
  plan::Stale& stale_;
  /// A successful one stays until the plan has seen the pod go, so that no pod is evicted twice.
  std::map<Key, Attempt> attempts_;
};

}  // namespace dray::controller
