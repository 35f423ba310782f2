#include "telemetry/web/http.h"

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>

#include "base/encoding.h"
#include "base/text.h"

namespace dray::telemetry::web {
namespace {

namespace http = boost::beast::http;

std::string_view words_for(Status status) { return http::obsolete_reason(static_cast<http::status>(status)); }

std::optional<Credentials> credentials_in(std::string_view authorization) {
  constexpr std::string_view scheme = "Basic ";
  if (!starts_with_ignoring_case(authorization, scheme)) return std::nullopt;
  const std::string pair = decode_base64(authorization.substr(scheme.size())).value_or("");
  const auto colon = pair.find(':');
  // bcrypt would take a password to end at a null character.
  if (colon == std::string::npos || pair.contains('\0')) return std::nullopt;
  return Credentials{.user = pair.substr(0, colon), .password = pair.substr(colon + 1)};
}

/// "/metrics" from "/metrics?x=1", and from "http://host/metrics", which a proxy may send.
std::string path_in(std::string_view target) {
  target = target.substr(0, target.find('?'));
  if (const auto scheme_end = target.find("://"); !target.starts_with('/') && scheme_end != std::string_view::npos)
    target.remove_prefix(std::min(target.find('/', scheme_end + 3), target.size()));
  return std::string(target);
}

}  // namespace

std::expected<std::optional<Request>, Status> parse_request(std::string_view bytes) {
  const std::string_view head = bytes.substr(0, largest_request);
  http::request_parser<http::empty_body> parser;
  parser.header_limit(largest_request);
  boost::beast::error_code error;
  const std::size_t used = parser.put(boost::asio::buffer(head), error);
  if (error == http::error::need_more && head.size() < largest_request) return std::nullopt;
  if (error == http::error::need_more || error == http::error::header_limit)
    return std::unexpected(Status::HeadersTooLarge);
  if (error) return std::unexpected(Status::BadRequest);

  const auto& message = parser.get();
  if (message.method() != http::verb::get && message.method() != http::verb::head)
    return std::unexpected(Status::MethodNotAllowed);
  return Request{
      .path = path_in(message.target()),
      .credentials = credentials_in(message[http::field::authorization]),
      .omits_body = message.method() == http::verb::head,
      .keeps_alive = message.version() == 11 && parser.keep_alive() && parser.is_done() && used == bytes.size()};
}

Reply short_reply(Status status, std::string_view text) {
  return {.status = status,
          .body = std::make_shared<const std::string>(fmt::format("{}\n", text.empty() ? words_for(status) : text))};
}

std::string head_of(const Reply& reply, bool keeps_alive) {
  Headers headers = reply.headers;
  headers["Content-Type"] = "text/plain; version=0.0.4; charset=utf-8";
  headers["Content-Length"] = std::to_string(reply.body->size());
  if (!keeps_alive) headers["Connection"] = "close";
  if (reply.status == Status::Unauthorized) headers["WWW-Authenticate"] = R"(Basic realm="dray")";
  if (reply.status == Status::MethodNotAllowed) headers["Allow"] = "GET, HEAD";
  std::string head = fmt::format("HTTP/1.1 {} {}\r\n", std::to_underlying(reply.status), words_for(reply.status));
  for (const auto& [name, value] : headers) head += fmt::format("{}: {}\r\n", name, value);
  return head + "\r\n";
}

}  // namespace dray::telemetry::web
