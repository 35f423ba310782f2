#include "telemetry/server.h"

#include <thread>

#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/thread.h>
#include <netinet/in.h>

#include "base/lookup.h"
#include "base/text.h"

namespace dray::telemetry {
namespace {

constexpr int idle_seconds = 120;
constexpr ev_ssize_t largest_request = 65536;

template <class T, auto Free>
using Owned = std::unique_ptr<T, decltype([](T* owned) { Free(owned); })>;

void answer(evhttp_request* request, void* pages) {
  const char* path = evhttp_uri_get_path(evhttp_request_get_evhttp_uri(request));
  const auto* page = find_in(*static_cast<const Pages*>(pages), path ? path : "");
  if (!page) return evhttp_send_error(request, HTTP_NOTFOUND, nullptr);
  const Result<std::string> text = (*page)();
  const std::string failure = text ? "" : text.error().message + "\n";
  const std::string& body = text ? *text : failure;
  evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type",
                    "text/plain; version=0.0.4; charset=utf-8");
  if (evhttp_request_get_command(request) == EVHTTP_REQ_GET)
    evbuffer_add(evhttp_request_get_output_buffer(request), body.data(), body.size());
  evhttp_send_reply(request, text ? HTTP_OK : HTTP_SERVUNAVAIL, nullptr, nullptr);
}

int port_of(evhttp_bound_socket* socket) {
  sockaddr_in6 address{};  // The port is in the same place for IPv4.
  socklen_t size = sizeof address;
  getsockname(evhttp_bound_socket_get_fd(socket), reinterpret_cast<sockaddr*>(&address), &size);
  return ntohs(address.sin6_port);
}

}  // namespace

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
  Pages pages;
  Owned<event_base, event_base_free> events{event_base_new()};
  Owned<evhttp, evhttp_free> http{evhttp_new(events.get())};
  int port = 0;
  std::jthread thread;
};

Result<Server> Server::start(const ServerOptions& options, const Pages& pages) {
  const ListenAddress& address = options.address;
  evthread_use_pthreads();
  event_set_log_callback([](int, const char*) {});  // Errors are reported below.
  auto running = std::make_unique<Running>();
  running->pages = pages;
  evhttp* http = running->http.get();
  evhttp_set_gencb(http, answer, &running->pages);
  evhttp_set_allowed_methods(http, EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
  evhttp_set_timeout(http, idle_seconds);
  evhttp_set_max_headers_size(http, largest_request);
  evhttp_set_max_body_size(http, largest_request);

  const auto bind = [&](const std::string& host) {
    return evhttp_bind_socket_with_handle(http, host.c_str(), static_cast<std::uint16_t>(address.port));
  };
  evhttp_bound_socket* socket = bind(address.host.empty() ? "::" : address.host);
  if (!socket && address.host.empty()) socket = bind("0.0.0.0");
  if (!socket)
    return fail(Fault::Unavailable, "cannot listen on {}:{}; is the port in use?", address.host, address.port);
  running->port = port_of(socket);
  running->thread = std::jthread([events = running->events.get()](const std::stop_token& stop) {
    const std::stop_callback end(stop, [&] { event_base_loopexit(events, nullptr); });
    event_base_dispatch(events);
  });
  return Server(std::move(running));
}

Server::Server(std::unique_ptr<Running> running) : running_(std::move(running)) {}
Server::Server(Server&&) noexcept = default;
Server& Server::operator=(Server&&) noexcept = default;
Server::~Server() = default;

int Server::port() const { return running_->port; }

}  // namespace dray::telemetry
