#pragma once

#include <set>
#include <string>

#include "fleet/pool.h"

namespace dray::fleet {

/// Finds the DeviceTaints that may select devices of a pool. Most name one card or one node.
class TaintIndex {
 public:
  void add(const api::DeviceTaint& taint) { update(taint, true); }
  void remove(const api::DeviceTaint& taint) { update(taint, false); }

  /// The names of the taints that name the pool or one of its IDs or nodes, and of those that name no such thing.
  [[nodiscard]] std::set<std::string> near(const Pool& pool) const;

 private:
  using Names = api::Named<std::set<std::string>>;

  void update(const api::DeviceTaint& taint, bool is_member);

  /// In lower case.
  Names by_id_;
  Names by_pool_name_;
  /// An empty name stands for any node.
  Names by_node_;
};

}  // namespace dray::fleet
