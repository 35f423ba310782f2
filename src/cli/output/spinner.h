#pragma once

#include <string>
#include <thread>

namespace dray::cli {

/// Shows a status line on a terminal while a slow step runs: from a second after its construction until its
/// destruction. Only one Spinner may exist at a time.
class Spinner {
 public:
  explicit Spinner(std::string what);

  /// Adds to the number of objects shown. It may be called from any thread.
  static void count(std::size_t objects);

 private:
  std::jthread ticker_;
};

}  // namespace dray::cli
