#include "base/address.h"

#include <array>
#include <utility>

#include <arpa/inet.h>

#include "base/text.h"

namespace dray {

std::optional<Address> Address::parse(std::string_view text) {
  const bool v6 = text.contains(':');
  Address address{std::vector<std::uint8_t>(v6 ? 16 : 4)};
  if (text.contains('\0') || inet_pton(v6 ? AF_INET6 : AF_INET, std::string(text).c_str(), address.bytes.data()) != 1) {
    return std::nullopt;
  }
  return address;
}

std::string Address::text() const {
  std::array<char, INET6_ADDRSTRLEN> buffer{};
  return inet_ntop(bytes.size() == 4 ? AF_INET : AF_INET6, bytes.data(), buffer.data(), buffer.size());
}

Address Address::masked(std::size_t prefix) const {
  Address kept = *this;
  for (std::size_t bit = prefix; bit < 8 * bytes.size(); ++bit)
    kept.bytes[bit / 8] &= static_cast<std::uint8_t>(~(0x80U >> (bit % 8)));
  return kept;
}

std::optional<Network> Network::parse(std::string_view text) {
  const auto parts = split(text, '/');
  const auto base = Address::parse(parts.front());
  const std::int64_t prefix = parse_integer(parts.back()).value_or(-1);
  const bool plain = parts.size() == 2 && prefix >= 0 && std::to_string(prefix) == parts.back();
  if (!base || !plain || std::cmp_greater(prefix, 8 * base->bytes.size())) return std::nullopt;
  return Network{.base = *base, .prefix = static_cast<std::size_t>(prefix)};
}

}  // namespace dray
