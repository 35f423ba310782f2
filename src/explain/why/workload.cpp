#include "explain/why/workload.h"

#include <algorithm>

#include "base/lookup.h"
#include "base/text.h"
#include "explain/doctor/remedies.h"
#include "explain/why/gang.h"
#include "explain/why/kubelet.h"
#include "explain/why/quota.h"
#include "explain/why/why.h"
#include "fleet/kubelet_health.h"

namespace dray::explain {
namespace {

using api::Kind;
using scheduler::Cause;
using State = api::Workload::State;

/// "job/train -n ml"
std::string kubectl_name_of(const api::Workload& workload) {
  return fmt::format("{}/{} -n {}", to_lower(api::info(workload.kind).name), shell_word(workload.meta.name),
                     shell_word(workload.meta.ns));
}

Obstacle suspension_of(const api::Workload& workload) {
  if (workload.kind == Kind::Deployment)
    return {Cause::Suspended, "its rollout is paused", "run: kubectl rollout resume " + kubectl_name_of(workload)};
  if (const std::string_view queue = workload.meta.label(kueue_queue_label); !queue.empty()) {
    return {Cause::Suspended, fmt::format("it is suspended until Kueue admits it from queue {}", queue),
            fmt::format("wait for room in that queue, or raise its quota (see: kubectl describe "
                        "workloads.kueue.x-k8s.io -n {})",
                        shell_word(workload.meta.ns))};
  }
  if (const api::Owner* owner = workload.meta.controller(); owner && owner->kind != "CronJob") {
    return {Cause::Suspended, fmt::format("it is suspended, and belongs to {}/{}", owner->kind, owner->name),
            "resume that owner, which would undo a change to the Job itself"};
  }
  return {Cause::Suspended, "it is suspended, so its controller creates no pods",
          fmt::format(R"(run: kubectl patch {} -p '{{"spec":{{"suspend":false}}}}')", kubectl_name_of(workload))};
}

Obstacle scaled_to_zero(const api::Workload& workload) {
  if (workload.kind == Kind::Job) {
    return {Cause::Suspended, "its parallelism is 0",
            fmt::format(R"(run: kubectl patch {} -p '{{"spec":{{"parallelism":1}}}}')", kubectl_name_of(workload))};
  }
  return {Cause::Suspended, "it is scaled to 0 replicas",
          fmt::format("run: kubectl scale {} --replicas 1", kubectl_name_of(workload))};
}

std::string summary_of(const PodCounts& pods) {
  std::vector<std::string> parts{fmt::format("{} of {} started", pods.started, counted(pods.wanted, "pod"))};
  if (pods.pending > 0) parts.push_back(fmt::format("{} pending", pods.pending));
  if (pods.missing > 0) parts.push_back(fmt::format("{} not created", pods.missing));
  return join(parts, ", ");
}

Answer less_hopeful(Answer a, Answer b) {
  for (const Answer answer : {Answer::DoesNotFit, Answer::Unknown, Answer::Fits}) {
    if (a == answer || b == answer) return answer;
  }
  return Answer::Allocated;
}

class WorkloadInquiry {
 public:
  WorkloadInquiry(const Evidence& evidence, const api::Workload& workload)
      : evidence_(evidence), workload_(workload), pods_(evidence.pods_of(workload)) {
    const auto pending =
        static_cast<std::size_t>(std::ranges::count_if(pods_, [](const api::Pod* pod) { return is_pending(*pod); }));
    counts_ = {.wanted = workload.wanted,
               .started = pods_.size() - pending,
               .pending = pending,
               .missing = workload.wanted - std::min(workload.wanted, pods_.size())};
  }

  [[nodiscard]] WorkloadExplanation run() const {
    std::vector<const api::Pod*> troubled = pods_;
    std::erase_if(troubled, [&](const api::Pod* pod) {
      return !is_pending(*pod) && !has_stalled_container(*pod) &&
             fleet::unhealthy_reports_of(evidence_.fleet, *pod).empty();
    });
    WorkloadExplanation out{explain_missing_pods(), counts_, group_by_cause(evidence_, troubled)};
    Explanation& overall = out.overall;
    for (const CauseGroup& group : out.causes) {
      for (const SimilarPods& each : group.cases)
        overall.answer = less_hopeful(overall.answer, each.explanation.answer);
    }
    if (overall.answer == Answer::Fits) weigh_pods_together(overall);
    if (const std::vector<Obstacle> obstacles = obstacles_to_creation(); !obstacles.empty()) {
      overall.hold_back("", obstacles);
    } else if (counts_.missing > 0) {
      note_why_missing(overall);
    }
    overall.subject = {workload_.kind, workload_.meta.ref()};
    overall.summary = summary_of(counts_);
    return out;
  }

 private:
  /// What would become of a missing pod once it is created.
  [[nodiscard]] Explanation explain_missing_pods() const {
    if (counts_.missing == 0) return {.answer = Answer::Allocated};
    if (workload_.pod_template) return explain_pod_template(evidence_, *workload_.pod_template);
    return {.answer = Answer::Unknown, .notes = {"the input leaves out its pod template"}};
  }

