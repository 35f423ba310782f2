#include "gpu/xid.h"

#include <array>
#include <charconv>

#include "base/lookup.h"

namespace dray::gpu {
namespace {

constexpr Xid contained_ecc_xid = 94;
constexpr Xid first_nvlink5_xid = 144;
constexpr Xid link_event_xid = 149;
constexpr Xid last_nvlink5_xid = 150;
constexpr Xid recovery_action_xid = 154;

struct XidVerdict {
  Severity severity;
  FaultAction action = FaultAction::Reset;
};

constexpr XidVerdict harmless{Severity::Harmless};
constexpr XidVerdict warns{Severity::Warning};
constexpr XidVerdict suspect{Severity::Suspect};
constexpr XidVerdict needs_reset{Severity::Fatal, FaultAction::Reset};
constexpr XidVerdict needs_reboot{Severity::Fatal, FaultAction::Reboot};
constexpr XidVerdict needs_person{Severity::Fatal, FaultAction::Inspect};

struct XidRange {
  Xid first;
  Xid last;
  XidVerdict verdict;
  std::string_view meaning;
};

/// The verdicts follow the first action in NVIDIA's XID catalogue. The numbers that it calls unused are left out.
constexpr auto catalogue = std::to_array<XidRange>({
    {0, 0, harmless, "No Error"},
    {8, 8, harmless, "Channel stopped making progress"},
    {11, 11, harmless, "Invalid command stream"},
    {13, 13, harmless, "Exception in a kernel"},
    {14, 14, harmless, "Simulated error"},
    {25, 25, harmless, "Invalid command stream"},
    {31, 31, harmless, "Illegal memory access"},
    {32, 32, harmless, "Invalid command stream"},
    {37, 38, warns, "Firmware error"},
    {39, 41, harmless, "Exception in a copy engine"},
    {43, 43, harmless, "Application stopped by the driver"},
    {44, 44, warns, "Fault in a context switch"},
    {45, 45, harmless, "Cleanup after an earlier error"},
    {46, 46, needs_reset, "GPU timed out"},
    {48, 48, needs_reset, "Double-bit ECC error"},
    {54, 54, needs_person, "Auxiliary power is not connected"},
    {60, 60, harmless, "Exception in the video processor"},
    {62, 62, needs_reset, "Microcontroller halted"},
    {63, 63, warns, "Memory row or page to be replaced"},
    {64, 64, needs_reset, "Memory row or page could not be replaced"},
    {66, 67, warns, "Illegal access by the driver"},
    {68, 68, harmless, "Exception in the video decoder"},
    {69, 69, harmless, "Illegal command to the graphics engine"},
    {70, 72, harmless, "Exception in a copy engine"},
    {74, 74, needs_reset, "NVLink error"},
    {75, 77, harmless, "Exception in a copy engine"},
    {78, 78, warns, "A vGPU could not start"},
    {79, 79, needs_reboot, "GPU fell off the bus"},
    {80, 80, harmless, "Corrupt data sent to the GPU"},
    {82, 82, harmless, "Exception in the JPEG decoder"},
    {83, 84, harmless, "Exception in the video decoder"},
    {85, 85, harmless, "Exception in a copy engine"},
    {86, 86, harmless, "Exception in the optical-flow engine"},
    {88, 89, harmless, "Exception in the video decoder"},
    {92, 92, warns, "Many single-bit ECC errors"},
    {93, 93, warns, "InfoROM written too often"},
    {94, 94, warns, "Memory error, contained to one application"},
    {95, 95, needs_reset, "Memory error, not contained"},
    {96, 98, harmless, "Exception in the video decoder"},
    {99, 105, harmless, "Exception in the JPEG decoder"},
    {106, 108, harmless, "Test message"},
    {109, 109, needs_reset, "Context switch timed out"},
    {110, 110, needs_reset, "Security fault"},
    {119, 119, needs_reset, "GSP did not answer"},
    {120, 120, needs_reset, "GSP failed"},
    {121, 121, warns, "Corrected error on the link to the CPU"},
    {126, 135, harmless, "Exception in a copy engine"},
    {136, 136, needs_reset, "NVLink training failed"},
    {137, 137, harmless, "Illegal access over NVLink"},
    {139, 139, harmless, "Exception in the optical-flow engine"},
    {140, 140, needs_reset, "ECC error without recovery"},
    {141, 141, harmless, "Error in CUDA's fast path"},
    {142, 142, needs_person, "Video encoder failed"},
    {143, 143, needs_reset, "GPU failed to initialise"},
    {144, 144, warns, "NVLink error in SAW"},
    {145, 145, warns, "NVLink error in RLW"},
    {146, 146, warns, "NVLink error in TLW"},
    {147, 147, warns, "NVLink error in TREX"},
    {148, 148, warns, "NVLink error in NVLPW"},
    {149, 149, warns, "NVLink error in NETIR"},
    {150, 150, warns, "NVLink error in MSE"},
    {151, 151, needs_reboot, "Key rotation failed"},
    {152, 153, warns, "Error in the deep-learning accelerator"},
    {154, 154, harmless, "Recovery action changed"},
    {155, 155, needs_reset, "NVLink error raised by software"},
    {156, 156, needs_reset, "Part of the GPU to be retired"},
    {157, 157, warns, "Part of the GPU could not be retired"},
    {158, 158, needs_reset, "Fatal timeout"},
    {159, 159, suspect, "Error on the link to the CPU"},
    {160, 160, warns, "Memory channel to be retired"},
    {161, 161, warns, "Memory channel could not be retired"},
    {162, 163, harmless, "Power smoothing switched on or off"},
    {164, 165, warns, "Power smoothing is wearing out"},
    {166, 166, suspect, "Traffic on a link before its encryption"},
    {167, 167, suspect, "PCIe timed out"},
    {168, 168, suspect, "Error in write-protected memory"},
    {169, 169, suspect, "Microcontroller halted"},
    {170, 170, suspect, "Interrupt under confidential computing"},
    {171, 172, warns, "Details of a double-bit ECC error"},
});

const XidRange* range_of(Xid xid) {
  return find_by(catalogue, true, [&](const XidRange& range) { return range.first <= xid && xid <= range.last; });
}

std::optional<std::uint32_t> hex_after(std::string_view mark, std::string_view text) {
  const std::size_t at = text.rfind(mark);
  if (at == std::string_view::npos) return std::nullopt;
  text.remove_prefix(at + mark.size());
  std::uint32_t value = 0;
  if (std::from_chars(text.begin(), text.end(), value, 16).ec != std::errc()) return std::nullopt;
  return value;
}

/// For "NETIR_LINK_EVT Fatal XC0 i0 Link 08 (0x004505c6 ...)". Of the fatal errors, the catalogue asks for no reset
/// only after two reasons for a link to go down. The reason is in bits 20 to 25 of the first word.
XidVerdict nvlink5_verdict(Xid xid, std::string_view details) {
  // The line may begin with a process's name, which its user has chosen, so it is read from the end.
  const std::string_view head = details.substr(0, details.rfind(" XC"));
  if (!head.substr(0, head.find_last_not_of(' ') + 1).ends_with(" Fatal")) return warns;
  constexpr std::array reasons_without_reset{0x26U, 0x28U};
  const std::uint32_t reason = (hex_after("(0x", details).value_or(0) >> 20U) & 0x3fU;
  const bool is_link_down = xid == link_event_xid && head.contains("NETIR_LINK_");
  return is_link_down && contains(reasons_without_reset, reason) ? warns : needs_reset;
}

/// For "GPU recovery action changed from 0x0 (None) to 0x2 (Node Reboot Required)".
XidVerdict recovery_action_verdict(std::string_view details) {
  const FaultAction action = action_for_recovery(hex_after(" to 0x", details).value_or(0));
  return action == FaultAction::None ? harmless : XidVerdict{Severity::Fatal, action};
}

XidVerdict verdict_on(Xid xid, std::string_view details) {
  if (first_nvlink5_xid <= xid && xid <= last_nvlink5_xid) return nvlink5_verdict(xid, details);
  if (xid == recovery_action_xid) return recovery_action_verdict(details);
  const XidRange* range = range_of(xid);
  return range ? range->verdict : suspect;
}

}  // namespace

FaultEvent classify_xid(Xid xid, std::string_view details) {
  const XidVerdict verdict = verdict_on(xid, details);
  return {.error = {ErrorScheme::Xid, xid},
          .severity = verdict.severity,
          .action = verdict.action,
          .is_contained_ecc = xid == contained_ecc_xid};
}

std::string_view xid_meaning(Xid xid) {
  const XidRange* range = range_of(xid);
  return range ? range->meaning : "Unknown Error";
}

FaultEvent classify_sxid(unsigned sxid) {
  const bool ends_fabric = contains(std::array{12020U, 22003U, 22011U}, sxid) || (23001 <= sxid && sxid <= 23017);
  return {.error = {ErrorScheme::Sxid, sxid},
          .severity = ends_fabric ? Severity::Fatal : Severity::Warning,
          .action = FaultAction::Reboot};
}

}  // namespace dray::gpu
