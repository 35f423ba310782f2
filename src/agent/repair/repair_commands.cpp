#include "agent/repair/repair_commands.h"

#include <algorithm>
#include <csignal>

#include <fcntl.h>
#include <unistd.h>

#include "base/text.h"
#include "os/files.h"

namespace dray::agent {
namespace {

using os::CommandEnd;

constexpr Duration reboot_command_timeout = std::chrono::minutes(5);
constexpr Duration longest_persistence_change = std::chrono::minutes(1);
/// The sentinel file's content, followed by the boot ID, which tells it from one that another party has made.
constexpr std::string_view sentinel_mark = "dray-agent asks for the end of boot ";

os::CommandResult run_nvidia_smi(const RepairOptions& options, std::vector<std::string> arguments,
                                 std::span<const std::string> uuids, Duration timeout) {
  if (uuids.empty() || std::ranges::any_of(uuids, &std::string::empty))
    return {CommandEnd::NotStarted, "there is no UUID to give nvidia-smi"};
  arguments.insert(arguments.begin(), options.nvidia_smi);
  arguments.insert(arguments.end(), {"-i", join(uuids, ",")});
  return os::run_command({.arguments = std::move(arguments),
                          .environment = os::Environment::of_process(),
                          .root = options.driver_root,
                          .timeout = timeout});
}

os::CommandResult create_sentinel(const std::filesystem::path& path, const std::string& boot_id) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
  if (file < 0 && errno == EEXIST) return {CommandEnd::Succeeded, path.native() + " exists already"};
  if (file < 0)
    return {CommandEnd::NotStarted, fmt::format("cannot create {}: {}", path.native(), os::errno_text(errno))};
  const std::string content = fmt::format("{}{}\n", sentinel_mark, boot_id);
  const bool is_written = write(file, content.data(), content.size()) == std::ssize(content);
  close(file);
  if (is_written) return {CommandEnd::Succeeded, "created " + path.native()};
  unlink(path.c_str());
  return {CommandEnd::NotStarted, "cannot write " + path.native()};
}

os::CommandResult signal_systemd() {
  // Without the host's process IDs, process 1 is the pod's own.
  if (trim(os::read_file("/proc/1/comm").value_or("")) != "systemd")
    return {CommandEnd::NotStarted, "process 1 is not systemd; --reboot-signal needs hostPID"};
  if (kill(1, SIGRTMIN + 5) != 0) return {CommandEnd::NotStarted, "cannot signal systemd: " + os::errno_text(errno)};
  return {CommandEnd::Succeeded, "signalled systemd"};
}

}  // namespace

os::CommandResult reset_cards(const RepairOptions& options, std::span<const std::string> uuids) {
  return run_nvidia_smi(options, {"--gpu-reset"}, uuids, options.reset_timeout);
}

os::CommandResult set_persistence(const RepairOptions& options, const std::string& uuid, bool is_on) {
  return run_nvidia_smi(options, {"-pm", is_on ? "1" : "0"}, {&uuid, 1},
                        std::min(options.reset_timeout, longest_persistence_change));
}

os::CommandResult run_verify_command(const RepairOptions& options, const std::string& uuid,
                                     std::function<bool()> is_cancelled) {
  os::Environment environment = os::Environment::of_process();
  environment.set("DRAY_GPU_UUID", uuid);
  std::vector<std::string> arguments = options.verify_command;
  std::ranges::replace(arguments, std::string_view("{uuid}"), uuid);
  return os::run_command({.arguments = std::move(arguments),
                          .environment = std::move(environment),
                          .root = options.driver_root,
                          .timeout = options.verify_timeout,
                          .is_cancelled = std::move(is_cancelled)});
}

os::CommandResult request_reboot(const RepairOptions& options, const std::string& boot_id) {
  if (options.reboots_by_signal) return signal_systemd();
  if (!options.reboot_sentinel.empty()) return create_sentinel(options.reboot_sentinel, boot_id);
  return os::run_command({.arguments = options.reboot_command,
                          .environment = os::Environment::of_process(),
                          .timeout = reboot_command_timeout});
}

Result<> remove_own_sentinel(const std::filesystem::path& sentinel, const std::string& boot_id, bool is_withdrawn) {
  const std::string content = os::read_file(sentinel).value_or("");
  // A package manager that adds a line of its own wants the reboot too.
  if (!content.starts_with(sentinel_mark) || std::ranges::count(content, '\n') != 1) return {};
  if (!is_withdrawn && trim(std::string_view(content).substr(sentinel_mark.size())) == boot_id) return {};
  if (unlink(sentinel.c_str()) == 0) return {};
  return fail(Fault::Unavailable, "cannot remove {}: {}", sentinel.native(), os::errno_text(errno));
}

}  // namespace dray::agent
