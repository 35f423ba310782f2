#include <csignal>
#include <cstdio>

#include <malloc.h>

#include "agent/agent.h"
#include "base/text.h"
#include "os/out_of_memory.h"
#include "os/signals.h"

namespace dray::agent {
namespace {

Result<> start(const std::vector<std::string>& arguments) {
  const std::optional<Options> options = DRAY_TRY(parse_options(arguments));
  if (!options) return {};
  return os::until_signalled([&](const std::stop_token& stop) { return run(*options, stop); });
}

}  // namespace
}  // namespace dray::agent

int main(int argc, char** argv) {
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  dray::os::exit_when_out_of_memory();
  // One malloc arena is enough for threads that are mostly idle, and each further arena would hold on to its peak size.
  mallopt(M_ARENA_MAX, 1);  // NOLINT(concurrency-mt-unsafe): no other thread runs yet
  // Pages are large and short-lived. Mapping each keeps them from fragmenting the heap.
  mallopt(M_MMAP_THRESHOLD, 128 * 1024);  // NOLINT(concurrency-mt-unsafe): likewise
  const auto result = dray::agent::start({argv + 1, argv + argc});
  if (result) return 0;
  fmt::print(stderr, "error: {}\n", dray::printable(result.error().message));
  return result.error().fault == dray::Fault::BadInput ? 2 : 1;
}
