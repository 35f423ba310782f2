#include "telemetry/web/config.h"

#include "api/encoding/yaml.h"
#include "base/lookup.h"
#include "base/spelling.h"
#include "base/text.h"
#include "os/files.h"
#include "telemetry/web/passwords.h"
#include "telemetry/web/repeated_keys.h"

namespace dray::telemetry::web {
namespace {

using api::Field;

void allow_only(const Field& object, const Vocabulary& keys) {
  for (const auto& [key, value] : object.members()) {
    if (!keys.contains(key))
      object.refuse(fmt::format("unknown key \"{}\"{}", truncate(key, 60), suggestion(key, keys)));
  }
}

template <class T>
T one_of(const Field& field, std::initializer_list<std::pair<std::string_view, T>> choices) {
  const auto name = &std::pair<std::string_view, T>::first;
  if (const auto* choice = find_by(choices, field.view(), name)) return choice->second;
  field.refuse(fmt::format("\"{}\" is not one of {}", truncate(field.view(), 60), join(choices, ", ", name)));
}

Pem read_pem(const Field& tls, const std::string& key) {
  Pem pem{.file = tls[key + "_file"].text(), .text = tls[key].text()};
  if (!pem.file.empty() && !pem.text.empty()) tls.refuse(fmt::format("give {0} or {0}_file, not both", key));
  return pem;
}

ClientAuth read_client_auth(const Field& field) {
  if (field.view().empty()) return {};
  return one_of<ClientAuth>(
      field, {{"NoClientCert", {}},
              {"RequestClientCert", {.is_requested = true}},
              {"RequireAnyClientCert", {.is_requested = true, .is_required = true}},
              {"RequireClientCert", {.is_requested = true, .is_required = true}},
              {"VerifyClientCertIfGiven", {.is_requested = true, .is_verified = true}},
              {"RequireAndVerifyClientCert", {.is_requested = true, .is_required = true, .is_verified = true}}});
}

std::string read_curve(const Field& field) {
  return one_of<std::string>(
      field, {{"CurveP256", "P-256"}, {"CurveP384", "P-384"}, {"CurveP521", "P-521"}, {"X25519", "X25519"}});
}

void read_versions(const Field& field, TlsConfig& tls) {
  using enum TlsVersion;
  // The server speaks nothing older than TLS 1.2, which meets any lower minimum.
  if (const Field min = field["min_version"])
    tls.min_version = one_of<TlsVersion>(min, {{"TLS10", Tls12}, {"TLS11", Tls12}, {"TLS12", Tls12}, {"TLS13", Tls13}});
  if (const Field max = field["max_version"])
    tls.max_version = one_of<TlsVersion>(max, {{"TLS12", Tls12}, {"TLS13", Tls13}});
  if (tls.min_version == Tls13 && tls.max_version == Tls12) field.refuse("min_version is above max_version");
}

TlsConfig read_tls(const Field& field) {
  allow_only(field, {"cert", "cert_file", "key", "key_file", "client_ca", "client_ca_file", "client_auth_type",
                     "client_allowed_sans", "min_version", "max_version", "cipher_suites",
                     "prefer_server_cipher_suites", "curve_preferences"});
  TlsConfig tls;
  tls.certificate = read_pem(field, "cert");
  tls.key = read_pem(field, "key");
  tls.client_ca = read_pem(field, "client_ca");
  tls.client_auth = read_client_auth(field["client_auth_type"]);
  tls.client_names = field["client_allowed_sans"].texts();
  tls.cipher_suites = field["cipher_suites"].texts();
  tls.curves = field["curve_preferences"].list(read_curve);
  if (const Field prefers = field["prefer_server_cipher_suites"]) tls.prefers_own_cipher_order = prefers.flag();
  read_versions(field, tls);

  if (!tls.certificate.is_given()) field.refuse("cert_file or cert is missing");
  if (!tls.key.is_given()) field.refuse("key_file or key is missing");
  if (tls.client_auth.is_verified && tls.client_auth.is_required && !tls.client_ca.is_given() &&
      tls.client_names.empty())
    field.refuse("any certificate of a public CA would be let in; set client_ca_file or client_allowed_sans");
  if (!tls.client_auth.is_verified && tls.client_ca.is_given())
    field.refuse("no client would be checked against the client CA; set client_auth_type: RequireAndVerifyClientCert");
  if (const Field names = field["client_allowed_sans"]) {
    if (tls.client_names.empty()) names.refuse("the list is empty; name a client, or remove the key");
    if (!tls.client_auth.is_verified || !tls.client_auth.is_required)
      names.refuse("this needs client_auth_type: RequireAndVerifyClientCert");
  }
  return tls;
}

Headers read_headers(const Field& http) {
  allow_only(http, {"http2", "headers"});
  std::ignore = http["http2"].flag();  // Every client that can speak HTTP/2 falls back to HTTP/1.1.
  allow_only(http["headers"], {"Content-Security-Policy", "Strict-Transport-Security", "X-Content-Type-Options",
                               "X-Frame-Options", "X-XSS-Protection"});
  Headers headers;
  for (const auto& [name, field] : http["headers"].members()) {
    const std::string value(trim(field.loose_text()));
    if (printable(value) != value) field.refuse("a header must be one line of text");
    if (!value.empty()) headers.emplace(name, value);
  }
  return headers;
}

Users read_users(const Field& field) {
  Users users;
  for (const auto& [name, hash] : field.members()) {
    if (name.contains(':')) field.refuse(fmt::format("the user name \"{}\" has a colon, so it cannot log in", name));
    // The value stays out of the message, since it may be the password itself.
    if (!is_bcrypt_hash(trim(hash.loose_text())))
      field.refuse(
          fmt::format("the password of \"{}\" is not a bcrypt hash; make one with: htpasswd -nBC 10 USER", name));
    users.emplace(name, trim(hash.view()));
  }
  return users;
}

std::optional<RateLimit> read_rate_limit(const Field& field) {
  allow_only(field, {"interval", "burst"});
  const Field interval = field["interval"];
  const RateLimit limit{.interval = interval ? interval.unwrap(parse_duration(interval.loose_text())) : Duration{},
                        .burst = field["burst"].integer()};
  if (!interval && limit.burst != 0) field.refuse("interval is missing");
  if (limit.interval == Duration{}) return std::nullopt;
  if (limit.burst < 1) field.refuse("burst must be at least 1, or no request would be answered");
  return limit;
}

Config read_root(const Field& root) {
  allow_only(root, {"tls_server_config", "http_server_config", "basic_auth_users", "rate_limit"});
  Config config;
  if (const Field tls = root["tls_server_config"]) config.tls = read_tls(tls);
  config.headers = read_headers(root["http_server_config"]);
  config.users = read_users(root["basic_auth_users"]);
  config.has_empty_user_list = config.users.empty() && root.has("basic_auth_users");
  config.rate_limit = read_rate_limit(root["rate_limit"]);
  return config;
}

}  // namespace

Result<Config> parse_config(std::string bytes) {
  DRAY_TRY(refuse_repeated_keys(bytes));
  const std::vector<json::value> documents = DRAY_TRY(api::parse_documents(std::move(bytes)));
  if (documents.size() > 1) return fail(Fault::BadInput, "expected one YAML document, found {}", documents.size());
  return documents.empty() ? Config{} : api::read_fields(documents.front(), read_root);
}

Result<Config> read_config(const std::filesystem::path& file) {
  std::string bytes = DRAY_TRY(os::read_file(file));
  Config config = DRAY_TRY(within(file.string(), parse_config(std::move(bytes))));
  if (!config.tls) return config;
  for (Pem* pem : {&config.tls->certificate, &config.tls->key, &config.tls->client_ca}) {
    if (!pem->file.empty()) pem->text = DRAY_TRY(os::read_file(file.parent_path() / pem->file));
  }
  return config;
}

}  // namespace dray::telemetry::web
