#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <ostream>
#include <string>
#include <vector>

#include <sys/types.h>

#include "api/meta.h"
#include "base/result.h"
#include "base/time.h"

namespace dray::test {

/// A fresh folder that is removed with everything in it.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  [[nodiscard]] std::string path(std::string_view name = "") const { return (root_ / name).string(); }
  /// Returns the file's path. One that starts with "#!" is made executable.
  std::string write(std::string_view name, std::string_view content);
  void append(std::string_view name, std::string_view content) const;

 private:
  std::filesystem::path root_;
};

struct Outcome {
  /// 128 and up for a signal.
  int status = -1;
  std::string out;
  std::string err;

  friend std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
    return stream << "exit " << outcome.status << "\nstdout:\n" << outcome.out << "stderr:\n" << outcome.err;
  }
};

/// A child process with only the given environment, plus PATH and a HOME of its own: it never sees the user's
/// kubeconfig.
class Process {
 public:
  explicit Process(std::vector<std::string> arguments, api::Named<std::string> environment = {},
                   std::string_view input = "");
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  [[nodiscard]] pid_t id() const { return pid_; }
  void signal(int number) const;
  /// Kills it if it takes too long.
  Outcome wait(Duration longest = std::chrono::seconds(90));
  [[nodiscard]] Outcome so_far() const;

 private:
  Scratch scratch_;
  pid_t pid_ = 0;
  int status_ = -1;
};

/// Runs a shell command when it is destroyed, or when this process ends in any other way.
class Undertaker {
 public:
  explicit Undertaker(const std::string& command);

 private:
  struct Closer {
    void operator()(std::FILE* pipe) const { pclose(pipe); }
  };
  std::unique_ptr<std::FILE, Closer> pipe_;
};

/// Runs one of the project's scripts with this process's variables, less KUBECONFIG.
[[nodiscard]] Outcome run_script(const std::string& name, std::vector<std::string> arguments);
/// Its standard output. Throws unless it has succeeded.
std::string output_of(const Outcome& outcome);

/// The rest of the line after `mark` in the process's log; empty until it is there.
[[nodiscard]] std::string address_after(std::string_view mark, const Process& process);
/// A page of the server at that address.
[[nodiscard]] Result<std::string> scrape(const Process& process, std::string_view mark, const std::string& path);

/// Whether the condition came true in time.
[[nodiscard]] bool eventually(const std::function<bool()>& condition, Duration longest = std::chrono::seconds(30));

}  // namespace dray::test
