#include "agent/health/health_file.h"

#include "os/clock.h"
#include "os/durable_file.h"
#include "os/files.h"
#include "telemetry/log.h"

namespace dray::agent {

HealthFile::HealthFile(SharedState& shared, std::filesystem::path path)
    : path_(std::move(path)),
      source_(shared, "health-file", "after a restart, faults will be known only from their DeviceTaints") {}

gpu::HealthRecords HealthFile::load() {
  const auto content = os::read_file(path_);
  const auto stored = content ? gpu::decode_health(*content) : std::unexpected(content.error());
  if (!stored && !failed_with(stored, Fault::NotFound))
    log::warn("{} is ignored: {}", path_.native(), stored.error().message);
  gpu::HealthRecords records = stored.value_or(gpu::HealthRecords{});
  const std::scoped_lock lock(mutex_);
  wanted_ = written_ = gpu::encode(records);
  return records;
}

void HealthFile::store(const gpu::HealthRecords& records) {
  std::string text = gpu::encode(records);
  const std::scoped_lock lock(mutex_);
  wanted_ = std::move(text);
  changed_.notify_all();
}

void HealthFile::flush(Duration longest) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, longest, [&] { return wanted_ == written_; });
}

void HealthFile::write_changes(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [&] { return wanted_ != written_; })) {
    const std::string text = wanted_;
    lock.unlock();
    const bool is_written = source_.report(os::write_file_durably(path_, text));
    if (!is_written && !os::sleep_for(std::chrono::seconds(1), stop)) return;
    lock.lock();
    if (is_written) written_ = text;
    changed_.notify_all();
  }
}

}  // namespace dray::agent
