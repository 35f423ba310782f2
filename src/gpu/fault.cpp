#include "gpu/fault.h"

#include "base/lookup.h"
#include "gpu/amdgpu_error.h"
#include "gpu/xid.h"

namespace dray::gpu {
namespace {

struct CauseWords {
  FaultCause cause;
  /// Stored state and taints have this name.
  std::string_view name;
  std::string_view text;
};

constexpr auto cause_words = std::to_array<CauseWords>({
    {FaultCause::Ecc, "ecc", "Uncorrectable ECC error"},
    {FaultCause::RowRemap, "row-remap", "A memory row could not be remapped"},
    {FaultCause::Lost, "lost", "The GPU does not answer"},
    {FaultCause::RecoveryAction, "recovery-action", "The driver asks for a recovery action"},
    {FaultCause::RemapPending, "remap-pending", "A bad memory row or page waits to be replaced"},
    {FaultCause::WornMemory, "worn-memory", "The memory has more defects than its vendor allows"},
    {FaultCause::NvlinkDown, "nvlink-down", "An NVLink that was up is down"},
    {FaultCause::Fabric, "fabric", "The GPU has no working NVLink fabric"},
    {FaultCause::InitFailed, "init-failed", "The driver could not initialise the GPU"},
    {FaultCause::Missing, "missing", "The driver no longer lists the GPU"},
    {FaultCause::Verification, "verification", "The GPU failed the check after its repair"},
});

const CauseWords& words_for(FaultCause cause) { return *find_by(cause_words, cause, &CauseWords::cause); }

constexpr std::array<std::string_view, 3> scheme_names{"xid", "sxid", "amdgpu"};

std::string_view scheme_name(ErrorScheme scheme) { return scheme_names.at(std::to_underlying(scheme)); }

std::string_view advice_for(const GpuFault& fault) {
  if (fault.is_chronic) return "the card keeps failing and needs replacing, so this stays until it is removed";
  if (fault.needs_replacement()) return "the card needs replacing";
  switch (fault.action) {
    case FaultAction::None:
      return "it needs no action, and ends after the recovery period";
    case FaultAction::Reset:
      return "the card needs a reset";
    case FaultAction::Reboot:
      return "the node needs a reboot";
    case FaultAction::Inspect:
      return "a person must inspect the card and its node";
  }
  std::unreachable();
}

}  // namespace

FaultAction action_for_recovery(unsigned value) {
  constexpr unsigned reset = 1;
  constexpr unsigned reboot = 2;
  constexpr unsigned drain_and_reset = 4;
  if (value == reboot) return FaultAction::Reboot;
  return value == reset || value == drain_and_reset ? FaultAction::Reset : FaultAction::None;
}

std::optional<ErrorScheme> scheme_named(std::string_view name) { return enum_named<ErrorScheme>(scheme_names, name); }

std::optional<FaultCause> cause_named(std::string_view name) {
  if (scheme_named(name)) return FaultCause::DriverError;
  const CauseWords* words = find_by(cause_words, name, &CauseWords::name);
  return words ? std::optional(words->cause) : std::nullopt;
}

std::string ErrorCode::code() const {
  if (scheme == ErrorScheme::Amdgpu) return std::string(amdgpu_error_name(number));
  return fmt::format("{}-{}", scheme_name(scheme), number);
}

std::string ErrorCode::text() const {
  if (scheme == ErrorScheme::Amdgpu) return std::string(amdgpu_error_meaning(number));
  if (scheme == ErrorScheme::Sxid) return fmt::format("SXid {} (NVSwitch error)", number);
  return fmt::format("XID {} ({})", number, xid_meaning(number));
}

std::string_view GpuFault::cause_name() const {
  return cause == FaultCause::DriverError ? scheme_name(error.scheme) : words_for(cause).name;
}

std::string GpuFault::code() const {
  return cause == FaultCause::DriverError ? error.code() : std::string(cause_name());
}

bool GpuFault::needs_replacement() const {
  return is_chronic || cause == FaultCause::RowRemap || cause == FaultCause::WornMemory ||
         (cause == FaultCause::DriverError && error == code_of(AmdgpuError::TooManyBadPages));
}

std::string GpuFault::text() const {
  const std::string what = cause == FaultCause::DriverError ? error.text() : std::string(words_for(cause).text);
  return fmt::format("{} at {}{}; {}", what, format_time(since), detail.empty() ? "" : ": " + detail,
                     advice_for(*this));
}

}  // namespace dray::gpu
