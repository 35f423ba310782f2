#include "gpu/amdgpu_error.h"

#include <array>

#include "base/lookup.h"

namespace dray::gpu {
namespace {

struct AmdgpuErrorKind {
  AmdgpuError error;
  std::string_view name;
  std::string_view meaning;
  /// None for an error that only warns.
  FaultAction action;
};

constexpr auto amdgpu_error_kinds = std::to_array<AmdgpuErrorKind>({
    {AmdgpuError::RingTimeout, "ring-timeout", "A job on the GPU has timed out", FaultAction::None},
    {AmdgpuError::Reset, "driver-reset", "The driver has begun a reset of the GPU", FaultAction::None},
    {AmdgpuError::ResetFailed, "reset-failed", "The driver could not reset the GPU", FaultAction::Reboot},
    {AmdgpuError::OffTheBus, "off-the-bus", "The GPU fell off the bus", FaultAction::Reboot},
    {AmdgpuError::Uncorrectable, "uncorrectable", "Uncorrectable hardware error", FaultAction::Reboot},
    {AmdgpuError::TooManyBadPages, "bad-page-limit", "The memory has more bad pages than the driver allows",
     FaultAction::Inspect},
    {AmdgpuError::Overheated, "overheated", "The GPU has passed its critical temperature", FaultAction::Inspect},
});

struct AmdgpuMessage {
  /// How the message starts. A "*" stands for one word or number.
  std::string_view start;
  AmdgpuError error;
};

constexpr auto amdgpu_messages = std::to_array<AmdgpuMessage>({
    {"ring * timeout", AmdgpuError::RingTimeout},
    {"GPU reset begin", AmdgpuError::Reset},
    {"GPU reset(*) failed", AmdgpuError::ResetFailed},
    {"ASIC reset failed", AmdgpuError::ResetFailed},
    {"device lost from bus", AmdgpuError::OffTheBus},
    {"* uncorrectable hardware errors detected in * block", AmdgpuError::Uncorrectable},
    {"socket: *, die: *, * new uncorrectable hardware errors", AmdgpuError::Uncorrectable},
    {"uncorrectable hardware error(ERREVENT_ATHUB_INTERRUPT)", AmdgpuError::Uncorrectable},
    {"GPU reset for * RAS poison consumption", AmdgpuError::Uncorrectable},
    {"Saved bad pages * reaches threshold", AmdgpuError::TooManyBadPages},
    {"RAS records:* exceed threshold", AmdgpuError::TooManyBadPages},
    {"ERROR: GPU over temperature range", AmdgpuError::Overheated},
});

bool starts_like(std::string_view message, std::string_view start) {
  for (const char wanted : start) {
    const std::size_t length = wanted == '*' ? message.find_first_of(" ,)") : 1;
    if (length == 0 || length > message.size() || (wanted != '*' && message.front() != wanted)) return false;
    message.remove_prefix(length);
  }
  return true;
}

/// Null for a number that a later release has stored.
const AmdgpuErrorKind* amdgpu_error_kind(unsigned number) {
  return find_by(amdgpu_error_kinds, number, [](const AmdgpuErrorKind& kind) { return code_of(kind.error).number; });
}

}  // namespace

std::optional<FaultEvent> classify_amdgpu_message(std::string_view message) {
  const AmdgpuMessage* known =
      find_by(amdgpu_messages, true, [&](const AmdgpuMessage& each) { return starts_like(message, each.start); });
  if (!known) return std::nullopt;
  const FaultAction action = find_by(amdgpu_error_kinds, known->error, &AmdgpuErrorKind::error)->action;
  return FaultEvent{.error = code_of(known->error),
                    .severity = action == FaultAction::None ? Severity::Warning : Severity::Fatal,
                    .action = action};
}

bool is_successful_reset(std::string_view message) { return starts_like(message, "GPU reset(*) succeeded"); }

std::string_view amdgpu_error_name(unsigned number) {
  const AmdgpuErrorKind* kind = amdgpu_error_kind(number);
  return kind ? kind->name : "amdgpu";
}

std::string_view amdgpu_error_meaning(unsigned number) {
  const AmdgpuErrorKind* kind = amdgpu_error_kind(number);
  return kind ? kind->meaning : "An error of the amdgpu driver";
}

}  // namespace dray::gpu
