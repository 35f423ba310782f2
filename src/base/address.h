#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace dray {

struct Address {
  /// 4 for IPv4, 16 for IPv6.
  std::vector<std::uint8_t> bytes;

  /// Refuses zones and leading zeros.
  [[nodiscard]] static std::optional<Address> parse(std::string_view text);
  /// In its canonical form.
  [[nodiscard]] std::string text() const;
  /// With all but the first `prefix` bits cleared.
  [[nodiscard]] Address masked(std::size_t prefix) const;
  bool operator==(const Address&) const = default;
};

struct Network {
  Address base;
  std::size_t prefix = 0;

  /// "192.0.2.0/24"
  [[nodiscard]] static std::optional<Network> parse(std::string_view text);
  [[nodiscard]] bool contains(const Address& address) const { return address.masked(prefix) == base.masked(prefix); }
  bool operator==(const Network&) const = default;
};

}  // namespace dray
