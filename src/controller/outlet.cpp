#include "controller/outlet.h"

#include "controller/instruments.h"
#include "kube/write.h"
#include "telemetry/log.h"

namespace dray::controller {
namespace {

constexpr std::size_t most_waiting_events = 10'000;

void count(telemetry::Metrics& metrics, api::Kind kind, const Result<>& result) {
  if (failed_with(result, Fault::Cancelled)) return;
  metrics.add(writes_counter, {{"kind", std::string(api::info(kind).name)}, {"result", result ? "ok" : "error"}});
}

bool is_bookkeeping(const plan::Write& write) {
  return std::holds_alternative<plan::SetStatus>(write) || plan::subject_of(write).kind == api::Kind::Inventory;
}

/// The first slice of an overlay masks its whole pool, so it must not be written if the server would refuse the second.
Result<> rehearse_patched_slices(kube::Client& client, const std::vector<plan::Write>& writes,
                                 const std::stop_token& stop) {
  for (const plan::Write& write : writes) {
    const auto* put = std::get_if<plan::Put>(&write);
    if (writes.size() == 1 || !put || api::meta_of(put->object).annotation(api::keys::applies).empty()) continue;
    DRAY_TRY(kube::perform(client, write, {.rehearse = true, .stop = stop}));
  }
  return {};
}

}  // namespace

void Outlet::write(std::vector<plan::Write> writes, std::function<void(const Result<>&)> then,
                   Priority priority) const {
  workers.submit(priority,
                 [self = *this, writes = std::move(writes), then = std::move(then)](const std::stop_token& stop) {
                   Result<> result = rehearse_patched_slices(self.client, writes, stop);
                   for (const plan::Write& write : writes) {
                     if (!result) break;
                     result = kube::perform(self.client, write, {.stop = stop});
                     count(self.metrics, plan::subject_of(write).kind, result);
                     if (result && !is_bookkeeping(write)) log::info("{}: done", plan::describe(write));
                   }
                   return [then, result] { then(result); };
                 });
}

void Outlet::announce(const api::Event& event) const {
  log::info("{}: {}: {}", api::ObjectId{event.about_kind, event.about}.text(), event.reason, event.message);
  if (workers.waiting(Priority::Announce) >= most_waiting_events) return;
  workers.submit(Priority::Announce, [self = *this, event](const std::stop_token& stop) {
    const Result<> result = kube::record(self.client, event, stop);
    count(self.metrics, api::Kind::Event, result);
    if (!result && !failed_with(result, Fault::Cancelled))
      log::warn("cannot record an event: {}", result.error().message);
    return [] {};
  });
}

}  // namespace dray::controller
