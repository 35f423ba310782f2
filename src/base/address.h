#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dray {

struct Address {
  /// The address in network order: 4 bytes for IPv4, 16 for IPv6.
  std::vector<std::uint8_t> bytes;

  /// Parses an IPv4 or IPv6 address; nothing if it has a zone or leading zeros.
  [[nodiscard]] static std::optional<Address> parse(std::string_view text);
  /// The address in its canonical form.
  [[nodiscard]] std::string text() const;
  /// The address with all but its first `prefix` bits cleared.
  [[nodiscard]] Address masked(std::size_t prefix) const;
  bool operator==(const Address&) const = default;
};

struct Network {
  Address base;
  std::size_t prefix = 0;

  /// Parses a CIDR range such as "192.0.2.0/24".
  [[nodiscard]] static std::optional<Network> parse(std::string_view text);
  [[nodiscard]] bool contains(const Address& address) const { return address.masked(prefix) == base.masked(prefix); }
  bool operator==(const Network&) const = default;
};

}  // namespace dray
