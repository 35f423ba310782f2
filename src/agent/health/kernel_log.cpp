#include "agent/health/kernel_log.h"

#include <array>
#include <system_error>

#include <fcntl.h>
#include <unistd.h>

#include "os/clock.h"

namespace dray::agent {
namespace {

using namespace std::chrono_literals;

/// Passes on the errors in all the records that have come, until there are no more or the agent stops.
void read_records(const Options& options, int file, std::string& pending,
                  const std::function<void(const gpu::LoggedFault&)>& pass_on, const std::stop_token& stop) {
  std::array<char, 8192> record{};  // /dev/kmsg refuses a read that is too small for a whole record.
  while (!stop.stop_requested()) {
    const ssize_t size = read(file, record.data(), record.size());
    // EPIPE only says that records were overwritten before they were read.
    if (size < 0 && errno == EPIPE) continue;
    if (size <= 0) return;
    pending.append(record.data(), static_cast<std::size_t>(size));
    for (auto end = pending.find('\n'); end != std::string::npos; end = pending.find('\n')) {
      const auto logged = gpu::parse_kernel_line(std::string_view(pending).substr(0, end));
      if (logged && (logged->vendor == gpu::Vendor::Amd ? options.uses_amdgpu : options.uses_nvml)) pass_on(*logged);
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
  read_records(options, file, pending, std::bind_front(&HealthMonitor::on_old_kernel_message, &monitor), stop);
  source.set(std::nullopt);
  while (os::sleep_for(200ms, stop))
    read_records(options, file, pending, std::bind_front(&HealthMonitor::on_kernel_message, &monitor), stop);
  close(file);
}

}  // namespace dray::agent
