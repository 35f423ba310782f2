#include "agent/health/health_monitor.h"

#include "base/lookup.h"
#include "base/pci_address.h"
#include "gpu/warnings.h"
#include "os/clock.h"
#include "telemetry/log.h"

namespace dray::agent {
namespace {

/// The backend's events wait while the cards are sampled, so one may come this long after the kernel logged the error.
constexpr Duration longest_duplicate_delay = std::chrono::seconds(30);
constexpr std::size_t most_remembered_errors = 4096;
constexpr Duration longest_flush = std::chrono::seconds(5);

bool is_absence(const std::optional<gpu::GpuFault>& fault) {
  return fault && (fault->cause == gpu::FaultCause::Lost || fault->cause == gpu::FaultCause::Missing);
}

bool is_counted(const gpu::HealthRecord& record, gpu::Vendor vendor) {
  return record.past.vendor == vendor && record.past.whereabouts != gpu::Whereabouts::Removed;
}

void mark_as_judged(gpu::HealthRecord& record, const gpu::LoggedFault& logged) {
  record.next_kernel_record = std::max(record.next_kernel_record, logged.sequence + 1);
}

}  // namespace

HealthMonitor::HealthMonitor(SharedState& shared, gpu::HealthPolicy policy, std::filesystem::path file,
                             std::string boot_id)
    : policy_(std::move(policy)), file_(shared, std::move(file)), boot_id_(std::move(boot_id)), records_(file_.load()) {
  for (auto& [uuid, record] : records_) {
    // Release 0.1.0 has stored no facts.
    const auto address = PciAddress::parse(record.bus_id);
    if (address && record.boot_id == boot_id_) record.past.facts.pci_address = address->text();
  }
  std::erase_if(records_, [&](const auto& entry) {
    const gpu::HealthRecord& record = entry.second;
    // Without its PCI address, a card cannot be told from one that has been replaced.
    const bool is_missed =
        record.past.whereabouts != gpu::Whereabouts::Removed && !record.past.facts.pci_address.empty();
    const bool has_recent_strike = !record.strikes.empty() && record.strikes.back() + gpu::strike_window >= os::now();
    return record.boot_id != boot_id_ && !record.fault && !has_recent_strike && !is_missed;
  });
  edit([](gpu::HealthRecords&) {});
}

void HealthMonitor::edit(const std::function<void(gpu::HealthRecords&)>& change) {
  const std::scoped_lock lock(mutex_);
  change(records_);
  for (auto& [uuid, record] : records_) gpu::observe_boot(record, boot_id_);
  log_faults();
  log_warnings();
  file_.store(records_);
}

void HealthMonitor::log_faults() {
  for (const auto& [uuid, record] : records_) {
    if (!record.fault) {
      if (logged_faults_.contains(uuid)) log::info("{} is healthy again", uuid);
      logged_faults_.erase(uuid);
    } else if (std::string text = record.fault->text(); logged_faults_[uuid] != text) {
      log::warn("{} is unhealthy: {}", uuid, text);
      logged_faults_[uuid] = std::move(text);
    }
  }
}

void HealthMonitor::log_warnings() {
  std::set<std::string> warnings;
  for (const api::HealthWarning& warning : node_warnings_.all(os::now())) warnings.insert(warning.message);
  for (const auto& [uuid, record] : records_) {
    for (const api::HealthWarning& warning : gpu::warnings_of(record, os::now()))
      warnings.insert(fmt::format("{} stays in service: {}", uuid, warning.message));
  }
  for (const std::string& warning : warnings) {
    if (!logged_warnings_.contains(warning)) log::warn("{}", warning);
  }
  logged_warnings_ = std::move(warnings);
}

gpu::Peers HealthMonitor::peers_of(const std::string& uuid) const {
  const bool is_in_doubt = std::ranges::any_of(records_, [&](const auto& entry) {
    const auto& [other, record] = entry;
    if (other == uuid || !is_counted(record, gpu::Vendor::Nvidia)) return false;
    const gpu::Card* sample = find_in(last_samples_, other);
    const bool has_other_fault = record.fault && record.fault->cause != gpu::FaultCause::NvlinkDown;
    return has_other_fault || record.recent.absent_since ||
           record.past.whereabouts == gpu::Whereabouts::PassedThrough || (sample && sample->is_mig_enabled);
  });
  return is_in_doubt ? gpu::Peers::InDoubt : gpu::Peers::Sound;
}

void HealthMonitor::on_sample(const gpu::Card& card) {
  edit([&](gpu::HealthRecords& records) {
    for (auto& [uuid, record] : records) {
      if (uuid != card.uuid && record.bus_id == card.bus_id) record.bus_id.clear();
      if (record.past.vendor != card.vendor) continue;
      if (record.index == card.index) record.index.reset();
      if (uuid != card.uuid && record.minor == card.minor) record.minor.reset();
    }
    if (!records.contains(card.uuid)) ++newcomers_[card.vendor];
    gpu::HealthRecord& record = records[card.uuid];
    gpu::observe_boot(record, boot_id_);
    gpu::observe_sample(record, card, policy_, peers_of(card.uuid));
    judge_amd_backlog();
    last_samples_[card.uuid] = card;
    node_warnings_.forget_slot(gpu::pci_slot_of(card.bus_id));
  });
}

void HealthMonitor::on_round(const Round& round) {
  edit([&](gpu::HealthRecords& records) {
    last_rounds_[round.vendor] = round;
    if (!round.is_complete) return;
    judge_absences(round);
    newcomers_.erase(round.vendor);
    // Only NVML can list a card whose ID is not known.
    if (round.vendor != gpu::Vendor::Nvidia) return;
    const auto known =
        std::ranges::count_if(records, [&](const auto& entry) { return is_counted(entry.second, round.vendor); });
    node_warnings_.set_counts(static_cast<std::size_t>(known), round.listed, round.labelled_cards);
  });
}

void HealthMonitor::judge_absences(const Round& round) {
  std::vector<gpu::HealthRecord*> absent;
  std::set<std::string> taken_addresses;
  for (auto& [uuid, record] : records_) {
    if (record.past.vendor != round.vendor) continue;
    if (round.answered.contains(uuid)) {
      taken_addresses.insert(record.past.facts.pci_address);
    } else if (record.past.whereabouts == gpu::Whereabouts::Removed) {
      record.fault.reset();
    } else if (!record.index || !round.silent.contains(*record.index)) {
      absent.push_back(&record);
    }
  }
  for (gpu::HealthRecord* record : absent) {
    const std::string& address = record->past.facts.pci_address;
    // A virtual machine that has moved to another host has other cards, perhaps at other addresses.
    const bool is_outnumbered = round.silent.empty() && newcomers_[round.vendor] >= absent.size();
    if (!address.empty() && (is_outnumbered || taken_addresses.contains(address))) {
      record->past.whereabouts = gpu::Whereabouts::Removed;
      record->fault.reset();
    } else if (!address.empty() && round.is_passed_through(address)) {
      record->past.whereabouts = gpu::Whereabouts::PassedThrough;
      record->recent.absent_since.reset();
      if (is_absence(record->fault)) record->fault.reset();
    } else {
      gpu::observe_absence(*record, policy_, os::now());
    }
  }
}

void HealthMonitor::on_loss(gpu::Vendor vendor, unsigned index) {
  edit([&](gpu::HealthRecords& records) {
    for (auto& [uuid, record] : records) {
      if (record.past.vendor == vendor && record.index == index) gpu::observe_loss(record, policy_, os::now());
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
    if (!record || contains(resetting_, uuid)) return;
    vendors_with_new_errors_.insert(record->past.vendor);
    const bool is_new = register_report({uuid, event.error, source, now});
    // Only the kernel's line has the details that can make an error fatal.
    if (is_new || source == ErrorSource::KernelLog) gpu::observe_error(*record, event, policy_, now);
    if (!is_new) return;
    if (event.severity != gpu::Severity::Harmless) ++record->past.facts.driver_errors[event.error.code()];
    if (record->past.vendor == gpu::Vendor::Nvidia) add_to_history(uuid, event.error, now);
  });
}

void HealthMonitor::add_to_history(const std::string& uuid, const gpu::ErrorCode& error, Time now) {
  ErrorHistory& history = errors_[uuid];
  // An application can cause errors by the thousand, so an error is logged only after a minute without it.
  const auto is_repeat = [&](const auto& earlier) {
    return earlier.second == error && now <= earlier.first + std::chrono::minutes(1);
  };
  if (std::ranges::none_of(history.recent, is_repeat)) log::info("{}: {}", uuid, error.text());
  history.latest = error;
  ++history.totals[error];
  history.recent.emplace_back(now, error);
  if (history.recent.size() > most_remembered_errors) history.recent.pop_front();
}

bool HealthMonitor::take_error_flag(gpu::Vendor vendor) {
  const std::scoped_lock lock(mutex_);
  return vendors_with_new_errors_.erase(vendor) > 0;
}

std::string HealthMonitor::card_of(const gpu::LoggedFault& logged) const {
  if (logged.slot.empty()) return "";
  const std::scoped_lock lock(mutex_);
  const auto* entry = find_by(records_, true, [&](const auto& each) {
    const auto& [uuid, record] = each;
    return record.past.vendor == logged.vendor && gpu::pci_slot_of(record.bus_id) == logged.slot &&
           (logged.card.empty() || logged.card == uuid);
  });
  return entry ? entry->first : "";
}

void HealthMonitor::on_kernel_message(const gpu::LoggedFault& logged) {
  const bool is_of_switch = logged.event && logged.event->error.scheme == gpu::ErrorScheme::Sxid;
  const std::string uuid = is_of_switch ? "" : card_of(logged);
  if (!uuid.empty() && logged.event) {
    on_error(uuid, *logged.event, ErrorSource::KernelLog);
    if (logged.vendor == gpu::Vendor::Amd && logged.event->severity == gpu::Severity::Fatal)
      edit([&](gpu::HealthRecords& records) { mark_as_judged(records[uuid], logged); });
    return;
  }
  edit([&](gpu::HealthRecords& records) {
    if (uuid.empty()) {
      node_warnings_.note(logged, os::now());
      amd_backlog_.note(logged);
    }
    for (auto& [each, record] : records) {
      if (each == uuid && !contains(resetting_, uuid)) gpu::observe_init_failure(record, policy_, os::now());
      if (is_of_switch && logged.event && logged.event->severity == gpu::Severity::Fatal &&
          is_counted(record, gpu::Vendor::Nvidia))
        gpu::observe_error(record, *logged.event, policy_, os::now());
    }
  });
}

void HealthMonitor::on_old_kernel_message(const gpu::LoggedFault& logged) {
  const bool is_of_switch = logged.event && logged.event->error.scheme == gpu::ErrorScheme::Sxid;
  if (is_of_switch) return;
  const bool is_of_known_card = !card_of(logged).empty();
  const std::scoped_lock lock(mutex_);
  amd_backlog_.note(logged);
  // The next sample logs the warning, unless that is of a card in this slot.
  if (!is_of_known_card) node_warnings_.note(logged, os::now());
}

void HealthMonitor::on_end_of_old_kernel_messages() {
  const std::scoped_lock lock(mutex_);
  has_read_old_kernel_messages_ = true;
  judge_amd_backlog();
  // The warnings wait for the next sample, since a card that has had none yet would be called dead.
  log_faults();
  file_.store(records_);
}

void HealthMonitor::on_successful_reset(const std::string& card) {
  const std::scoped_lock lock(mutex_);
  amd_backlog_.note_successful_reset(card);
}

void HealthMonitor::judge_amd_backlog() {
  if (!has_read_old_kernel_messages_) return;
  for (auto& [uuid, record] : records_) {
    if (record.bus_id.empty()) continue;
    const std::uint64_t first_new = record.next_kernel_record;
    for (const gpu::LoggedFault& logged : amd_backlog_.take(uuid)) {
      if (!logged.event || logged.sequence < first_new) continue;
      gpu::observe_error(record, *logged.event, policy_, os::now());
      ++record.past.facts.driver_errors[logged.event->error.code()];
      mark_as_judged(record, logged);
    }
  }
}

void HealthMonitor::set_resetting(std::vector<std::string> uuids) {
  const std::scoped_lock lock(mutex_);
  resetting_ = std::move(uuids);
}

void HealthMonitor::edit_and_flush(std::span<const std::string> uuids,
                                   const std::function<void(gpu::HealthRecord&)>& change) {
  edit([&](gpu::HealthRecords& records) {
    for (auto& [uuid, record] : records) {
      if (contains(uuids, uuid)) change(record);
    }
  });
  file_.flush(longest_flush);
}

void HealthMonitor::on_reset(std::span<const std::string> uuids) {
  edit_and_flush(uuids, [&](gpu::HealthRecord& record) { gpu::observe_reset(record, policy_, os::now()); });
}

void HealthMonitor::on_verified(const std::string& uuid) {
  edit_and_flush({&uuid, 1}, [](gpu::HealthRecord& record) {
    // A fault that has come since the verdict is not remedied.
    if (record.fault && record.fault->is_remedied) record.fault.reset();
    record.recent.excused_until = {};
  });
}

void HealthMonitor::on_failed_verification(const std::string& uuid, const std::string& reason, api::FaultAction next) {
  edit_and_flush({&uuid, 1},
                 [&](gpu::HealthRecord& record) { gpu::observe_failed_verification(record, reason, next, os::now()); });
}

HealthSnapshot HealthMonitor::snapshot() const {
  const std::scoped_lock lock(mutex_);
  return {records_, errors_, node_warnings_.all(os::now())};
}

gpu::HealthRecords HealthMonitor::records() const {
  const std::scoped_lock lock(mutex_);
  return records_;
}

std::vector<api::HealthWarning> HealthMonitor::node_warnings() const {
  const std::scoped_lock lock(mutex_);
  return node_warnings_.all(os::now());
}

std::vector<gpu::Card> HealthMonitor::known_cards() const {
  const std::scoped_lock lock(mutex_);
  std::vector<gpu::Card> cards;
  for (const auto& [uuid, record] : records_) {
    if (record.past.whereabouts != gpu::Whereabouts::Here) continue;
    const gpu::Card* sample = find_in(last_samples_, uuid);
    gpu::Card& card = cards.emplace_back(sample ? *sample : gpu::Card{});
    card.vendor = record.past.vendor;
    card.uuid = uuid;
    card.minor = record.minor;
    card.is_persistent = record.is_persistent;
    card.shares_resets_over_nvlink = record.past.resets_with_peers;
  }
  return cards;
}

bool HealthMonitor::expects_cards_of(gpu::Vendor vendor) const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(records_, [&](const auto& entry) { return is_counted(entry.second, vendor); });
}

bool HealthMonitor::has_seen_round(gpu::Vendor vendor) const {
  const std::scoped_lock lock(mutex_);
  return last_rounds_.contains(vendor);
}

std::optional<gpu::Verdict> HealthMonitor::verdict_on(const std::string& uuid, os::Steady::time_point since) const {
  const std::scoped_lock lock(mutex_);
  const gpu::HealthRecord* record = find_in(records_, uuid);
  // No round ends while a call about a lost card hangs.
  if (record && is_absence(record->fault) && !record->fault.value_or(gpu::GpuFault{}).is_remedied)
    return gpu::verify(*record, nullptr);
  const auto* round = find_by(last_rounds_, true, [&](const auto& entry) {
    return entry.second.started >= since && (!record || record->past.vendor == entry.first);
  });
  if (!round) return std::nullopt;
  if (!record) return gpu::verify({}, nullptr);
  return gpu::verify(*record, round->second.answered.contains(uuid) ? find_in(last_samples_, uuid) : nullptr,
                     peers_of(uuid));
}

std::set<std::string> HealthMonitor::fault_texts() const {
  const std::scoped_lock lock(mutex_);
  std::set<std::string> texts;
  for (const auto& [uuid, text] : logged_faults_) texts.insert(uuid + text);
  return texts;
}

}  // namespace dray::agent
