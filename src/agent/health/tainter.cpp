#include "agent/health/tainter.h"

#include "gpu/health_taint.h"
#include "kube/read.h"
#include "kube/unreadable.h"
#include "kube/write.h"
#include "os/clock.h"
#include "telemetry/log.h"

namespace dray::agent {
namespace {

using namespace std::chrono_literals;

struct OwnTaints {
  /// Includes a placeholder for each unreadable taint, since a missing taint means that a person has cleared the fault.
  std::vector<api::DeviceTaint> taints;
  /// By name: why each unreadable taint could not be decoded.
  api::Named<Error> unreadable;
};

Result<OwnTaints> decode_own_taints(std::list<api::Object> objects, const std::string& node) {
  OwnTaints own;
  for (api::Object& object : objects) {
    const auto* unreadable = std::get_if<api::Unreadable>(&object);
    if (!unreadable) {
      own.taints.push_back(std::get<api::DeviceTaint>(std::move(object)));
      continue;
    }
    const auto records = gpu::decode_health(unreadable->meta.annotation(api::keys::health));
    if (!records || records->size() != 1) return std::unexpected(kube::explain(*unreadable));
    own.taints.push_back(
        {.meta = unreadable->meta, .spec = {.selector = {.ids = {records->begin()->first}, .node = unreadable->node}}});
    own.unreadable.emplace(unreadable->meta.name, kube::explain(*unreadable));
  }
  std::erase_if(own.taints, [&](const api::DeviceTaint& taint) { return !gpu::is_about_node(taint, node); });
  return own;
}

class Tainter {
 public:
  Tainter(const Options& options, kube::Client& client, SharedState& shared, HealthMonitor& monitor)
      : options_(options), client_(client), shared_(shared), monitor_(monitor) {}

  void run(const std::stop_token& stop) {
    SourceStatus source(shared_, "devicetaints", "faulty GPUs are not tainted, and recovered ones stay tainted");
    os::Backoff backoff(500ms, 30s);
    os::Steady::time_point due;
    std::set<std::string> handled_faults;
    while (os::sleep_for(100ms, stop)) {
      std::set<std::string> faults = monitor_.fault_texts();
      const bool is_idle =
          has_restored_faults_ && !has_taints_ && (faults.empty() || options_.effect == api::Effect::None);
      if (is_idle || (faults == handled_faults && os::Steady::now() < due)) continue;
      handled_faults = std::move(faults);
      const Result<std::size_t> writes = reconcile(stop);
      if (stop.stop_requested()) return;
      if (source.report(writes)) backoff.reset();
      const Duration after_success = writes.value_or(0) > 0 ? 200ms : std::min<Duration>(options_.interval, 10s);
      due = os::Steady::now() + (writes ? after_success : backoff.next());
    }
  }

 private:
  /// Returns the number of writes. It lists the taints, since a watch may lag behind the agent's own writes, and a
  /// taint that seems to be missing would be taken for one that a person has removed.
  Result<std::size_t> reconcile(const std::stop_token& stop) {
    auto listed = kube::list(
        client_,
        {.kind = api::Kind::DeviceTaint, .only = {.labels = gpu::agent_taint_selector(options_.node)}, .stop = stop});
    if (!listed) client_.rediscover(api::Kind::DeviceTaint);
    // An agent that only observes may have no access to DeviceTaints. That must not look like taints that are gone.
    if (!listed && options_.effect == api::Effect::None && !is_transient(listed.error())) {
      has_restored_faults_ = true;
      has_taints_ = false;
      return 0;
    }
    std::list<api::Object> objects = DRAY_TRY(std::move(listed)).objects;
    const OwnTaints own = DRAY_TRY(decode_own_taints(std::move(objects), options_.node));
    const std::vector<api::DeviceTaint>& taints = own.taints;
    const auto node = shared_.node.get();
    if (node->uid.empty() && (!taints.empty() || !monitor_.fault_texts().empty()))
      return fail(Fault::NotFound, "node {} is not known yet; is NODE_NAME right?", options_.node);

    std::vector<api::Write> writes;
    monitor_.edit([&](gpu::HealthRecords& records) {
      if (!has_restored_faults_) gpu::restore_faults(records, taints);
      has_restored_faults_ = true;
      if (!node->uid.empty()) writes = gpu::plan_health_taints(records, taints, *node, options_.effect);
    });
    has_taints_ = !taints.empty() || !writes.empty();
    std::erase_if(writes,
                  [&](const api::Write& write) { return own.unreadable.contains(api::target_of(write).ref.name); });
    Result<std::size_t> outcome = writes.size();
    if (!own.unreadable.empty()) outcome = std::unexpected(own.unreadable.begin()->second);
    for (const api::Write& write : writes) {
      const Result<> result = kube::perform(client_, write, {.stop = stop});
      if (result) log::info("{}: done", api::describe(write));
      // The controller's status writes make conflicts routine.
      const bool is_routine = failed_with(result, Fault::Conflict) && !std::holds_alternative<api::Put>(write);
      if (!result && !is_routine) outcome = std::unexpected(result.error());
    }
    return outcome;
  }

  const Options& options_;
  kube::Client& client_;
  SharedState& shared_;
  HealthMonitor& monitor_;
  bool has_restored_faults_ = false;
  bool has_taints_ = false;
};

}  // namespace

void reconcile_health_taints(const Options& options, kube::Client& client, SharedState& shared, HealthMonitor& monitor,
                             const std::stop_token& stop) {
  Tainter(options, client, shared, monitor).run(stop);
}

}  // namespace dray::agent
