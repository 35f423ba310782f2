#include "agent/health/health_monitor.h"

#include "base/lookup.h"
#include "os/clock.h"
#include "os/files.h"
#include "telemetry/log.h"

namespace dray::agent {
namespace {

/// The backend's events wait while the cards are sampled, so one may come this long after the kernel logged the error.
constexpr Duration longest_duplicate_delay = std::chrono::seconds(30);
constexpr std::size_t most_remembered_errors = 4096;

}  // namespace

HealthMonitor::HealthMonitor(SharedState& shared, gpu::HealthPolicy policy, std::filesystem::path file,
                             std::string boot_id)
    : policy_(std::move(policy)),
      file_(std::move(file),
            {shared, "health-file", "after a restart, faults will be known only from their DeviceTaints"}),
      boot_id_(std::move(boot_id)) {
  const auto content = os::read_file(file_.path());
  const auto stored = content ? gpu::decode_health(*content) : std::unexpected(content.error());
  if (stored) report_.records = *stored;
  if (!stored && !failed_with(stored, Fault::NotFound))
    log::warn("{} is ignored: {}", file_.path().native(), stored.error().message);
  std::erase_if(report_.records, [&](const auto& entry) {
    const gpu::HealthRecord& record = entry.second;
    const bool has_no_recent_strike = record.strikes.empty() || record.strikes.back() + gpu::strike_window < os::now();
    return record.boot_id != boot_id_ && !record.fault && has_no_recent_strike;
  });
  file_.assume_stored(gpu::encode(report_.records));
  edit([](gpu::HealthRecords&) {});
}

void HealthMonitor::edit(const std::function<void(gpu::HealthRecords&)>& change) {
  const std::scoped_lock lock(mutex_);
  change(report_.records);
  for (auto& [uuid, record] : report_.records) {
    gpu::observe_boot(record, boot_id_);
    if (!record.fault) {
      if (logged_faults_.contains(uuid)) log::info("{} is healthy again", uuid);
      logged_faults_.erase(uuid);
    } else if (std::string text = record.fault->text(); logged_faults_[uuid] != text) {
      log::warn("{} is unhealthy: {}", uuid, text);
      logged_faults_[uuid] = std::move(text);
    }
  }
  file_.store(gpu::encode(report_.records));
}

void HealthMonitor::on_sample(const gpu::Card& card) {
  edit([&](gpu::HealthRecords& records) {
    for (auto& [uuid, record] : records) {
      if (record.index == card.index) record.index.reset();
      if (uuid != card.uuid && record.bus_id == card.bus_id) record.bus_id.clear();
    }
    gpu::HealthRecord& record = records[card.uuid];
    gpu::observe_boot(record, boot_id_);
    gpu::observe_sample(record, card, policy_);
  });
}

void HealthMonitor::on_loss(unsigned index) {
  edit([&](gpu::HealthRecords& records) {
    for (auto& [uuid, record] : records) {
      if (record.index == index) gpu::observe_loss(record, policy_, os::now());
    }
  });
}

bool HealthMonitor::register_report(ErrorReport incoming) {
  while (!unmatched_.empty() && (unmatched_.front().time + longest_duplicate_delay < incoming.time ||
                                 unmatched_.size() > most_remembered_errors))
    unmatched_.pop_front();
  const auto first = std::ranges::find_if(unmatched_, [&](const ErrorReport& other) {
    return other.source != incoming.source && other.error == incoming.error && other.uuid == incoming.uuid;
  });
  if (first == unmatched_.end()) {
    unmatched_.push_back(std::move(incoming));
    return true;
  }
  unmatched_.erase(first);
  return false;
}

void HealthMonitor::on_error(const std::string& uuid, const gpu::FaultEvent& event, ErrorSource source) {
  const Time now = os::now();
  edit([&](gpu::HealthRecords& records) {
    gpu::HealthRecord* record = find_in(records, uuid);
    if (!record) return;
    const bool is_new = register_report({uuid, event.error, source, now});
    if (!is_new) return;
    ErrorHistory& history = report_.errors[uuid];
    // An application can cause errors by the thousand, so a run of the same error is logged once.
    if (history.recent.empty() || history.latest != event.error ||
        history.recent.back().first + std::chrono::minutes(1) < now)
      log::info("{}: {}", uuid, event.error.text());
    history.latest = event.error;
    ++history.totals[event.error];
    history.recent.emplace_back(now, event.error);
    if (history.recent.size() > most_remembered_errors) history.recent.pop_front();
    gpu::observe_error(*record, event, policy_, now);
  });
  has_new_error_ = true;
}

void HealthMonitor::on_kernel_message(const gpu::LoggedFault& logged) {
  std::unique_lock lock(mutex_);
  const auto* entry =
      find_by(report_.records, logged.slot, [](const auto& each) { return gpu::pci_slot_of(each.second.bus_id); });
  const std::string uuid = entry && !logged.slot.empty() ? entry->first : "";
  lock.unlock();
  if (uuid.empty())
    return log::warn("the kernel reports {} in PCI slot {}, where no GPU is known", logged.event.error.text(),
                     logged.slot);
  on_error(uuid, logged.event, ErrorSource::KernelLog);
}

HealthReport HealthMonitor::report() const {
  const std::scoped_lock lock(mutex_);
  return report_;
}

std::set<std::string> HealthMonitor::fault_texts() const {
  const std::scoped_lock lock(mutex_);
  std::set<std::string> texts;
  for (const auto& [uuid, text] : logged_faults_) texts.insert(uuid + text);
  return texts;
}

}  // namespace dray::agent
