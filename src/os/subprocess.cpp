#include "os/subprocess.h"

#include <array>
#include <cerrno>
#include <csignal>

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/clock.h"
#include "os/files.h"

namespace dray::os {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t largest_output = std::size_t{16} << 20U;

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

Result<pid_t> spawn(const Program& program, int output) {
  std::vector<std::string> arguments = program.arguments;
  std::vector<std::string> variables;
  for (const auto& [name, value] : program.environment.variables())
    variables.push_back(fmt::format("{}={}", name, value));

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  if (!program.interactive) posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  // The controller blocks the signals that end a process; the child must not inherit that.
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments.front().c_str(), &files, &attributes,
                                 null_terminated(arguments).data(), null_terminated(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error == ENOENT) return fail(Fault::NotFound, "{} is not installed", arguments.front());
  if (error != 0) return fail(Fault::Rejected, "cannot run {}: {}", arguments.front(), errno_text(error));
  return child;
}

/// Fails once the program's timeout has passed, or a stop has been requested.
Result<> check_time_left(const Program& program, Steady::time_point start, const std::stop_token& stop) {
  if (stop.stop_requested()) return fail(Fault::Cancelled, "cancelled");
  if (!program.timeout || Steady::now() - start < *program.timeout) return {};
  return fail(Fault::Rejected, "{} did not finish within {}", program.arguments.front(),
              format_duration(*program.timeout));
}

bool has_exited(pid_t child) {
  siginfo_t info{};
  return waitid(P_PID, static_cast<id_t>(child), &info, WEXITED | WNOHANG | WNOWAIT) != 0 || info.si_pid != 0;
}

/// Returns once the child has closed its output and exited. The caller reaps it.
Result<std::string> await_output(pid_t child, int pipe, const Program& program, const std::stop_token& stop) {
  const auto start = Steady::now();
  std::string output;
  std::array<char, 4096> buffer{};
  for (ssize_t count = 1; count > 0;) {
    DRAY_TRY(check_time_left(program, start, stop));
    if (output.size() > largest_output)
      return fail(Fault::Rejected, "{} printed more than 16 MiB", program.arguments.front());
    pollfd waiting{.fd = pipe, .events = POLLIN};
    if (poll(&waiting, 1, 100) <= 0) continue;
    count = read(pipe, buffer.data(), buffer.size());
    if (count > 0) output.append(buffer.data(), static_cast<std::size_t>(count));
  }
  for (Backoff backoff(1ms, 100ms); !has_exited(child); sleep_for(backoff.next(), stop))
    DRAY_TRY(check_time_left(program, start, stop));
  return output;
}

}  // namespace

Result<std::string> run_for_output(const Program& program, const std::stop_token& stop) {
  std::array<int, 2> pipe{};
  if (pipe2(pipe.data(), O_CLOEXEC) != 0) return fail(Fault::Unavailable, "cannot make a pipe: {}", errno_text(errno));
  const Result<pid_t> child = spawn(program, pipe[1]);
  close(pipe[1]);
  Result<std::string> output = child ? await_output(*child, pipe[0], program, stop) : std::unexpected(child.error());
  close(pipe[0]);
  if (!child) return output;

  if (!output) kill(*child, SIGKILL);
  int status = 0;
  while (waitpid(*child, &status, 0) < 0 && errno == EINTR) {
  }
  if (!output || status == 0) return output;
  if (WIFSIGNALED(status))
    return fail(Fault::Rejected, "{} was ended by signal {}", program.arguments.front(), WTERMSIG(status));
  return fail(Fault::Rejected, "{} failed with exit status {}", program.arguments.front(), WEXITSTATUS(status));
}

}  // namespace dray::os
