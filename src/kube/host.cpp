#include "kube/host.h"

#include <array>
#include <cerrno>
#include <csignal>
#include <memory>
#include <thread>

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/lookup.h"
#include "kube/clock.h"

namespace dray::kube {
namespace {

using namespace std::chrono_literals;

constexpr Duration longest_unattended_run = 60s;

std::string describe(int error) { return std::generic_category().message(error); }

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
  if (error != 0) return fail(Fault::Rejected, "cannot run {}: {}", arguments.front(), describe(error));
  return child;
}

Result<std::string> drain_pipe(int pipe, const Program& program, const std::stop_token& stop) {
  const auto deadline = Steady::now() + longest_unattended_run;
  std::string output;
  std::array<char, 4096> buffer{};
  while (!stop.stop_requested()) {
    if (!program.interactive && Steady::now() > deadline) {
      return fail(Fault::Rejected, "{} did not finish within {}", program.arguments.front(),
                  format_duration(longest_unattended_run));
    }
    pollfd waiting{.fd = pipe, .events = POLLIN};
    if (poll(&waiting, 1, 100) <= 0) continue;
    const ssize_t count = read(pipe, buffer.data(), buffer.size());
    if (count <= 0) return output;
    output.append(buffer.data(), static_cast<std::size_t>(count));
  }
  return fail(Fault::Cancelled, "cancelled");
}

}  // namespace

Environment Environment::of_process() {
  Environment environment;
  for (char* const* entry = environ; *entry; ++entry) {
    const std::string_view text = *entry;
    const auto equals = text.find('=');
    if (equals != std::string_view::npos)
      environment.set(std::string(text.substr(0, equals)), std::string(text.substr(equals + 1)));
  }
  return environment;
}

std::string Environment::operator[](std::string_view name) const {
  const std::string* value = find_in(variables_, name);
  return value ? *value : "";
}

Result<std::string> read_all(std::FILE* stream, std::string_view name) {
  std::string content;
  std::array<char, 65536> buffer{};
  while (std::feof(stream) == 0) {
    content.append(buffer.data(), std::fread(buffer.data(), 1, buffer.size(), stream));
    if (content.size() > largest_input) return fail(Fault::BadInput, "{} is larger than 4 GiB", name);
    if (std::ferror(stream) != 0) return fail(Fault::BadInput, "cannot read {}: {}", name, describe(errno));
  }
  return content;
}

Result<std::string> read_file(const std::filesystem::path& path) {
  const std::unique_ptr<std::FILE, decltype([](std::FILE* open) { (void)std::fclose(open); })> file(
      std::fopen(path.c_str(), "rbe"));
  if (file) return read_all(file.get(), path.native());
  const int error = errno;
  return fail(error == ENOENT ? Fault::NotFound : Fault::BadInput, "cannot read {}: {}", path.native(),
              describe(error));
}

Result<> write_file(const std::filesystem::path& path, std::string_view content) {
  std::error_code ignored;  // Opening the file says it better.
  std::filesystem::create_directories(path.parent_path(), ignored);
  const std::string draft = path.native() + ".new";
  const int file = open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  errno = file < 0 ? errno : ENOSPC;  // Which a short write does not set.
  const bool is_stored = file >= 0 && write(file, content.data(), content.size()) == std::ssize(content) &&
                         std::rename(draft.c_str(), path.c_str()) == 0;
  const int error = errno;
  if (file >= 0) close(file);
  return is_stored ? Result<>() : fail(Fault::Unavailable, "cannot write {}: {}", path.native(), describe(error));
}

Result<> until_signalled(const std::function<Result<>(const std::stop_token&)>& work) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  const std::stop_source shutdown;
  const std::jthread listener([&](const std::stop_token& done) {
    const timespec patience{.tv_nsec = 200'000'000};
    while (!done.stop_requested()) {
      if (sigtimedwait(&signals, nullptr, &patience) > 0) shutdown.request_stop();
    }
  });
  return work(shutdown.get_token());
}

std::string host_name() {
  std::array<char, 256> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "unknown";
}

Result<std::string> capture(const Program& program, const std::stop_token& stop) {
  std::array<int, 2> pipe{};
  if (pipe2(pipe.data(), O_CLOEXEC) != 0) return fail(Fault::Unavailable, "cannot make a pipe: {}", describe(errno));
  const Result<pid_t> child = spawn(program, pipe[1]);
  close(pipe[1]);
  Result<std::string> output = child ? drain_pipe(pipe[0], program, stop) : std::unexpected(child.error());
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

}  // namespace dray::kube
