#include "fleet/gang.h"

#include <array>

#include <fmt/core.h>

namespace dray::fleet {
namespace {

struct GangLabel {
  std::string_view kind;
  std::string_view key;
};

constexpr auto gang_labels = std::to_array<GangLabel>({{"JobSet", "jobset.sigs.k8s.io/jobset-name"},
                                                       {"TrainingJob", "training.kubeflow.org/job-name"},
                                                       {"RayCluster", "ray.io/cluster"},
                                                       {"KueueGroup", "kueue.x-k8s.io/pod-group-name"},
                                                       {"PodGroup", "scheduling.x-k8s.io/pod-group"}});

}  // namespace

std::optional<Gang> gang_of(const api::Pod& pod) {
  const api::Meta& meta = pod.meta;
  if (const std::string_view set = meta.label("leaderworkerset.sigs.k8s.io/name"); !set.empty()) {
    return Gang{meta.ns, "LeaderWorkerSet",
                fmt::format("{}-{}", set, meta.label("leaderworkerset.sigs.k8s.io/group-index"))};
  }
  for (const auto& [kind, key] : gang_labels) {
    if (const std::string_view name = meta.label(key); !name.empty()) return Gang{meta.ns, kind, std::string(name)};
  }
  if (!pod.pod_group.empty()) return Gang{meta.ns, "PodGroup", pod.pod_group};
  // Any kind of Job: Kubernetes' own, Volcano's, MPIJob, PyTorchJob and the like.
  const api::Owner* owner = meta.controller();
  if (owner && owner->kind.ends_with("Job")) return Gang{meta.ns, job_of(pod) ? "Job" : "TrainingJob", owner->name};
  return std::nullopt;
}

const api::Owner* job_of(const api::Pod& pod) {
  const api::Owner* owner = pod.meta.controller();
  const bool is_job = owner && owner->kind == "Job" && (owner->api_version.empty() || owner->api_version == "batch/v1");
  return is_job ? owner : nullptr;
}

}  // namespace dray::fleet
