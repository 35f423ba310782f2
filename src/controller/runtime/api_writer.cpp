#include "controller/runtime/api_writer.h"

#include "kube/write.h"
#include "telemetry/log.h"

namespace dray::controller {
namespace {

constexpr std::size_t most_waiting_events = 10'000;
constexpr telemetry::Counter writes_counter{"dray_writes_total", "Other writes, by kind and result: ok or error."};

bool is_bookkeeping(const api::Write& write) {
  const api::Kind kind = api::target_of(write).kind;
  return std::holds_alternative<api::SetStatus>(write) || kind == api::Kind::Inventory ||
         kind == api::Kind::CardHistory;
}

/// The first slice of an overlay masks its whole pool, so it must not be written if the server would refuse the second.
Result<> dry_run_patched_slices(kube::Client& client, const std::vector<api::Write>& writes,
                                const std::stop_token& stop) {
  for (const api::Write& write : writes) {
    const auto* put = std::get_if<api::Put>(&write);
    if (writes.size() == 1 || !put || api::meta_of(put->object).annotation(api::keys::applies).empty()) continue;
    DRAY_TRY(kube::perform(client, write, {.dry_run = true, .stop = stop}));
  }
  return {};
}

}  // namespace

void ApiWriter::write(std::vector<api::Write> writes, Priority priority, Done done) {
  workers_.submit(priority, [this, writes = std::move(writes), done = std::move(done)](const std::stop_token& stop) {
    return [done, result = perform(writes, stop)] { done(result); };
  });
}

void ApiWriter::evict(api::Eviction eviction, std::stop_token withdrawn, Done done) {
  workers_.submit(Priority::Evict,
                  [this, eviction = std::move(eviction), withdrawn = std::move(withdrawn),
                   done = std::move(done)](const std::stop_token& stop) -> Completion {
                    if (withdrawn.stop_requested()) return [] {};
                    return [done, result = kube::evict(client_, eviction, withdrawn, stop)] { done(result); };
                  });
}

void ApiWriter::record(const api::Event& event) {
  log::info("{}: {}: {}", api::ObjectId{event.about_kind, event.about}.text(), event.reason, event.message);
  if (workers_.waiting(Priority::Background) >= most_waiting_events) return;
  workers_.submit(Priority::Background, [this, event](const std::stop_token& stop) {
    const Result<> result = kube::record(client_, event, stop);
    count(api::Kind::Event, result);
    if (!result && !failed_with(result, Fault::Cancelled))
      log::warn("cannot record an event: {}", result.error().message);
    return [] {};
  });
}

Result<> ApiWriter::perform(const std::vector<api::Write>& writes, const std::stop_token& stop) const {
  DRAY_TRY(dry_run_patched_slices(client_, writes, stop));
  for (const api::Write& write : writes) {
    Result<> result = kube::perform(client_, write, {.stop = stop});
    count(api::target_of(write).kind, result);
    if (!result) return result;
    if (!is_bookkeeping(write)) log::info("{}: done", api::describe(write));
  }
  return {};
}

void ApiWriter::count(api::Kind kind, const Result<>& result) const {
  if (failed_with(result, Fault::Cancelled)) return;
  metrics_.add(writes_counter, {{"kind", std::string(api::info(kind).name)}, {"result", result ? "ok" : "error"}});
}

}  // namespace dray::controller
