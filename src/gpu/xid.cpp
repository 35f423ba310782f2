#include "gpu/xid.h"

#include <array>

#include "base/lookup.h"

namespace dray::gpu {
namespace {

using enum Severity;

constexpr Xid contained_ecc_xid = 94;

struct XidEntry {
  Xid xid;
  Severity severity;
  std::string_view meaning;
};

constexpr auto catalogue = std::to_array<XidEntry>({
    {0, Harmless, "No Error"},
    {13, Harmless, "Exception in a kernel"},
    {31, Harmless, "Illegal memory access"},
    {43, Harmless, "Application stopped by the driver"},
    {45, Harmless, "Cleanup after an earlier error"},
    {48, Fatal, "Double-bit ECC error"},
    {62, Fatal, "Microcontroller halted"},
    {63, Harmless, "Memory row or page to be replaced"},
    {64, Fatal, "Memory row or page could not be replaced"},
    {68, Harmless, "Exception in the video decoder"},
    {69, Harmless, "Illegal command to the graphics engine"},
    {74, Fatal, "NVLink error"},
    {79, Fatal, "GPU fell off the bus"},
    {92, Harmless, "Many single-bit ECC errors"},
    {94, Harmless, "Memory error, contained to one application"},
    {95, Fatal, "Memory error, not contained"},
    {109, Harmless, "Context switch timed out"},
    {119, Fatal, "GSP did not answer"},
    {120, Fatal, "GSP failed"},
    {140, Fatal, "ECC error without recovery"},
    {143, Fatal, "GPU failed to initialise"},
    {154, Suspect, "Recovery action changed"},
});

}  // namespace

FaultEvent classify_xid(Xid xid) {
  const XidEntry* entry = find_by(catalogue, xid, &XidEntry::xid);
  return {.error = {ErrorScheme::Xid, xid},
          .severity = entry ? entry->severity : Suspect,
          .is_contained_ecc = xid == contained_ecc_xid};
}

std::string_view xid_meaning(Xid xid) {
  const XidEntry* entry = find_by(catalogue, xid, &XidEntry::xid);
  return entry ? entry->meaning : "Unknown Error";
}

}  // namespace dray::gpu
