#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <string_view>

#include "base/result.h"
#include "os/clock.h"
#include "telemetry/metrics.h"
#include "telemetry/server.h"

namespace dray::controller {

/// What can keep a replica from acting.
enum class Obstacle : std::uint8_t { Stalled, Watch, Features, Lease };
inline constexpr std::array<std::string_view, 4> obstacle_names{"stalled", "watch", "features", "lease"};

struct StallLimits {
  /// A loop that stays in one pass for this long is stalled, and the replica is not ready.
  Duration readiness = std::chrono::seconds(10);
  /// After this long the process asks to be restarted.
  Duration liveness = std::chrono::minutes(5);
};

/// Whether this replica can act. Safe from any thread. The thread that asks works the answer out, because a loop that
/// is stalled cannot report that.
class Health {
 public:
  explicit Health(StallLimits limits = {});

  /// The loop calls this before each pass.
  void begin_pass();
  /// An error sets the obstacle, and a success clears it.
  void report(Obstacle obstacle, const Result<>& state);

  [[nodiscard]] Result<> readiness() const;
  [[nodiscard]] Result<> liveness() const;
  void measure(telemetry::Metrics& metrics) const;

 private:
  [[nodiscard]] Duration pass_time() const;
  [[nodiscard]] std::map<Obstacle, Error> obstacles() const;

  StallLimits limits_;
  mutable std::mutex mutex_;
  os::Steady::time_point pass_began_ = os::Steady::now();
  std::map<Obstacle, Error> reported_;
};

/// /metrics, /healthz and /readyz.
[[nodiscard]] telemetry::Pages pages_for(telemetry::Metrics& metrics, const Health& health,
                                         std::function<bool()> leading);

}  // namespace dray::controller
