#include <algorithm>
#include <charconv>

#include "base/encoding.h"
#include "base/text.h"
#include "cel/library/library.h"

namespace dray::cel {
namespace {

using View = std::string_view;

constexpr View letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

struct Url {
  static constexpr View type_name = "kubernetes.URL";
  [[nodiscard]] std::size_t weight() const { return text.size(); }
  bool operator==(const Url&) const = default;

  std::string text;
  std::string scheme;
  std::string host;  ///< The host with its port.
  std::string path;
  std::string query;
};

bool is_made_of(View text, View punctuation) {
  return std::ranges::all_of(text,
                             [&](char c) { return letters.contains(c) || is_digit(c) || punctuation.contains(c); });
}

/// Decodes %XX escapes; nothing if a % is not followed by two hex digits.
std::optional<std::string> unescape(View text) {
  std::string plain;
  for (auto at = text.find('%'); at != View::npos; at = text.find('%')) {
    const View digits = text.substr(at + 1, 2);
    std::uint8_t byte = 0;
    if (std::from_chars(digits.data(), digits.data() + digits.size(), byte, 16).ptr - digits.data() != 2)
      return std::nullopt;
    plain.append(text.substr(0, at)).push_back(static_cast<char>(byte));
    text.remove_prefix(at + 3);
  }
  return plain.append(text);
}

/// The offset of the colon before the port, or the length of the host if it has no port.
std::size_t end_of_name(View host) {
  const auto colon = host.rfind(':');
  return colon == View::npos || host.substr(colon).contains(']') ? host.size() : colon;
}

View port_of(View host) { return host.substr(std::min(end_of_name(host) + 1, host.size())); }

bool is_host(View host) {
  std::string ascii(host);
  std::erase_if(ascii, [](unsigned char byte) { return byte >= 0x80; });
  return is_made_of(ascii, "-_.~!$&'()*+,;=:[]<>\"") && std::ranges::all_of(port_of(host), is_digit) &&
         (!host.starts_with('[') || host.contains(']'));
}

/// Parses an absolute URL or an absolute path.
Result<Url> parse_url(View text) {
  const auto invalid = [&] { return refuse("\"{}\" is not an absolute URL or path", truncate(text, 100)); };
  Url url{.text = std::string(text)};
  View rest = text.substr(0, text.find('#'));
  if (const auto mark = rest.find('?'); mark != View::npos) {
    url.query = rest.substr(mark + 1);
    rest = rest.substr(0, mark);
  }
  const View scheme = rest.substr(0, rest.find(':'));
  if (scheme != rest && !scheme.empty() && letters.contains(scheme.front()) && is_made_of(scheme, "+-.")) {
    url.scheme = to_lower(scheme);
    rest.remove_prefix(scheme.size() + 1);
  }
  const bool has_controls = std::ranges::any_of(text, [](unsigned char byte) { return byte < 0x20 || byte == 0x7f; });
  if (has_controls || (url.scheme.empty() && !rest.starts_with('/') && text != "*")) return invalid();
  if (rest.starts_with("//") && (!url.scheme.empty() || !rest.starts_with("///"))) {
    const View authority = rest.substr(2, rest.find('/', 2) - 2);
    url.host = authority.substr(authority.rfind('@') + 1);
    rest.remove_prefix(authority.size() + 2);
  }
  if (rest.starts_with('/')) url.path = rest;
  if (!is_host(url.host) || !unescape(url.path)) return invalid();
  return url;
}

std::string escaped_path(const Url& url) {
  if (is_made_of(url.path, "-_.~$&+,/:;=@!'()*[]%")) return url.path;
  return join(unescape(url.path).value_or(""), "", [](const char& c) {
    return View("$&+,/:;=@").contains(c) ? std::string(1, c) : escape_for_url({&c, 1});
  });
}

Value query_of(Arguments arguments) {
  std::string query = arguments[0].as<Url>().query;
  std::ranges::replace(query, '+', ' ');
  std::map<std::string, std::vector<std::string>> values;
  for (const View pair : split(query, '&')) {
    const std::size_t equals = std::min(pair.find('='), pair.size());
    const auto key = unescape(pair.substr(0, equals));
    const auto value = unescape(pair.substr(std::min(equals + 1, pair.size())));
    if (!pair.empty() && !pair.contains(';') && key && value) values[*key].push_back(*value);
  }
  std::vector<std::pair<Value, Value>> entries;
  entries.reserve(values.size());
  for (auto& [key, list] : values) entries.emplace_back(key, to_value(std::move(list)));
  return make_map(std::move(entries));
}

std::string hostname_of(const Url& url) {
  const std::string name = url.host.substr(0, end_of_name(url.host));
  return name.starts_with('[') && name.ends_with(']') ? name.substr(1, name.size() - 2) : name;
}

}  // namespace

bool is_url(View text) { return parse_url(text).has_value(); }

void add_urls(Library& library) {
  library.function("url", parse_url);
  library.function("isURL", is_url);
  library.method("getScheme", [](const Url& url) { return url.scheme; });
  library.method("getHost", [](const Url& url) { return url.host; });
  library.method("getHostname", hostname_of);
  library.method("getPort", [](const Url& url) { return std::string(port_of(url.host)); });
  library.method("getEscapedPath", escaped_path);
  const Type string{Kind::String};
  library.method("getQuery", Overload{{type_of<Url>()}, map_of(string, list_of(string)), query_of});
}

}  // namespace dray::cel
