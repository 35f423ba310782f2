#include "agent/health/health_report_writer.h"

#include <thread>

#include "agent/health/health_status.h"
#include "kube/watch.h"
#include "kube/write.h"
#include "os/clock.h"

namespace dray::agent {
namespace {

using namespace std::chrono_literals;

class HealthReportWriter {
 public:
  HealthReportWriter(const Options& options, kube::Client& client, SharedState& shared, ReportSources sources)
      : options_(options), client_(client), shared_(shared), sources_(std::move(sources)) {}

  void run(const std::stop_token& stop) {
    const std::jthread watcher([&](const std::stop_token& stop_watch) { watch(stop_watch); });
    SourceStatus source(shared_, "healthreport-status", consequence);
    os::Backoff backoff(500ms, 30s);
    while (os::sleep_for(200ms, stop)) {
      const auto stored = stored_.get();
      const std::optional<api::HealthReport> report = replacement_for(*stored);
      if (!report) continue;
      const Result<> result = kube::perform(client_, api::Put{*report}, {.stop = stop});
      const bool is_outdated = failed_with(result, Fault::Conflict) || failed_with(result, Fault::Cancelled);
      if (!is_outdated && !source.report(result)) {
        os::sleep_for(backoff.next(), stop);
        continue;
      }
      backoff.reset();
      // The next write needs the version that the watch is about to bring.
      const auto deadline = os::Steady::now() + 2s;
      while (stored_.get() == stored && os::Steady::now() < deadline && os::sleep_for(20ms, stop)) {
      }
    }
  }

 private:
  static constexpr const char* consequence = "the cluster does not learn the GPUs' health, and none can be repaired";

  void watch(const std::stop_token& stop) {
    SourceStatus source(shared_, "healthreports", consequence);
    const auto on_health = [&](const kube::WatchHealth& health) {
      source.set(health.problem);
      is_watching_ = !health.problem;
    };
    const auto on_update = [&](const api::Update& update) {
      const auto* listing = std::get_if<api::Listing>(&update);
      const api::Object* object =
          listing && !listing->objects.empty() ? &listing->objects.front() : std::get_if<api::Object>(&update);
      // A report that cannot be read is replaced like any other.
      api::HealthReport report{.meta = object ? api::meta_of(*object) : api::Meta{}};
      if (const auto* readable = std::get_if<api::HealthReport>(object)) report.status = readable->status;
      stored_.set(std::move(report));
    };
    kube::watch(client_, api::Kind::HealthReport, {on_update, on_health},
                {.lifetime = 5min, .longest_retry = 30s, .only = {.name = options_.node}}, stop);
  }

  [[nodiscard]] std::optional<api::HealthReport> replacement_for(const std::optional<api::HealthReport>& stored) const {
    const auto node = shared_.node.get();
    if (!is_watching_ || !stored || node->uid.empty()) return std::nullopt;
    // The answer is read first, so that no report has an answer without its effect on the card.
    const std::optional<api::OrderAnswer> answer = *shared_.answer.get();
    api::HealthReport report{.meta = stored->meta,
                             .status = {.boot_id = sources_.monitor->boot_id(),
                                        .allows_reset = options_.repair.allows_reset,
                                        .allows_reboot = options_.repair.allows_reboot,
                                        .cards = card_health_of(sources_.monitor->records(), os::now()),
                                        .warnings = sources_.monitor->node_warnings(),
                                        .answer = answer,
                                        .agent = sources_.endpoint,
                                        .idle = sources_.idle->get()->report(options_.idle_delay, os::now())}};
    report.meta.name = options_.node;
    report.meta.labels.emplace(api::keys::managed_by, "dray");
    report.meta.owners = {{.api_version = "v1", .kind = "Node", .name = node->name, .uid = node->uid}};
    const bool is_current =
        report.meta.owners == stored->meta.owners && !is_worth_writing(stored->status, report.status);
    return is_current ? std::nullopt : std::optional(std::move(report));
  }

  const Options& options_;
  kube::Client& client_;
  SharedState& shared_;
  ReportSources sources_;
  std::atomic<bool> is_watching_ = false;
  /// Empty if there is no report. Nothing until the API server has told.
  Latest<std::optional<api::HealthReport>> stored_;
};

}  // namespace

void sync_health_report(const Options& options, kube::Client& client, SharedState& shared, ReportSources sources,
                        const std::stop_token& stop) {
  HealthReportWriter(options, client, shared, std::move(sources)).run(stop);
}

}  // namespace dray::agent
