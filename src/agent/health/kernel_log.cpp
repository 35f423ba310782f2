#include "agent/health/kernel_log.h"

#include <array>
#include <system_error>

#include <fcntl.h>
#include <unistd.h>

#include "os/clock.h"

namespace dray::agent {
namespace {

using namespace std::chrono_literals;

/// Whether a record is from before the agent started.
enum class RecordAge : bool { Old, New };

void report_record(const Options& options, HealthMonitor& monitor, RecordAge age, std::string_view line) {
  if (const auto card = gpu::parse_successful_reset(line)) return monitor.on_successful_reset(*card);
  const auto logged = gpu::parse_kernel_line(line);
  if (!logged || !(logged->vendor == gpu::Vendor::Amd ? options.uses_amdgpu : options.uses_nvml)) return;
  if (age == RecordAge::Old) return monitor.on_old_kernel_message(*logged);
  monitor.on_kernel_message(*logged);
}

/// Passes on all the records that have come, until there are no more or the agent stops.
void read_records(int file, std::string& pending, const std::function<void(std::string_view)>& pass_on,
                  const std::stop_token& stop) {
  std::array<char, 8192> record{};  // /dev/kmsg refuses a read that is too small for a whole record.
  while (!stop.stop_requested()) {
    const ssize_t size = read(file, record.data(), record.size());
    // EPIPE only says that records were overwritten before they were read.
    if (size < 0 && errno == EPIPE) continue;
    if (size <= 0) return;
    pending.append(record.data(), static_cast<std::size_t>(size));
    for (auto end = pending.find('\n'); end != std::string::npos; end = pending.find('\n')) {
      pass_on(std::string_view(pending).substr(0, end));
      pending.erase(0, end + 1);
    }
    if (pending.size() > record.size()) pending.clear();
  }
}

}  // namespace

void follow_kernel_log(const Options& options, SharedState& shared, HealthMonitor& monitor,
                       const std::stop_token& stop) {
  const std::filesystem::path& log = options.kernel_log;
  SourceStatus source(shared, "kernel-log", "XIDs come from NVML alone, and no failed reset of an AMD GPU is seen");
  const auto open_log = [&] { return open(log.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC); };
  int file = open_log();
  while (file < 0) {
    source.set(Error{Fault::Unavailable,
                     fmt::format("cannot read {}: {}", log.native(), std::generic_category().message(errno))});
    if (!os::sleep_for(1min, stop)) return;
    file = open_log();
  }
  std::string pending;
  const auto catch_up = [&](RecordAge age) {
    read_records(file, pending, [&](std::string_view line) { report_record(options, monitor, age, line); }, stop);
  };
  catch_up(RecordAge::Old);
  if (!stop.stop_requested()) monitor.on_end_of_old_kernel_messages();
  source.set(std::nullopt);
  while (os::sleep_for(200ms, stop)) catch_up(RecordAge::New);
  close(file);
}

}  // namespace dray::agent
