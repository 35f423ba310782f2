#pragma once

// What the ResourceQuotas of a namespace say to the creation of pods and claims.

#include <span>
#include <string>
#include <vector>

#include "scheduler/required_claims.h"

namespace dray::explain {

/// What creating some objects takes from a quota, by the names of a quota's entries.
struct QuotaCost {
  api::Named<Quantity::Nanos> amounts;

  void add_pods(const api::Pod& pod, std::size_t count);
  /// Counts only the claims that await their creation, each so many times.
  void add_claims(std::span<const scheduler::PendingClaim> claims, std::size_t count);
};

/// An obstacle for each quota of the namespace that has no room for `cost`. Its remedy also makes room for the claims
/// that pods other than `asker` wait for, since those compete for it. `needs` is a phrase such as "its claims need".
[[nodiscard]] std::vector<scheduler::Obstacle> quota_obstacles(const fleet::Fleet& fleet, const std::string& ns,
                                                               const QuotaCost& cost, std::string_view needs,
                                                               const api::Pod* asker);

/// The obstacle for a claim or a pod that Kubernetes has failed to create for `owner`. `lead` says what failed.
[[nodiscard]] scheduler::Obstacle creation_obstacle(std::string_view lead, std::string_view error,
                                                    const api::ObjectId& owner);

/// How to end the wait of a controller that has failed to create something for `owner`. It ends in a command.
[[nodiscard]] std::string how_to_retry(const api::ObjectId& owner);

}  // namespace dray::explain
