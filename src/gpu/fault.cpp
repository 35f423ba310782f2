#include "gpu/fault.h"

#include "gpu/xid.h"

namespace dray::gpu {
namespace {

std::string_view scheme_name(ErrorScheme scheme) {
  switch (scheme) {
    case ErrorScheme::Xid:
      return "xid";
  }
  std::unreachable();
}

std::string cause_text(const GpuFault& fault) {
  switch (fault.cause) {
    case FaultCause::DriverError:
      return fault.error.text();
    case FaultCause::Ecc:
      return "Uncorrectable ECC error";
    case FaultCause::RowRemap:
      return "A memory row could not be remapped";
    case FaultCause::Lost:
      return "The GPU does not answer";
    case FaultCause::RecoveryAction:
      return "NVML asks for a reset or a reboot";
  }
  std::unreachable();
}

}  // namespace

std::string ErrorCode::text() const {
  switch (scheme) {
    case ErrorScheme::Xid:
      return fmt::format("XID {} ({})", number, xid_meaning(number));
  }
  std::unreachable();
}

std::string_view GpuFault::cause_name() const {
  switch (cause) {
    case FaultCause::DriverError:
      return scheme_name(error.scheme);
    case FaultCause::Ecc:
      return "ecc";
    case FaultCause::RowRemap:
      return "row-remap";
    case FaultCause::Lost:
      return "lost";
    case FaultCause::RecoveryAction:
      return "recovery-action";
  }
  std::unreachable();
}

std::string GpuFault::code() const {
  if (cause == FaultCause::DriverError) return fmt::format("{}-{}", cause_name(), error.number);
  return std::string(cause_name());
}

std::string GpuFault::text() const {
  return fmt::format("{} at {}{}", cause_text(*this), format_time(since),
                     is_chronic ? "; the card keeps failing, so this stays until it is removed" : "");
}

}  // namespace dray::gpu
