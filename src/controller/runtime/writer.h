#pragma once

#include <cstdint>
#include <functional>
#include <stop_token>
#include <vector>

#include "api/write.h"
#include "base/result.h"

namespace dray::controller {

/// All requests share one rate limit, so a request waits while one of an earlier class is waiting.
enum class Priority : std::uint8_t {
  Enforce,  ///< Keeps pods off devices, or reports on that.
  Evict,
  Background,  ///< Events and bookkeeping.
};

/// How controllers change the cluster. No call waits: each `done` runs later, on the controllers' thread.
class Writer {
 public:
  using Done = std::function<void(const Result<>&)>;

  virtual ~Writer() = default;

  /// Performs the writes in order, and stops at the first failure.
  virtual void write(std::vector<api::Write> writes, Priority priority, Done done) = 0;

  /// An eviction that is withdrawn before it has been sent is not sent.
  virtual void evict(api::Eviction eviction, std::stop_token withdrawn, Done done) = 0;

  virtual void record(const api::Event& event) = 0;
};

}  // namespace dray::controller
