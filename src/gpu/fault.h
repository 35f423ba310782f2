#pragma once

// What can be wrong with a GPU, in terms that do not depend on its vendor.

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "api/health_report.h"
#include "base/time.h"

namespace dray::gpu {

using api::FaultAction;

/// A vendor's way of numbering the errors of its driver.
enum class ErrorScheme : std::uint8_t { Xid, Sxid, Amdgpu };

struct ErrorCode {
  ErrorScheme scheme = ErrorScheme::Xid;
  unsigned number = 0;

  /// "xid-79"
  [[nodiscard]] std::string code() const;
  /// "XID 79 (GPU fell off the bus)"
  [[nodiscard]] std::string text() const;
  auto operator<=>(const ErrorCode&) const = default;
};

enum class Severity : std::uint8_t {
  /// An application's mistake, or a notice that needs no action.
  Harmless,
  /// It may be the hardware's doing, but the card can go on working.
  Warning,
  /// If the driver reports recovery actions, those decide. Otherwise this is a fault that passes by itself.
  Suspect,
  /// A fault that lasts until its action has been taken.
  Fatal,
};

/// An error that a driver has reported, as classified by the backend or by the reader of the kernel log.
struct FaultEvent {
  ErrorCode error;
  Severity severity = Severity::Suspect;
  /// What it takes to end the fault, if the error is Fatal.
  FaultAction action = FaultAction::Reset;
  /// The driver has confined an uncorrectable ECC error to one application, so that error is no fault of the card.
  bool is_contained_ecc = false;
};

/// What a value of Field::RecoveryAction asks for. None for those that are about traffic between cards, and no fault.
[[nodiscard]] FaultAction action_for_recovery(unsigned value);

enum class FaultCause : std::uint8_t {
  DriverError,
  Ecc,
  RowRemap,
  Lost,
  RecoveryAction,
  RemapPending,
  WornMemory,
  NvlinkDown,
  Fabric,
  InitFailed,
  Missing,
  Verification,
};

/// The scheme that `GpuFault::cause_name` gives this name.
[[nodiscard]] std::optional<ErrorScheme> scheme_named(std::string_view name);
/// The cause that `GpuFault::cause_name` gives this name.
[[nodiscard]] std::optional<FaultCause> cause_named(std::string_view name);

/// Why a card is unhealthy, from the moment that this is noticed until the card has recovered.
struct GpuFault {
  FaultCause cause = FaultCause::DriverError;
  /// Which error it was, if the cause is DriverError.
  ErrorCode error;
  Time since;
  /// What should be done now. It becomes None once the card only has its recovery period to wait for.
  FaultAction action = FaultAction::None;
  /// What the agent must have evidence of before the fault can end. None if the card's readings show when it is over.
  FaultAction awaited = FaultAction::None;
  /// The card has been reset, or its node rebooted, and nothing has been found wrong with it since.
  bool is_remedied = false;
  /// What the cause alone does not tell, such as why a verification has failed.
  std::string detail;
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
  [[nodiscard]] bool needs_replacement() const;
  /// `action`, or Inspect for a card that needs replacing.
  [[nodiscard]] FaultAction needed_action() const { return needs_replacement() ? FaultAction::Inspect : action; }
  /// The reason that the DeviceTaint gives.
  [[nodiscard]] std::string text() const;
};

}  // namespace dray::gpu
