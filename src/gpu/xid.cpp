#include "gpu/xid.h"

#include <array>

#include "base/lookup.h"
#include "base/text.h"

namespace dray::gpu {
namespace {

using enum XidClass;

struct Entry {
  Xid xid;
  XidClass gravity;
  std::string_view meaning;
};

constexpr auto catalogue = std::to_array<Entry>({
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

XidClass class_of(Xid xid) {
  const Entry* entry = find_by(catalogue, xid, &Entry::xid);
  return entry ? entry->gravity : Suspect;
}

std::string_view meaning_of(Xid xid) {
  const Entry* entry = find_by(catalogue, xid, &Entry::xid);
  return entry ? entry->meaning : "Unknown Error";
}

std::string slot_of(std::string_view bus_id) {
  if (bus_id.starts_with("PCI:")) bus_id.remove_prefix(4);
  bus_id = bus_id.substr(0, bus_id.find_first_of(". "));  // Under MIG the kernel goes on with the instance.
  return to_lower(bus_id.substr(std::min(bus_id.find_first_not_of('0'), bus_id.size())));
}

std::optional<LoggedXid> parse_kernel_line(std::string_view line) {
  constexpr std::string_view mark = "NVRM: Xid (";
  const std::size_t start = line.find(mark);
  if (start == std::string_view::npos) return std::nullopt;
  // Other messages quote what users chose, such as file names, so the mark must come right after the record's header.
  const bool begins = start == 0 || line.find(';') == start - 1;
  line.remove_prefix(start + mark.size());
  const std::size_t close = line.find("): ");
  if (!begins || close == std::string_view::npos) return std::nullopt;
  const std::string_view rest = line.substr(close + 3);
  const auto xid = parse_integer(rest.substr(0, rest.find_first_not_of("0123456789")));
  if (!xid || *xid > 9999) return std::nullopt;
  return LoggedXid{slot_of(line.substr(0, close)), static_cast<Xid>(*xid)};
}

}  // namespace dray::gpu