  void weigh_pods_together(Explanation& overall) const {
    // A hand-written file may ask for any number, and no cluster has room for more than this.
    constexpr std::size_t most_pods = 150'000;
    std::vector<scheduler::WaitingPod> waiting;
    for (const api::Pod* pod : pods_) {
      if (is_waiting(*pod)) waiting.push_back(scheduler::WaitingPod::of(evidence_.fleet, *pod));
    }
    if (counts_.missing > 0) {
      waiting.insert(waiting.end(), std::min(counts_.missing, most_pods),
                     scheduler::WaitingPod::of(evidence_.fleet, *workload_.pod_template));
    }
    const auto obstacle =
        obstacle_to_all(evidence_, waiting, fmt::format("{}/{}", api::info(workload_.kind).name, workload_.meta.name));
    if (!obstacle) return;
    overall.withdraw("");
    overall.hold_back("", {&*obstacle, 1});
  }

  [[nodiscard]] std::vector<Obstacle> obstacles_to_creation() const {
    if (counts_.wanted == 0 && pods_.empty()) return {scaled_to_zero(workload_)};
    std::vector<Obstacle> obstacles = exceeded_quotas();
    if (const std::string* error = latest_creation_error(); error && obstacles.empty())
      obstacles = {
          creation_obstacle("the last attempt to create a pod failed", *error, {workload_.kind, workload_.meta.ref()})};
    // A paused Deployment still replaces and scales the pods of a rollout that had begun.
    const bool is_stopped = workload_.state == State::Suspended && (workload_.kind == Kind::Job || pods_.empty());
    if (is_stopped) obstacles.insert(obstacles.begin(), suspension_of(workload_));
    return obstacles;
  }

  [[nodiscard]] std::vector<Obstacle> exceeded_quotas() const {
    QuotaCost cost;
    cost.add_missing_pods(evidence_, workload_);
    const std::string needs =
        counts_.missing == 1 ? "the missing pod needs" : fmt::format("the {} missing pods need", counts_.missing);
    return quota_obstacles(evidence_, workload_.meta.ns, cost, needs, &workload_.meta);
  }

  /// Null if there is none, or if it no longer matters.
  [[nodiscard]] const std::string* latest_creation_error() const {
    if (workload_.creation_failure) return &*workload_.creation_failure;
    const api::Warning* failure =
        evidence_.latest_warning(workload_.kind, workload_.meta, api::reasons::pod_not_created);
    if (!failure || counts_.missing == 0 || awaits_earlier_pod()) return nullptr;
    return &failure->message;
  }

  [[nodiscard]] bool awaits_earlier_pod() const {
    return workload_.starts_in_order && !std::ranges::all_of(pods_, &api::Pod::ready);
  }

  void note_why_missing(Explanation& overall) const {
    if (awaits_earlier_pod()) {
      overall.notes.emplace_back("a StatefulSet creates its next pod only once the one before is ready");
    } else if (const std::string unseen = evidence_.unseen_causes(workload_.meta.ns);
               workload_.meta.created && (evidence_.is_settled(workload_.meta) || !unseen.empty())) {
      if (overall.answer == Answer::Fits) overall.withdraw("");
      overall.notes.push_back(fmt::format("dray cannot tell why pods are missing{} (see: kubectl describe {})", unseen,
                                          kubectl_name_of(workload_)));
    }
  }

  const Evidence& evidence_;
  const api::Workload& workload_;
  std::vector<const api::Pod*> pods_;
  PodCounts counts_;
};

}  // namespace

bool is_workload(Kind kind) { return kind == Kind::Job || kind == Kind::Deployment || kind == Kind::StatefulSet; }

WorkloadExplanation explain_workload(const Evidence& evidence, const api::Workload& workload) {
  const auto only = [&](Answer answer, std::string summary) {
    return WorkloadExplanation{{{workload.kind, workload.meta.ref()}, answer, std::move(summary)}};
  };
  if (workload.state == State::Succeeded) return only(Answer::Allocated, "it has finished");
  if (workload.state == State::Failed) {
    return only(Answer::DoesNotFit, fmt::format("it has failed, and starts no more pods (see: kubectl describe {})",
                                                kubectl_name_of(workload)));
  }
  if (const std::string unseen = evidence.why_unseen(Kind::Pod, workload.meta.ns); !unseen.empty())
    return only(Answer::Unknown, "dray cannot tell: " + unseen);
  return WorkloadInquiry(evidence, workload).run();
}

Result<WorkloadExplanation> explain_workload(const Evidence& evidence, const api::ObjectId& subject) {
  DRAY_TRY(check_subject(evidence, subject));
  const fleet::Fleet& fleet = evidence.fleet;
  if (subject.kind == Kind::Job) return explain_workload(evidence, *fleet.jobs().at(subject.ref).workload);
  const auto& workloads = subject.kind == Kind::Deployment ? fleet.deployments() : fleet.stateful_sets();
  return explain_workload(evidence, workloads.at(subject.ref));
}

}  // namespace dray::explain
