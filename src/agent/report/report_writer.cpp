#include "agent/report/report_writer.h"

#include <atomic>
#include <thread>

#include "kube/unreadable.h"
#include "kube/watch.h"
#include "kube/write.h"
#include "os/clock.h"
#include "telemetry/log.h"

namespace dray::agent {
namespace {

using namespace std::chrono_literals;
using api::Kind;
using os::Steady;

constexpr Duration write_check_interval = 100ms;
/// How long the next write waits for the watch to show the last.
constexpr Duration echo_timeout = 2s;
constexpr Duration last_write_timeout = 3s;
/// How long the CRD must be missing before its reports count as deleted. An API server that starts may not serve it
/// yet.
constexpr Duration crd_absence_time = 1min;

class ReportWriter {
 public:
  ReportWriter(const Options& options, kube::Client& client, SharedState& shared)
      : options_(options), client_(client), shared_(shared) {}

  void run(const std::stop_token& stop) {
    const std::jthread watcher([&](const std::stop_token& stop_watch) { watch(stop_watch); });
    SourceStatus source(shared_, "pluginreport-status", "dray shows this node's GPUs as they were");
    os::Backoff backoff(500ms, 30s);
    while (os::sleep_for(write_check_interval, stop)) {
      if (unserved_since_.load() < Steady::now() - crd_absence_time) {
        unserved_since_ = Steady::time_point::max();
        shared_.stored_report.set(api::PluginReport{});
      }
      const std::optional<api::Write> write = next_write();
      if (!write) continue;
      const Result<> result = kube::perform(client_, *write, {.stop = stop});
      // The controller's writes of the spec make conflicts routine.
      if (failed_with(result, Fault::Conflict) || failed_with(result, Fault::Cancelled) || source.report(result)) {
        backoff.reset();
      } else {
        os::sleep_for(backoff.next(), stop);
      }
    }
    record_stop();
  }

 private:
  void watch(const std::stop_token& stop) {
    SourceStatus source(shared_, "pluginreports",
                        "GPUs behind a device plugin are not reported, and their cordons stay as they are");
    const auto on_health = [&](const kube::WatchHealth& health) {
      source.set(health.problem);
      is_watching_ = !health.problem;
      const bool is_unserved = health.problem && health.problem->fault == Fault::NotServed;
      unserved_since_ = is_unserved ? Steady::now() : Steady::time_point::max();
    };
    const auto on_update = [&](const api::Update& update) {
      const auto* listing = std::get_if<api::Listing>(&update);
      const api::Object* object =
          listing && !listing->objects.empty() ? &listing->objects.front() : std::get_if<api::Object>(&update);
      if (const auto* unreadable = std::get_if<api::Unreadable>(object))
        return log::warn("{}", kube::explain(*unreadable).message);
      const auto* report = std::get_if<api::PluginReport>(object);
      shared_.stored_report.set(report ? *report : api::PluginReport{});
    };
    kube::watch(client_, Kind::PluginReport, {on_update, on_health},
                {.lifetime = 5min, .longest_retry = 30s, .only = {.name = options_.node}}, stop);
  }

  std::optional<api::Write> next_write() {
    const auto stored_report = shared_.stored_report.get();
    const auto wanted_report = shared_.wanted_report.get();
    const std::optional<api::PluginReport>& stored = *stored_report;
    const std::optional<WantedReport>& wanted = *wanted_report;
    if (!is_watching_ || !stored || !wanted || wanted->uid != stored->meta.uid) return std::nullopt;
    if (stored_report == last_written_over_ && Steady::now() < last_write_ + echo_timeout) return std::nullopt;

    const auto node = shared_.node.get();
    const bool exists = !stored->meta.uid.empty();
    if (exists ? wanted->status == stored->status : !wanted->is_needed || node->uid.empty()) return std::nullopt;
    last_written_over_ = stored_report;
    last_write_ = Steady::now();
    if (exists) return api::SetStatus{stored->meta, wanted->status};
    api::PluginReport report{.meta = {.name = options_.node}};
    report.meta.labels.emplace(api::keys::managed_by, "dray");
    report.meta.owners = {{.api_version = "v1", .kind = "Node", .name = node->name, .uid = node->uid}};
    return api::Put{std::move(report)};
  }

  void record_stop() {
    std::stop_source deadline;
    const std::jthread timer([&](const std::stop_token& is_done) {
      if (os::sleep_for(last_write_timeout, is_done)) deadline.request_stop();
    });
    Result<> result;
    do {
      const auto stored_report = shared_.stored_report.get();
      const std::optional<api::PluginReport>& stored = *stored_report;
      if (!is_watching_ || !stored || stored->meta.uid.empty()) return;
      api::PluginReportStatus status = stored->status;
      status.stopped_at = os::now();
      result = kube::perform(client_, api::SetStatus{stored->meta, std::move(status)}, {.stop = deadline.get_token()});
    } while (failed_with(result, Fault::Conflict) && os::sleep_for(write_check_interval, deadline.get_token()));
    if (!result) log::warn("{}", result.error().message);
  }

  const Options& options_;
  kube::Client& client_;
  SharedState& shared_;
  std::atomic<bool> is_watching_ = false;
  std::atomic<Steady::time_point> unserved_since_ = Steady::time_point::max();
  std::shared_ptr<const std::optional<api::PluginReport>> last_written_over_;
  Steady::time_point last_write_;
};

}  // namespace

void sync_plugin_report(const Options& options, kube::Client& client, SharedState& shared,
                        const std::stop_token& stop) {
  ReportWriter(options, client, shared).run(stop);
}

}  // namespace dray::agent
