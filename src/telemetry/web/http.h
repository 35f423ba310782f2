#pragma once

// The part of HTTP/1.1 that serving pages takes.

#include <cstdint>
#include <expected>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace dray::telemetry::web {

inline constexpr std::size_t largest_request = std::size_t{16} << 10U;

enum class Status : std::uint16_t {
  Ok = 200,
  BadRequest = 400,
  Unauthorized = 401,
  Forbidden = 403,
  NotFound = 404,
  MethodNotAllowed = 405,
  TooManyRequests = 429,
  HeadersTooLarge = 431,
  Unavailable = 503,
};

struct Credentials {
  std::string user;
  std::string password;
};

struct Request {
  /// Without the query.
  std::string path;
  std::optional<Credentials> credentials;
  /// The method is HEAD.
  bool omits_body = false;
  /// False also if anything follows the request: the server takes neither bodies nor pipelined requests.
  bool keeps_alive = false;
};

/// The request that the bytes start with, or the status that refuses it; nothing while more bytes are needed.
[[nodiscard]] std::expected<std::optional<Request>, Status> parse_request(std::string_view bytes);

using Headers = std::map<std::string, std::string>;
/// A reply's text, which many connections may be sending at once.
using Body = std::shared_ptr<const std::string>;

struct Reply {
  Status status = Status::Ok;
  Body body;
  Headers headers;
};

/// A reply whose body is one line: `text`, or else the status in words.
[[nodiscard]] Reply short_reply(Status status, std::string_view text = "");
/// All that goes before the reply's body.
[[nodiscard]] std::string head_of(const Reply& reply, bool keeps_alive);

}  // namespace dray::telemetry::web
