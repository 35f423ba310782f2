#include "agent/tainter.h"

#include "gpu/health_taint.h"
#include "kube/clock.h"
#include "kube/read.h"
#include "kube/write.h"
#include "telemetry/log.h"

namespace dray::agent {
namespace {

using namespace std::chrono_literals;

class Tainter {
 public:
  Tainter(const Options& options, kube::Client& client, Board& board, Monitor& monitor)
      : options_(options), client_(client), board_(board), monitor_(monitor) {}

  void run(const std::stop_token& stop) {
    Source source(board_, "devicetaints", "bad GPUs stay in service, and recovered ones out of it");
    kube::Backoff backoff(500ms, 30s);
    kube::Steady::time_point due;
    std::set<std::string> handled;
    while (kube::pause_for(100ms, stop)) {
      std::set<std::string> ill = monitor_.ailments();
      const bool is_idle = has_adopted_ && !has_taints_ && (ill.empty() || options_.effect == api::Effect::None);
      if (is_idle || (ill == handled && kube::Steady::now() < due)) continue;
      handled = std::move(ill);
      const Result<std::size_t> writes = reconcile(stop);
      if (stop.stop_requested()) return;
      if (source.report(writes)) backoff.reset();
      const Duration after_success = writes.value_or(0) > 0 ? 200ms : std::min<Duration>(options_.interval, 10s);
      due = kube::Steady::now() + (writes ? after_success : backoff.next());
    }
  }

 private:
  /// A list, not a watch: only what is read after its own writes tells them from a person's.
  Result<std::size_t> reconcile(const std::stop_token& stop) {
    std::vector<api::DeviceTaint> taints;
    auto listed = kube::list(
        client_,
        {.kind = api::Kind::DeviceTaint, .only = {.labels = gpu::taints_of_agent(options_.node)}, .stop = stop});
    if (!listed) client_.rediscover(api::Kind::DeviceTaint);
    if (!listed && options_.effect == api::Effect::None && listed.error().fault != Fault::Unavailable)
      listed = kube::Listed{};
    for (api::Object& object : DRAY_TRY(std::move(listed)).objects)
      taints.push_back(std::get<api::DeviceTaint>(std::move(object)));
    std::erase_if(taints, [&](const api::DeviceTaint& taint) { return !gpu::is_about_node(taint, options_.node); });
    const auto node = board_.node.get();
    if (node->uid.empty() && (!taints.empty() || !monitor_.ailments().empty()))
      return fail(Fault::NotFound, "node {} is not known yet; is NODE_NAME right?", options_.node);

    std::vector<plan::Write> writes;
    monitor_.edit([&](gpu::HealthRecords& records) {
      if (!std::exchange(has_adopted_, true)) gpu::adopt(records, taints);
      if (!node->uid.empty()) writes = gpu::plan_health_taints(records, taints, *node, options_.effect);
    });
    has_taints_ = !taints.empty() || !writes.empty();
    Result<std::size_t> outcome = writes.size();
    for (const plan::Write& write : writes) {
      const Result<> result = kube::perform(client_, write, {.stop = stop});
      if (result) log::info("{}: done", plan::describe(write));
      // The controller's status writes make conflicts routine.
      const bool is_routine = failed_with(result, Fault::Conflict) && !std::holds_alternative<plan::Put>(write);
      if (!result && !is_routine) outcome = std::unexpected(result.error());
    }
    return outcome;
  }

  const Options& options_;
  kube::Client& client_;
  Board& board_;
  Monitor& monitor_;
  bool has_adopted_ = false;
  bool has_taints_ = false;
};

}  // namespace

void keep_taints(const Options& options, kube::Client& client, Board& board, Monitor& monitor,
                 const std::stop_token& stop) {
  Tainter(options, client, board, monitor).run(stop);
}

}  // namespace dray::agent
