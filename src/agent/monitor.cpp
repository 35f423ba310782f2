#include "agent/monitor.h"

#include "base/lookup.h"
#include "kube/clock.h"
#include "kube/host.h"
#include "telemetry/log.h"

namespace dray::agent {
namespace {

/// NVML's events wait while the cards are sampled, so one may come well after the kernel's line.
constexpr Duration longest_echo = std::chrono::seconds(30);
constexpr std::size_t most_remembered_xids = 4096;

}  // namespace

Monitor::Monitor(Board& board, gpu::HealthPolicy policy, std::filesystem::path file, std::string boot_id)
    : policy_(std::move(policy)),
      file_(std::move(file), {board, "health-file", "only their taints will remember faults over a restart"}),
      boot_id_(std::move(boot_id)) {
  const auto content = kube::read_file(file_.path());
  const auto stored = content ? gpu::decode_health(*content) : std::unexpected(content.error());
  if (stored) report_.records = *stored;
  if (!stored && !failed_with(stored, Fault::NotFound))
    log::warn("{} is ignored: {}", file_.path().native(), stored.error().message);
  std::erase_if(report_.records, [&](const auto& entry) {
    const gpu::HealthRecord& record = entry.second;
    const bool is_forgiven = record.strikes.empty() || record.strikes.back() + gpu::strike_window < kube::now();
    return record.boot_id != boot_id_ && !record.ailment && is_forgiven;
  });
  file_.assume(gpu::encode(report_.records));
  edit([](gpu::HealthRecords&) {});
}

void Monitor::edit(const std::function<void(gpu::HealthRecords&)>& change) {
  const std::scoped_lock lock(mutex_);
  change(report_.records);
  for (auto& [uuid, record] : report_.records) {
    gpu::note_boot(record, boot_id_);
    if (!record.ailment) {
      if (announced_.erase(uuid) > 0) log::info("{} is healthy again", uuid);
    } else if (std::string text = record.ailment->text(); announced_[uuid] != text) {
      log::warn("{} is unhealthy: {}", uuid, announced_[uuid] = std::move(text));
    }
  }
  file_.store(gpu::encode(report_.records));
}

void Monitor::on_sample(const gpu::Card& card) {
  edit([&](gpu::HealthRecords& records) {
    for (auto& [uuid, record] : records) {
      if (record.index == card.index) record.index.reset();
      if (uuid != card.uuid && record.bus_id == card.bus_id) record.bus_id.clear();
    }
    gpu::HealthRecord& record = records[card.uuid];
    gpu::note_boot(record, boot_id_);
    gpu::note_sample(record, card, policy_);
  });
}

void Monitor::on_loss(unsigned index) {
  edit([&](gpu::HealthRecords& records) {
    for (auto& [uuid, record] : records) {
      if (record.index == index) gpu::note_loss(record, policy_, kube::now());
    }
  });
}

bool Monitor::is_echo(Sighting sighting) {
  while (!unmatched_.empty() &&
         (unmatched_.front().time + longest_echo < sighting.time || unmatched_.size() > most_remembered_xids))
    unmatched_.pop_front();
  const auto first = std::ranges::find_if(unmatched_, [&](const Sighting& other) {
    return other.source != sighting.source && other.xid == sighting.xid && other.uuid == sighting.uuid;
  });
  if (first == unmatched_.end()) {
    unmatched_.push_back(std::move(sighting));
    return false;
  }
  unmatched_.erase(first);
  return true;
}

void Monitor::on_xid(const std::string& uuid, gpu::Xid xid, XidSource source) {
  const Time now = kube::now();
  edit([&](gpu::HealthRecords& records) {
    gpu::HealthRecord* record = find_in(records, uuid);
    if (!record || is_echo({uuid, xid, source, now})) return;
    XidTally& tally = report_.xids[uuid];
    // An application can cause them by the thousand.
    if (tally.recent.empty() || tally.latest != xid || tally.recent.back().first + std::chrono::minutes(1) < now)
      log::info("{}: XID {} ({})", uuid, xid, gpu::meaning_of(xid));
    tally.latest = xid;
    ++tally.totals[xid];
    tally.recent.emplace_back(now, xid);
    if (tally.recent.size() > most_remembered_xids) tally.recent.pop_front();
    gpu::note_xid(*record, xid, policy_, now);
  });
  alarm_ = true;
}

void Monitor::on_logged(const gpu::LoggedXid& logged) {
  std::unique_lock lock(mutex_);
  const auto* entry =
      find_by(report_.records, logged.slot, [](const auto& each) { return gpu::slot_of(each.second.bus_id); });
  const std::string uuid = entry && !logged.slot.empty() ? entry->first : "";
  lock.unlock();
  if (uuid.empty())
    return log::warn("the kernel reports XID {} of a GPU that NVML has not shown, in slot {}", logged.xid, logged.slot);
  on_xid(uuid, logged.xid, XidSource::KernelLog);
}

HealthReport Monitor::report() const {
  const std::scoped_lock lock(mutex_);
  return report_;
}

std::set<std::string> Monitor::ailments() const {
  const std::scoped_lock lock(mutex_);
  std::set<std::string> texts;
  for (const auto& [uuid, text] : announced_) texts.insert(uuid + text);
  return texts;
}

}  // namespace dray::agent
