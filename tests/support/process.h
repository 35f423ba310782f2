#pragma once

#include <filesystem>
#include <functional>
#include <ostream>
#include <string>
#include <vector>

#include <sys/types.h>

#include "api/meta.h"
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

  void signal(int number) const;
  /// Kills it if it takes too long.
  Outcome wait(Duration longest = std::chrono::seconds(90));
  [[nodiscard]] Outcome so_far() const;

 private:
  Scratch scratch_;
  pid_t pid_ = 0;
  int status_ = -1;
};

/// Whether the condition came true in time.
[[nodiscard]] bool eventually(const std::function<bool()>& condition, Duration longest = std::chrono::seconds(30));

}  // namespace dray::test
