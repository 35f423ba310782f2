#include "telemetry/server.h"

#include <thread>

#include <httplib.h>

#include "base/text.h"

namespace dray::telemetry {

Result<ListenAddress> ListenAddress::parse(std::string_view text) {
  const auto colon = text.rfind(':');
  const auto port = colon == std::string_view::npos ? std::nullopt : parse_integer(text.substr(colon + 1));
  if (!port || *port < 0 || *port > 65535) {
    return fail(Fault::BadInput, "\"{}\" is not an address such as 127.0.0.1:8080 or :8080", text);
  }
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  return ListenAddress{.host = std::string(host.empty() ? "0.0.0.0" : host), .port = static_cast<int>(*port)};
}

struct Server::Running {
  Running() = default;
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() { server.stop(); }

  httplib::Server server;
  int port = 0;
  std::jthread thread;
};

Result<Server> Server::start(const ListenAddress& address, const Pages& pages) {
  auto running = std::make_unique<Running>();
  httplib::Server& server = running->server;
  for (const auto& [path, page] : pages) {
    server.Get(path, [render = page](const httplib::Request&, httplib::Response& response) {
      const auto text = render();
      response.status = text ? 200 : 503;
      response.set_content(text ? *text : text.error().message + "\n", "text/plain; version=0.0.4; charset=utf-8");
    });
  }
  // A kept-alive connection would hold a thread, and delay shutdown, until it times out.
  server.set_keep_alive_max_count(1);
  server.set_keep_alive_timeout(1);
  // The library's default, SO_REUSEPORT, would let two processes share the port unnoticed.
  server.set_socket_options([](socket_t socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  if (address.port == 0) {
    running->port = server.bind_to_any_port(address.host);
  } else if (server.bind_to_port(address.host, address.port)) {
    running->port = address.port;
  }
  if (running->port <= 0) {
    return fail(Fault::Unavailable, "cannot listen on {}:{}; is the port in use?", address.host, address.port);
  }
  running->thread = std::jthread([&server] { server.listen_after_bind(); });
  while (!server.is_running()) std::this_thread::yield();  // stop() does nothing before that
  return Server(std::move(running));
}

Server::Server(std::unique_ptr<Running> running) : running_(std::move(running)) {}
Server::Server(Server&&) noexcept = default;
Server& Server::operator=(Server&&) noexcept = default;
Server::~Server() = default;

int Server::port() const { return running_->port; }

}  // namespace dray::telemetry
