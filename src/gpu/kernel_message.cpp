#include "gpu/kernel_message.h"

#include "base/text.h"
#include "gpu/xid.h"

namespace dray::gpu {

std::string pci_slot_of(std::string_view bus_id) {
  if (bus_id.starts_with("PCI:")) bus_id.remove_prefix(4);
  bus_id = bus_id.substr(0, bus_id.find_first_of(". "));  // Under MIG the kernel goes on with the instance.
  return to_lower(bus_id.substr(std::min(bus_id.find_first_not_of('0'), bus_id.size())));
}

std::optional<LoggedFault> parse_kernel_line(std::string_view line) {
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
  return LoggedFault{pci_slot_of(line.substr(0, close)), classify_xid(static_cast<Xid>(*xid))};
}

}  // namespace dray::gpu
