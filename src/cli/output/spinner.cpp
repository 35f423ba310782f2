#include "cli/output/spinner.h"

#include <atomic>

#include "base/text.h"
#include "cli/output/console.h"
#include "os/clock.h"

namespace dray::cli {
namespace {

std::atomic<std::size_t>& objects_so_far() {
  static std::atomic<std::size_t> count;
  return count;
}

void tick(const std::stop_token& stop, const std::string& what) {
  using namespace std::chrono_literals;
  const auto start = os::Steady::now();
  if (!os::sleep_for(1s, stop)) return;
  do {
    const auto elapsed = std::chrono::floor<std::chrono::seconds>(os::Steady::now() - start);
    show_status(fmt::format("{}: {}, {}", what, counted(objects_so_far(), "object"), format_age(elapsed)));
  } while (os::sleep_for(200ms, stop));
  show_status("");
}

}  // namespace

Spinner::Spinner(std::string what) {
  objects_so_far() = 0;
  if (can_show_status()) ticker_ = std::jthread(tick, std::move(what));
}

void Spinner::count(std::size_t objects) { objects_so_far().fetch_add(objects, std::memory_order_relaxed); }

}  // namespace dray::cli
