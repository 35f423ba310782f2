#pragma once

#include <memory>

#include "base/result.h"
#include "gpu/card.h"
#include "gpu/xid.h"

namespace dray::nvml {

/// An event that may bear on a card's health.
struct Alarm {
  std::string uuid;
  std::optional<gpu::Xid> xid;
};

/// NVML, for as long as it lives. For one thread only. Any call may hang for good.
class Session {
 public:
  /// Fails as `Library::load` does.
  [[nodiscard]] static Result<Session> open(const std::string& library);
  Session(Session&&) noexcept;
  Session& operator=(Session&&) noexcept;
  ~Session();

  [[nodiscard]] Result<unsigned> card_count();
  /// Fails with Gone for a card that is too lost to say which it is. Rates are since the call before.
  [[nodiscard]] Result<gpu::Card> read(unsigned index, Time now);
  /// Of the cards that have been read. Fails where there are no events to wait for.
  [[nodiscard]] Result<std::optional<Alarm>> wait(Duration longest);

 private:
  struct State;
  explicit Session(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace dray::nvml
