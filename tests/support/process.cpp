#include "support/process.h"

#include <algorithm>
#include <csignal>
#include <fstream>
#include <thread>

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kube/client.h"
#include "os/clock.h"
#include "os/environment.h"
#include "os/files.h"

namespace dray::test {

namespace fs = std::filesystem;

Scratch::Scratch() {
  std::string pattern = fs::temp_directory_path() / "dray-test-XXXXXX";
  if (!mkdtemp(pattern.data())) throw std::runtime_error("cannot create " + pattern);
  root_ = pattern;
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(root_, ignored);
}

std::string Scratch::write(std::string_view name, std::string_view content) {
  const fs::path file = root_ / name;
  fs::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << content;
  if (content.starts_with("#!")) fs::permissions(file, fs::perms::owner_all);
  return file;
}

void Scratch::append(std::string_view name, std::string_view content) const {
  std::ofstream(root_ / name, std::ios::binary | std::ios::app) << content;
}

Process::Process(std::vector<std::string> arguments, api::Named<std::string> environment, std::string_view input) {
  environment.emplace("PATH", os::Environment::of_process()["PATH"]);
  environment.emplace("HOME", scratch_.path());
  environment.emplace("TSAN_OPTIONS", os::Environment::of_process()["TSAN_OPTIONS"]);
  std::vector<std::string> words{"env", "-i"};
  for (const auto& [name, value] : environment) words.push_back(fmt::format("{}={}", name, value));
  std::ranges::move(arguments, std::back_inserter(words));
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  const std::array files{scratch_.write("in", input), scratch_.write("out", ""), scratch_.write("err", "")};

  pid_ = fork();
  if (pid_ < 0) throw std::runtime_error("cannot fork");
  if (pid_ > 0) return;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (std::size_t fd = 0; fd < files.size(); ++fd)
    dup2(open(files.at(fd).c_str(), O_RDWR | O_CLOEXEC), static_cast<int>(fd));
  execv("/usr/bin/env", argv.data());
  _exit(127);
}

Process::~Process() {
  signal(SIGKILL);
  if (status_ < 0) waitpid(pid_, nullptr, 0);
  // No test looks at how a process ends that is simply killed.
  const std::string log = os::read_file(scratch_.path("err")).value_or("");
  if (log.contains("Sanitizer") || log.contains(": runtime error: ")) ADD_FAILURE() << log;
}

void Process::signal(int number) const {
  if (status_ < 0) kill(pid_, number);
}

Outcome Process::wait(Duration longest) {
  if (status_ < 0) {
    int raw = 0;
    if (!eventually([&] { return waitpid(pid_, &raw, WNOHANG) == pid_; }, longest)) {
      signal(SIGKILL);
      waitpid(pid_, &raw, 0);
    }
    status_ = WIFEXITED(raw) ? WEXITSTATUS(raw) : 128 + WTERMSIG(raw);
  }
  return so_far();
}

Outcome Process::so_far() const {
  return {.status = status_,
          .out = os::read_file(scratch_.path("out")).value(),
          .err = os::read_file(scratch_.path("err")).value()};
}

// The pipe closes even on a crash or a kill.
Undertaker::Undertaker(const std::string& command)
    // NOLINTNEXTLINE(cert-env33-c,bugprone-command-processor): the tests' own commands
    : pipe_(popen(("trap '' INT TERM; cat >/dev/null; exec " + command).c_str(), "we")) {}

Outcome run_script(const std::string& name, std::vector<std::string> arguments) {
  api::Named<std::string> environment = os::Environment::of_process().variables();
  environment.erase("KUBECONFIG");
  arguments.insert(arguments.begin(), DRAY_SOURCE_DIR "/scripts/" + name);
  return Process(std::move(arguments), environment).wait(std::chrono::minutes(10));
}

std::string output_of(const Outcome& outcome) {
  if (outcome.status != 0) throw std::runtime_error(outcome.out + outcome.err);
  return outcome.out;
}

std::string address_after(std::string_view mark, const Process& process) {
  const std::string log = process.so_far().err;
  const auto at = log.find(mark);
  return at == std::string::npos ? "" : log.substr(at + mark.size(), log.find('\n', at) - at - mark.size());
}

Result<std::string> scrape(const Process& process, std::string_view mark, const std::string& path) {
  const std::string address = address_after(mark, process);
  if (address.empty()) return fail(Fault::Unavailable, "not listening yet");
  return kube::Client({.endpoint = {.url = "http://" + address}}, {}).send({.path = path});
}

bool eventually(const std::function<bool()>& condition, Duration longest) {
  const auto deadline = os::Steady::now() + longest;
  for (os::Backoff backoff(Duration(2), Duration(100)); !condition(); std::this_thread::sleep_for(backoff.next())) {
    if (os::Steady::now() > deadline) return false;
  }
  return true;
}

}  // namespace dray::test
