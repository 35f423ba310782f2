#pragma once

#include <span>

#include "scheduler/required_claims.h"

namespace dray::scheduler {

/// A pod that has no node yet, with the claims that it needs.
struct WaitingPod {
  const api::Pod* pod;
  RequiredClaims claims;

  [[nodiscard]] static WaitingPod of(const fleet::Fleet& fleet, const api::Pod& pod);
  /// Whether the two pods ask for the same, so that only their names and those of their own claims differ.
  [[nodiscard]] bool is_like(const WaitingPod& other) const;
};

/// Whether a NodeFilter would treat the two pods alike, leaving aside their claims.
[[nodiscard]] bool need_same_of_nodes(const api::Pod& a, const api::Pod& b);

/// How many of the pods get a node and devices if each in turn takes the first that suit it. For pods that are not
/// alike, another order may place more.
[[nodiscard]] std::size_t count_placed_together(std::span<const WaitingPod> pods, const fleet::Fleet& fleet,
                                                const api::Provenance& provenance, Time now);

}  // namespace dray::scheduler
