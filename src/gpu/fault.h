#pragma once

// What can be wrong with a GPU, in terms that do not depend on its vendor.

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/time.h"

namespace dray::gpu {

/// A vendor's way of numbering the errors of its driver.
enum class ErrorScheme : std::uint8_t { Xid };

struct ErrorCode {
  ErrorScheme scheme = ErrorScheme::Xid;
  unsigned number = 0;

  /// "XID 79 (GPU fell off the bus)"
  [[nodiscard]] std::string text() const;
  auto operator<=>(const ErrorCode&) const = default;
};

enum class Severity : std::uint8_t {
  /// An application's mistake, or a notice that needs no action.
  Harmless,
  /// If the driver reports recovery actions, those decide. Otherwise this is a fault that passes by itself.
  Suspect,
  /// A fault that lasts until the card is reset.
  Fatal,
};

/// An error that a driver has reported, as classified by the backend or by the reader of the kernel log.
struct FaultEvent {
  ErrorCode error;
  Severity severity = Severity::Suspect;
  /// The driver has confined an uncorrectable ECC error to one application, so that error is no fault of the card.
  bool is_contained_ecc = false;
};

enum class FaultCause : std::uint8_t { DriverError, Ecc, RowRemap, Lost, RecoveryAction };

/// Why a card is unhealthy, from the moment that this is noticed until the card has recovered.
struct GpuFault {
  FaultCause cause = FaultCause::DriverError;
  /// Which error it was, if the cause is DriverError.
  ErrorCode error;
  Time since;
  /// The fault lasts until the card shows a sign of a reset, or the driver says that none is needed.
  bool needs_reset = false;
  /// The card keeps failing, so the fault lasts until a person removes its taint.
  bool is_chronic = false;
  /// The card's energy counter when the fault began. A reset sets that counter back.
  std::optional<double> energy;
  /// The UID of the Node for which the fault's DeviceTaint was seen to exist; empty until then.
  std::string taint_node_uid;

  /// "lost", or for a driver error the name of its scheme: "xid".
  [[nodiscard]] std::string_view cause_name() const;
  /// The value of the taint and of the metric's label: "xid-79", "lost".
  [[nodiscard]] std::string code() const;
  /// The reason that the DeviceTaint gives.
  [[nodiscard]] std::string text() const;
};

}  // namespace dray::gpu
