// The ip and cidr libraries.

#include <algorithm>

#include "base/address.h"
#include "base/text.h"
#include "cel/library/library.h"

namespace dray::cel {
namespace {

using Int = std::int64_t;

struct Ip {
  static constexpr std::string_view type_name = "net.IP";
  [[nodiscard]] static std::size_t weight() { return 0; }
  bool operator==(const Ip&) const = default;

  Address address;
};

struct Cidr {
  static constexpr std::string_view type_name = "net.CIDR";
  [[nodiscard]] static std::size_t weight() { return 0; }
  bool operator==(const Cidr&) const = default;

  Network network;
};

bool is_in(const Address& address, std::initializer_list<std::string_view> networks) {
  return std::ranges::any_of(networks, [&](std::string_view text) {
    const auto network = Network::parse(text);
    return network && network->contains(address);
  });
}

bool is_mapped(const Address& address) { return is_in(address, {"::ffff:0:0/96"}); }

Result<Ip> parse_ip(std::string_view text) {
  const auto address = Address::parse(text);
  if (!address || is_mapped(*address)) return refuse("\"{}\" is not an IP address", truncate(text, 100));
  return Ip{*address};
}

Result<Cidr> parse_cidr(std::string_view text) {
  const auto network = Network::parse(text);
  if (!network || is_mapped(network->base))
    return refuse("\"{}\" is not a network such as 192.0.2.0/24", truncate(text, 100));
  return Cidr{*network};
}

bool contains_ip(const Cidr& cidr, const Ip& ip) { return cidr.network.contains(ip.address); }

bool contains_cidr(const Cidr& outer, const Cidr& inner) {
  return outer.network.prefix <= inner.network.prefix && outer.network.contains(inner.network.base);
}

void add_ips(Library& library) {
  library.function("ip", parse_ip);
  library.function("isIP", [](std::string_view text) { return parse_ip(text).has_value(); });
  library.function("ip.isCanonical", [](std::string_view text) -> Result<bool> {
    return DRAY_TRY(parse_ip(text)).address.text() == text;
  });
  library.function("string", [](const Ip& ip) { return ip.address.text(); });
  library.method("family", [](const Ip& ip) -> Int { return ip.address.bytes.size() == 4 ? 4 : 6; });
  library.method("isUnspecified", [](const Ip& ip) { return is_in(ip.address, {"0.0.0.0/32", "::/128"}); });
  library.method("isLoopback", [](const Ip& ip) { return is_in(ip.address, {"127.0.0.0/8", "::1/128"}); });
  library.method("isLinkLocalUnicast", [](const Ip& ip) { return is_in(ip.address, {"169.254.0.0/16", "fe80::/10"}); });
  library.method("isLinkLocalMulticast", [](const Ip& ip) {
    return is_in(ip.address, {"224.0.0.0/24"}) || (is_in(ip.address, {"ff00::/8"}) && ip.address.bytes[1] % 16 == 2);
  });
  library.method("isGlobalUnicast", [](const Ip& ip) {
    return !is_in(ip.address, {"0.0.0.0/32", "255.255.255.255/32", "127.0.0.0/8", "169.254.0.0/16", "224.0.0.0/4",
                               "::/127", "fe80::/10", "ff00::/8"});
  });
}

void add_cidrs(Library& library) {
  library.function("cidr", parse_cidr);
  library.function("isCIDR", [](std::string_view text) { return parse_cidr(text).has_value(); });
  library.function(
      "string", [](const Cidr& cidr) { return fmt::format("{}/{}", cidr.network.base.text(), cidr.network.prefix); });
  library.method("containsIP", contains_ip);
  library.method("containsIP", [](const Cidr& cidr, std::string_view text) -> Result<bool> {
    return contains_ip(cidr, DRAY_TRY(parse_ip(text)));
  });
  library.method("containsCIDR", contains_cidr);
  library.method("containsCIDR", [](const Cidr& cidr, std::string_view text) -> Result<bool> {
    return contains_cidr(cidr, DRAY_TRY(parse_cidr(text)));
  });
  library.method("ip", [](const Cidr& cidr) { return Ip{cidr.network.base}; });
  library.method("masked", [](const Cidr& cidr) {
    return Cidr{{cidr.network.base.masked(cidr.network.prefix), cidr.network.prefix}};
  });
  library.method("prefixLength", [](const Cidr& cidr) { return static_cast<Int>(cidr.network.prefix); });
}

}  // namespace

void add_addresses(Library& library) {
  add_ips(library);
  add_cidrs(library);
}

}  // namespace dray::cel
