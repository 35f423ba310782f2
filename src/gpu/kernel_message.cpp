#include "gpu/kernel_message.h"

#include "base/pci_address.h"
#include "base/text.h"
#include "gpu/amdgpu_error.h"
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

/// The message without what versions of amdgpu put before it: the driver's name again, DRM's tags, an event's number.
std::string_view without_amdgpu_tags(std::string_view message) {
  for (const std::string_view tag : {"amdgpu: ", "[drm] ", "*ERROR* "})
    message = text_after(tag, message).value_or(message);
  if (message.starts_with('{')) message.remove_prefix(message.find('}') + 1);
  return trim(message);
}

struct AmdgpuLine {
  std::string card;
  std::string_view message;
};

/// For "amdgpu 0000:03:00.0: amdgpu: GPU reset(2) failed".
std::optional<AmdgpuLine> parse_amdgpu_line(std::string_view line) {
  const std::string_view text = text_after("amdgpu ", message_in(line)).value_or("");
  const std::size_t end = text.find(": ");
  const auto address = end == std::string_view::npos ? std::nullopt : PciAddress::parse(text.substr(0, end));
  if (!address) return std::nullopt;
  return AmdgpuLine{address->text(), without_amdgpu_tags(text.substr(end + 2))};
}

/// The second number of a record's header.
std::uint64_t sequence_of(std::string_view record) {
  const std::vector<std::string_view> header = split(record.substr(0, record.size() - message_in(record).size()), ',');
  return header.size() < 2
             ? 0
             : static_cast<std::uint64_t>(std::max<std::int64_t>(parse_integer(header[1]).value_or(0), 0));
}

std::optional<LoggedFault> amdgpu_error_in(const AmdgpuLine& line, std::uint64_t sequence) {
  const std::optional<FaultEvent> event = classify_amdgpu_message(line.message);
  if (!event && !line.message.starts_with("Fatal error during GPU init")) return std::nullopt;
  return LoggedFault{pci_slot_of(line.card), event, Vendor::Amd, line.card, sequence};
}

}  // namespace

std::string LoggedFault::text() const {
  if (!event) return "a failure to initialise a GPU";
  return vendor == Vendor::Amd ? "the error " + event->error.code() : event->error.text();
}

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
  if (const auto amdgpu = parse_amdgpu_line(line)) return amdgpu_error_in(*amdgpu, sequence_of(line));
  if (!message.starts_with("nvidia-nvswitch")) return std::nullopt;
  const auto rest = text_after(": SXid (", message.substr(std::min(message.find(':'), message.size())));
  return rest ? parse_numbered_error(ErrorScheme::Sxid, *rest) : std::nullopt;
}

std::optional<std::string> parse_successful_reset(std::string_view line) {
  const std::optional<AmdgpuLine> amdgpu = parse_amdgpu_line(line);
  return amdgpu && is_successful_reset(amdgpu->message) ? std::optional(amdgpu->card) : std::nullopt;
}

}  // namespace dray::gpu
