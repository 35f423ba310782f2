#pragma once

// What the ResourceQuotas of a namespace say to the creation of pods and claims.

#include <span>
#include <string>
#include <vector>

#include "explain/why/evidence.h"
#include "scheduler/required_claims.h"

namespace dray::explain {

/// The label of a Job that Kueue admits.
inline constexpr std::string_view kueue_queue_label = "kueue.x-k8s.io/queue-name";

/// What creating some objects takes from a quota, by the names of a quota's entries.
struct QuotaCost {
  api::Named<Quantity::Nanos> amounts;

  void add_pods(const api::Pod& pod, std::size_t count);
  /// Counts only the claims that await their creation, each so many times.
  void add_claims(std::span<const scheduler::PendingClaim> claims, std::size_t count);
  /// Counts the pods that the workload lacks, and their claims.
  void add_missing_pods(const Evidence& evidence, const api::Workload& workload);
};

/// An obstacle for each quota of the namespace that has no room for `cost`. Its remedy also makes room for what the
/// pods and workloads other than `asker` wait for. `needs` is a phrase such as "its claims need".
[[nodiscard]] std::vector<scheduler::Obstacle> quota_obstacles(const Evidence& evidence, const std::string& ns,
                                                               const QuotaCost& cost, std::string_view needs,
                                                               const api::Meta* asker);

/// The obstacle for a claim or a pod that Kubernetes has failed to create for `owner`. `lead` says what failed.
[[nodiscard]] scheduler::Obstacle creation_obstacle(std::string_view lead, std::string_view error,
                                                    const api::ObjectId& owner);

/// How to end the wait of a controller that has failed to create something for `owner`. It ends in a command.
[[nodiscard]] std::string how_to_retry(const api::ObjectId& owner);
/// The same for one or more owners in one namespace.
[[nodiscard]] std::string how_to_retry(api::Kind kind, std::span<const api::ObjectRef> owners);

}  // namespace dray::explain
