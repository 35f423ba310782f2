#include "gpu/kernel_message.h"

#include "base/text.h"
#include "gpu/xid.h"

namespace dray::gpu {
namespace {

/// A record's text without its header, "4,7,9,-;".
std::string_view message_in(std::string_view record) {
  const std::size_t end = record.find(';');
  return !record.empty() && is_digit(record.front()) && end != std::string_view::npos ? record.substr(end + 1) : record;
}

std::optional<std::string_view> text_after(std::string_view prefix, std::string_view text) {
  return text.starts_with(prefix) ? std::optional(text.substr(prefix.size())) : std::nullopt;
}

/// For "PCI:0000:3b:00): 79, DETAILS".
std::optional<LoggedFault> parse_numbered_error(ErrorScheme scheme, std::string_view text) {
  const std::size_t close = text.find("): ");
  if (close == std::string_view::npos) return std::nullopt;
  const std::string_view rest = text.substr(close + 3);
  const std::string_view digits = rest.substr(0, rest.find_first_not_of("0123456789"));
  const auto parsed = parse_integer(digits);
  if (!parsed || *parsed > (scheme == ErrorScheme::Xid ? 9999 : 99999)) return std::nullopt;
  const auto number = static_cast<unsigned>(*parsed);
  return LoggedFault{pci_slot_of(text.substr(0, close)), scheme == ErrorScheme::Xid
                                                             ? classify_xid(number, rest.substr(digits.size()))
                                                             : classify_sxid(number)};
}

/// For "0000:3b:00.0: GPU has fallen off the bus."
std::optional<LoggedFault> parse_unnumbered_error(std::string_view text) {
  if (text.contains("fallen off the bus")) return LoggedFault{pci_slot_of(text), classify_xid(fallen_off_bus_xid)};
  if (text.contains("RmInitAdapter failed")) return LoggedFault{pci_slot_of(text), std::nullopt};
  return std::nullopt;
}

}  // namespace

std::string pci_slot_of(std::string_view bus_id) {
  if (bus_id.starts_with("PCI:")) bus_id.remove_prefix(4);
  bus_id = bus_id.substr(0, bus_id.find_first_of(". "));  // Under MIG the kernel goes on with the instance.
  return to_lower(bus_id.substr(std::min(bus_id.find_first_not_of('0'), bus_id.size())));
}

std::optional<LoggedFault> parse_kernel_line(std::string_view line) {
  // Other messages quote what users chose, such as file names, so only the start of a message is matched.
  const std::string_view message = message_in(line);
  if (const auto rest = text_after("NVRM: Xid (", message)) return parse_numbered_error(ErrorScheme::Xid, *rest);
  for (const std::string_view prefix : {"NVRM: GPU at ", "NVRM: GPU ", "NVRM: The NVIDIA GPU "}) {
    if (const auto rest = text_after(prefix, message)) return parse_unnumbered_error(*rest);
  }
  if (!message.starts_with("nvidia-nvswitch")) return std::nullopt;
  const auto rest = text_after(": SXid (", message.substr(std::min(message.find(':'), message.size())));
  return rest ? parse_numbered_error(ErrorScheme::Sxid, *rest) : std::nullopt;
}

}  // namespace dray::gpu
