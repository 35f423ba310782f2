#include "os/signals.h"

#include <csignal>
#include <thread>

namespace dray::os {

Result<> until_signalled(const std::function<Result<>(const std::stop_token&)>& work) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  const std::stop_source shutdown;
  const std::jthread listener([&](const std::stop_token& done) {
    const timespec poll_interval{.tv_nsec = 200'000'000};
    while (!done.stop_requested()) {
      if (sigtimedwait(&signals, nullptr, &poll_interval) > 0) shutdown.request_stop();
    }
  });
  return work(shutdown.get_token());
}

}  // namespace dray::os
