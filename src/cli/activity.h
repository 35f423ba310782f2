#pragma once

#include <string>
#include <thread>

namespace dray::cli {

/// While it lives, and once that has been a second, shows on a terminal that dray is at work. One at a time.
class Activity {
 public:
  explicit Activity(std::string what);

  /// Adds to the number of objects shown. From any thread.
  static void count(std::size_t objects);

 private:
  std::jthread ticker_;
};

}  // namespace dray::cli
