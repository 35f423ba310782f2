#pragma once

// A client that sends and reads exactly what a test tells it to, on the loopback interface.

#include <arpa/inet.h>
#include <sys/socket.h>

#include "base/encoding.h"
#include "support/testing.h"
#include "telemetry/web/descriptor.h"

namespace dray::test {

[[nodiscard]] inline std::string request_for(std::string_view path, std::string_view user_and_password = "") {
  const std::string authorization =
      user_and_password.empty() ? "" : fmt::format("Authorization: Basic {}\r\n", encode_base64(user_and_password));
  return fmt::format("GET {} HTTP/1.1\r\nHost: test\r\n{}\r\n", path, authorization);
}

class WebClient {
 public:
  /// `from` is an address in 127.0.0.0/8, so that a test can play several hosts.
  explicit WebClient(int port, std::string_view first_bytes = "", const char* from = "127.0.0.1") {
    const timeval patience{.tv_sec = 30};
    setsockopt(socket_.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    const sockaddr_in source{.sin_family = AF_INET, .sin_addr = {inet_addr(from)}};
    const sockaddr_in server{.sin_family = AF_INET,
                             .sin_port = htons(static_cast<std::uint16_t>(port)),
                             .sin_addr = {htonl(INADDR_LOOPBACK)}};
    if (bind(socket_.get(), reinterpret_cast<const sockaddr*>(&source), sizeof source) != 0 ||
        connect(socket_.get(), reinterpret_cast<const sockaddr*>(&server), sizeof server) != 0)
      throw std::system_error(errno, std::generic_category(), "cannot connect");
    send(first_bytes);
  }

  /// Sends as much as the socket takes at once.
  void send(std::string_view bytes) const {
    ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  }

  /// One reply with its body, or what came of it before the server closed the connection.
  [[nodiscard]] std::string reply() const {
    constexpr std::string_view length_header = "Content-Length: ";
    std::string head;
    while (!head.ends_with("\r\n\r\n")) {
      const std::string next = receive(1);
      if (next.empty()) return head;
      head += next;
    }
    return head + receive(std::stoul(head.substr(head.find(length_header) + length_header.size())));
  }

  /// Waits for this many bytes, or for the end of the connection.
  [[nodiscard]] std::string receive(std::size_t size) const {
    std::string bytes(size, '\0');
    const ssize_t count = size == 0 ? 0 : recv(socket_.get(), bytes.data(), size, MSG_WAITALL);
    bytes.resize(count > 0 ? static_cast<std::size_t>(count) : 0);
    return bytes;
  }

  [[nodiscard]] bool has_reply() const {
    char next = 0;
    return recv(socket_.get(), &next, 1, MSG_PEEK | MSG_DONTWAIT) > 0;
  }

  /// Whether the server has closed the connection, and nothing is left to read.
  [[nodiscard]] bool is_closed() const {
    char next = 0;
    const ssize_t count = recv(socket_.get(), &next, 1, MSG_PEEK | MSG_DONTWAIT);
    return count == 0 || (count < 0 && errno != EAGAIN);
  }

 private:
  telemetry::web::Descriptor socket_{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
};

}  // namespace dray::test
