#include "telemetry/web/listener.h"

#include <cerrno>
#include <cstring>

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "base/lookup.h"
#include "os/files.h"

namespace dray::telemetry::web {
namespace {

/// The kernel would let each socket's buffers grow to megabytes, and charges them to the container.
constexpr int send_buffer_bytes = 64 * 1024;
constexpr int receive_buffer_bytes = 16 * 1024;

Result<Descriptor> listen_on(const std::string& host, int port) {
  const addrinfo hints{.ai_flags = AI_PASSIVE | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found); error != 0)
    return fail(Fault::Unavailable, "{}", gai_strerror(error));
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> address(found, freeaddrinfo);

  Descriptor listener(socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!listener) return fail(Fault::Unavailable, "{}", os::errno_text(errno));
  // The sockets of clients inherit these options.
  const auto set = [&](int level, int name, int value) {
    setsockopt(listener.get(), level, name, &value, sizeof value);
  };
  set(SOL_SOCKET, SO_REUSEADDR, 1);
  set(SOL_SOCKET, SO_SNDBUF, send_buffer_bytes);
  set(SOL_SOCKET, SO_RCVBUF, receive_buffer_bytes);
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  if (address->ai_family == AF_INET6) set(IPPROTO_IPV6, IPV6_V6ONLY, 0);
  if (bind(listener.get(), address->ai_addr, address->ai_addrlen) != 0 || listen(listener.get(), SOMAXCONN) != 0)
    return fail(Fault::Unavailable, "{}", errno == EADDRINUSE ? "the port is in use" : os::errno_text(errno));
  return listener;
}

Host host_of(const sockaddr_storage& address) {
  Host host{};
  if (address.ss_family == AF_INET6) {
    std::memcpy(host.data(), &reinterpret_cast<const sockaddr_in6&>(address).sin6_addr, sizeof(in6_addr));
  } else {
    std::memcpy(host.data(), &reinterpret_cast<const sockaddr_in&>(address).sin_addr, sizeof(in_addr));
  }
  return host;
}

}  // namespace

Result<Listener> Listener::open(const ListenAddress& address) {
  auto socket = listen_on(address.host.empty() ? "::" : address.host, address.port);
  if (!socket && address.host.empty()) socket = listen_on("0.0.0.0", address.port);  // The node may have no IPv6.
  return Listener(
      DRAY_TRY(within(fmt::format("cannot listen on {}:{}", address.host, address.port), std::move(socket))));
}

Result<Client> Listener::accept() const {
  sockaddr_storage address{};
  socklen_t size = sizeof address;
  Descriptor socket(accept4(socket_.get(), reinterpret_cast<sockaddr*>(&address), &size, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (socket) return Client{.socket = std::move(socket), .host = host_of(address)};
  const bool is_exhausted = contains(std::array{EMFILE, ENFILE, ENOBUFS, ENOMEM}, errno);
  return fail(is_exhausted ? Fault::Throttled : Fault::NotFound, "{}", os::errno_text(errno));
}

int Listener::port() const {
  sockaddr_in6 address{};  // The port is in the same place for IPv4.
  socklen_t size = sizeof address;
  getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

}  // namespace dray::telemetry::web
