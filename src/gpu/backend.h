#pragma once

// The interface through which the agent reads the GPUs of one vendor.

#include <functional>
#include <memory>

#include "base/result.h"
#include "gpu/card.h"
#include "gpu/fault.h"

namespace dray::gpu {

/// A notice from the driver that a card's health may have changed, so that it should be sampled soon.
struct CardEvent {
  std::string uuid;
  /// Nothing if only the card's readings can tell what has happened.
  std::optional<FaultEvent> fault;
};

/// An open connection to a vendor's driver. Destroying it releases the driver, which can then be reset or replaced.
/// For one thread only. Any call may hang for good.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  [[nodiscard]] virtual Result<unsigned> card_count() = 0;
  /// Samples one card; its rates cover the time since it was last read.
  /// Fails with Gone for a card that is lost and cannot even give its UUID, and with Rejected if the driver gives no
  /// reason. The latter also happens, to every card, when a container loses its access to the devices.
  [[nodiscard]] virtual Result<Card> read(unsigned index, Time now) = 0;
  /// The next event of any card that has been read; nothing after the timeout. Fails if the driver has no events.
  [[nodiscard]] virtual Result<std::optional<CardEvent>> wait_for_event(Duration timeout) = 0;
};

/// Opens a backend anew whenever the driver has been released or has failed.
struct BackendFactory {
  /// What messages call the backend: "NVML". In lower case, it starts the names of its sources in dray_agent_source_up.
  std::string name;
  /// Fails with Conflict if the vendor's library does not match the loaded driver.
  std::function<Result<std::unique_ptr<Backend>>()> open;
  Vendor vendor = Vendor::Nvidia;
  /// Whether an open backend keeps the driver from being unloaded, and the cards from being reset or reconfigured.
  bool holds_driver = true;
  /// False if `wait_for_event` always fails, so that its failure is no news.
  bool has_events = true;
};

}  // namespace dray::gpu
