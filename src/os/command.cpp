#include "os/command.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <thread>

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "os/clock.h"
#include "os/files.h"

namespace dray::os {
namespace {

constexpr std::size_t most_kept_output = 600;
/// The child's descriptor for the errno of a failed start. A successful exec closes it.
constexpr int start_error_descriptor = 3;

class Pipe {
 public:
  Pipe() { is_open_ = pipe2(ends_.data(), O_CLOEXEC) == 0 && fcntl(ends_[0], F_SETFL, O_NONBLOCK) == 0; }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe() {
    for (const int end : ends_) close(end);
  }

  [[nodiscard]] bool is_open() const { return is_open_; }
  [[nodiscard]] int reader() const { return ends_[0]; }
  [[nodiscard]] int writer() const { return ends_[1]; }

 private:
  std::array<int, 2> ends_{-1, -1};
  bool is_open_ = false;
};

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

/// Runs between fork and exec in a process with threads, so it must not allocate.
[[noreturn]] void become(char* const* arguments, char* const* variables, const std::filesystem::path& root, int output,
                         int errors) {
  setpgid(0, 0);
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup3(errors, start_error_descriptor, O_CLOEXEC);
  // A vendor's library may have opened the very device that the command needs closed.
  closefrom(start_error_descriptor + 1);
  if (root.empty() || (chroot(root.c_str()) == 0 && chdir("/") == 0)) execvpe(*arguments, arguments, variables);
  const int error = errno;
  std::ignore = write(start_error_descriptor, &error, sizeof error);
  _exit(127);
}

/// Reads what has arrived, up to a pipe's capacity, and keeps the end of it.
void collect_output(int pipe, std::string& output) {
  std::array<char, 65536> buffer{};
  const ssize_t count = read(pipe, buffer.data(), buffer.size());
  if (count > 0) output.append(buffer.data(), static_cast<std::size_t>(count));
  if (output.size() > most_kept_output) output.erase(0, output.size() - most_kept_output);
}

/// Only printable ASCII is kept, since the output may have been cut inside a character.
std::string as_one_line(std::string_view output) {
  std::string line;
  for (const char c : output) {
    if (c > ' ' && c <= '~') {
      line += c;
    } else if (!line.ends_with(' ')) {
      line += ' ';
    }
  }
  return std::string(trim(line));
}

CommandResult result_of_exit(int status) {
  if (WIFSIGNALED(status)) return {CommandEnd::Signalled, fmt::format("was ended by signal {}", WTERMSIG(status))};
  if (status == 0) return {CommandEnd::Succeeded, "succeeded"};
  return {CommandEnd::Failed, fmt::format("failed with exit status {}", WEXITSTATUS(status))};
}

CommandResult await_end(pid_t child, const Command& command, int pipe, std::string& output) {
  const auto deadline = Steady::now() + command.timeout;
  while (true) {
    pollfd waiting{.fd = pipe, .events = POLLIN};
    poll(&waiting, 1, 20);
    int status = 0;
    const bool has_ended = waitpid(child, &status, WNOHANG) == child;
    collect_output(pipe, output);
    if (has_ended) return result_of_exit(status);
    const bool is_cancelled = command.is_cancelled && command.is_cancelled();
    if (!is_cancelled && Steady::now() < deadline) continue;

    kill(-child, SIGKILL);
    std::thread([child] { waitpid(child, nullptr, 0); }).detach();
    if (is_cancelled) return {CommandEnd::Cancelled, "was cancelled"};
    return {CommandEnd::TimedOut, "did not finish within " + format_duration(command.timeout)};
  }
}

}  // namespace

CommandResult run_command(const Command& command) {
  const std::string& program = command.arguments.at(0);
  const auto not_started = [&](int error) {
    const std::string place = command.root.empty() ? "" : " in " + command.root.native();
    return CommandResult{CommandEnd::NotStarted, fmt::format("cannot run {}{}: {}", program, place, errno_text(error))};
  };
  std::vector<std::string> arguments = command.arguments;
  std::vector<std::string> variables;
  for (const auto& [name, value] : command.environment.variables())
    variables.push_back(fmt::format("{}={}", name, value));
  const std::vector<char*> argument_pointers = pointers_to(arguments);
  const std::vector<char*> variable_pointers = pointers_to(variables);

  const Pipe output;
  const Pipe start_error;
  const pid_t child = output.is_open() && start_error.is_open() ? fork() : -1;
  if (child < 0) return not_started(errno);
  if (child == 0)
    become(argument_pointers.data(), variable_pointers.data(), command.root, output.writer(), start_error.writer());
  setpgid(child, child);  // The child does so too; either may be first.

  std::string printed;
  const CommandResult result = await_end(child, command, output.reader(), printed);
  if (int error = 0; read(start_error.reader(), &error, sizeof error) > 0) return not_started(error);
  const std::string words = as_one_line(printed);
  return {result.end, fmt::format("{} {}{}", program, result.text, words.empty() ? "" : ": " + words)};
}

}  // namespace dray::os
