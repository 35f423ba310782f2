#include "base/pci_address.h"

#include <charconv>

#include <fmt/core.h>

#include "base/text.h"

namespace dray {
namespace {

template <class Number>
bool read_hex(std::string_view digits, Number& number) {
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), number, 16);
  return error == std::errc{} && end == digits.data() + digits.size();
}

}  // namespace

std::optional<PciAddress> PciAddress::parse(std::string_view text) {
  if (starts_with_ignoring_case(text, "PCI:")) text.remove_prefix(4);
  const auto dot = text.find('.');
  const auto parts = split(text.substr(0, dot), ':');
  const bool has_function = dot != std::string_view::npos;
  const bool has_domain = parts.size() == 3;
  if (!has_domain && (parts.size() != 2 || !has_function)) return std::nullopt;

  PciAddress address;
  const bool is_valid = (!has_domain || read_hex(parts.front(), address.domain)) &&
                        read_hex(parts[parts.size() - 2], address.bus) && read_hex(parts.back(), address.device) &&
                        (!has_function || read_hex(text.substr(dot + 1), address.function));
  return is_valid ? std::optional(address) : std::nullopt;
}

std::string PciAddress::text() const { return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", domain, bus, device, function); }

}  // namespace dray
