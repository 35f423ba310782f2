#include "telemetry/server.h"

#include <thread>

#include "base/text.h"
#include "telemetry/web/event_loop.h"

namespace dray::telemetry {

Result<ListenAddress> ListenAddress::parse(std::string_view text) {
  const auto colon = text.rfind(':');
  const auto port = colon == std::string_view::npos ? std::nullopt : parse_integer(text.substr(colon + 1));
  if (!port || *port < 0 || *port > 65535) {
    return fail(Fault::BadInput, "\"{}\" is not an address such as 127.0.0.1:8080 or :8080", text);
  }
  std::string_view host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  return ListenAddress{.host = std::string(host), .port = static_cast<int>(*port)};
}

struct Server::Running {
  int port = 0;
  bool has_tls = false;
  web::EventLoop loop;
  std::jthread thread{[this](const std::stop_token& stop) { loop.run(stop); }};
};

Result<Server> Server::start(const ServerOptions& options, const Pages& pages) {
  auto config = DRAY_TRY(within("--web-config-file", web::LiveConfig::load(options.web_config_file)));
  auto listener = DRAY_TRY(web::Listener::open(options.address));
  const int port = listener.port();
  const bool has_tls = config.tls() != nullptr;
  return Server(
      std::make_unique<Running>(port, has_tls, web::EventLoop(options, pages, std::move(config), std::move(listener))));
}

Server::Server(std::unique_ptr<Running> running) : running_(std::move(running)) {}
Server::Server(Server&&) noexcept = default;
Server& Server::operator=(Server&&) noexcept = default;
Server::~Server() = default;

int Server::port() const { return running_->port; }
bool Server::has_started_with_tls() const { return running_->has_tls; }

}  // namespace dray::telemetry
