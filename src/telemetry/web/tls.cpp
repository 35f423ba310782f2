#include "telemetry/web/tls.h"

#include <span>

#include <arpa/inet.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "base/lookup.h"
#include "base/text.h"
#include "os/system_authorities.h"

namespace dray::telemetry::web {
namespace {

/// Forward secrecy and authenticated encryption only.
constexpr const char* default_tls12_ciphers = "ECDHE+AESGCM:ECDHE+CHACHA20";
constexpr long largest_client_chain = 32L * 1024;

template <auto Free>
struct FreeWith {
  void operator()(auto* object) const { Free(object); }
};
template <class T, auto Free>
using Owned = std::unique_ptr<T, FreeWith<Free>>;
using Certificate = Owned<X509, X509_free>;

/// Turns the return value of an OpenSSL function into a Result.
Result<> checked(std::string_view subject, long returned) {
  if (returned == 1) return {};
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  return fail(Fault::BadInput, "{}: {}", subject, reason ? reason : "OpenSSL refuses it");
}

Owned<BIO, BIO_free> reader_of(const Pem& pem) {
  return Owned<BIO, BIO_free>(BIO_new_mem_buf(pem.text.data(), static_cast<int>(pem.text.size())));
}

/// Without this, OpenSSL would ask for the passphrase of an encrypted key on the terminal.
int no_passphrase(char* /*buffer*/, int /*size*/, int /*is_writing*/, void* /*data*/) { return -1; }

Result<std::vector<Certificate>> certificates_in(std::string_view subject, const Pem& pem) {
  const auto reader = reader_of(pem);
  std::vector<Certificate> certificates;
  while (X509* next = PEM_read_bio_X509(reader.get(), nullptr, no_passphrase, nullptr)) certificates.emplace_back(next);
  const bool is_at_end = ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE;
  ERR_clear_error();
  if (!is_at_end) return fail(Fault::BadInput, "{} has a damaged certificate", subject);
  if (certificates.empty()) return fail(Fault::BadInput, "{} has no certificate in PEM format", subject);
  return certificates;
}

/// How a message names a setting: "key_file tls.key", or "key" if its text is in the configuration itself.
std::string setting_name(std::string_view key, const Pem& pem) {
  return pem.file.empty() ? std::string(key) : fmt::format("{}_file {}", key, pem.file.string());
}

Result<> set_identity(SSL_CTX* context, const TlsConfig& config) {
  const std::string cert_name = setting_name("cert", config.certificate);
  const std::string key_name = setting_name("key", config.key);
  const std::vector<Certificate> chain = DRAY_TRY(certificates_in(cert_name, config.certificate));
  DRAY_TRY(checked(cert_name, SSL_CTX_use_certificate(context, chain.front().get())));
  for (const Certificate& issuer : std::span(chain).subspan(1))
    DRAY_TRY(checked(cert_name, SSL_CTX_add1_chain_cert(context, issuer.get())));
  const Owned<EVP_PKEY, EVP_PKEY_free> key(
      PEM_read_bio_PrivateKey(reader_of(config.key).get(), nullptr, no_passphrase, nullptr));
  if (!key) return fail(Fault::BadInput, "{} is not a private key in PEM format without a passphrase", key_name);
  if (X509_check_private_key(chain.front().get(), key.get()) != 1)
    return fail(Fault::BadInput, "{} does not belong to the first certificate of {}", key_name, cert_name);
  return checked(key_name, SSL_CTX_use_PrivateKey(context, key.get()));
}

Result<> set_client_auth(SSL_CTX* context, const TlsConfig& config) {
  if (!config.client_auth.is_requested) return {};
  SSL_CTX_set_max_cert_list(context, largest_client_chain);
  if (!config.client_auth.is_verified) {
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, [](int /*is_valid*/, X509_STORE_CTX* /*chain*/) { return 1; });
    return {};
  }
  SSL_CTX_set_verify(context, SSL_VERIFY_PEER, nullptr);
  if (!config.client_ca.is_given()) {
    const os::SystemAuthorities system = os::find_system_authorities(os::Environment::of_process());
    return checked("the system's CAs",
                   SSL_CTX_load_verify_locations(context, system.bundle_or_null(), system.folders.c_str()));
  }
  // Each certificate of the file is trusted, whether or not it is a root.
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context), X509_V_FLAG_PARTIAL_CHAIN);
  const std::vector<Certificate> authorities =
      DRAY_TRY(certificates_in(setting_name("client_ca", config.client_ca), config.client_ca));
  for (const Certificate& authority : authorities) {
    DRAY_TRY(checked("client_ca", X509_STORE_add_cert(SSL_CTX_get_cert_store(context), authority.get())));
    DRAY_TRY(checked("client_ca", SSL_CTX_add_client_CA(context, authority.get())));
  }
  return {};
}

int protocol_of(TlsVersion version) { return version == TlsVersion::Tls12 ? TLS1_2_VERSION : TLS1_3_VERSION; }

Result<> set_algorithms(SSL_CTX* context, const TlsConfig& config) {
  std::vector<std::string> tls12;
  std::vector<std::string> tls13;
  for (const std::string& suite : config.cipher_suites) {
    const std::string name = OPENSSL_cipher_name(suite.c_str());
    if (name == "(NONE)") return fail(Fault::BadInput, "cipher_suites: \"{}\" is not known", truncate(suite, 60));
    (name.starts_with("TLS_") ? tls13 : tls12).push_back(name);
  }
  const TlsVersion lowest = tls12.empty() && !tls13.empty() ? TlsVersion::Tls13 : config.min_version;
  if (protocol_of(lowest) > protocol_of(config.max_version))
    return fail(Fault::BadInput, "cipher_suites has none for TLS 1.2, which is the max_version");
  DRAY_TRY(checked("min_version", SSL_CTX_set_min_proto_version(context, protocol_of(lowest))));
  DRAY_TRY(checked("max_version", SSL_CTX_set_max_proto_version(context, protocol_of(config.max_version))));
  const std::string ciphers = tls12.empty() ? default_tls12_ciphers : join(tls12, ":") + ":!aNULL:!eNULL";
  DRAY_TRY(checked("cipher_suites", SSL_CTX_set_cipher_list(context, ciphers.c_str())));
  if (!tls13.empty()) DRAY_TRY(checked("cipher_suites", SSL_CTX_set_ciphersuites(context, join(tls13, ":").c_str())));
  if (config.prefers_own_cipher_order) SSL_CTX_set_options(context, SSL_OP_CIPHER_SERVER_PREFERENCE);
  if (std::string curves = join(config.curves, ":"); !curves.empty())
    DRAY_TRY(checked("curve_preferences", SSL_CTX_set1_groups_list(context, curves.data())));
  return {};
}

/// A host name, e-mail address, URI or IP address as text; nothing for other kinds of name.
std::optional<std::string> text_of(const GENERAL_NAME& name) {
  int kind = 0;
  const auto* value = static_cast<const ASN1_STRING*>(GENERAL_NAME_get0_value(&name, &kind));
  if (!contains(std::array{GEN_DNS, GEN_EMAIL, GEN_URI, GEN_IPADD}, kind)) return std::nullopt;
  std::string bytes(reinterpret_cast<const char*>(ASN1_STRING_get0_data(value)),
                    static_cast<std::size_t>(ASN1_STRING_length(value)));
  if (kind != GEN_IPADD) return bytes;
  if (bytes.size() != sizeof(in_addr) && bytes.size() != sizeof(in6_addr)) return std::nullopt;
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(bytes.size() == sizeof(in_addr) ? AF_INET : AF_INET6, bytes.data(), text.data(), text.size());
}

bool has_any_name(const X509& certificate, const std::vector<std::string>& allowed) {
  const Owned<GENERAL_NAMES, GENERAL_NAMES_free> names(
      static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(&certificate, NID_subject_alt_name, nullptr, nullptr)));
  for (int index = 0; index < sk_GENERAL_NAME_num(names.get()); ++index) {
    if (contains(allowed, text_of(*sk_GENERAL_NAME_value(names.get(), index)))) return true;
  }
  return false;
}

}  // namespace

void FreeTls::operator()(SSL_CTX* context) const { SSL_CTX_free(context); }
void FreeTls::operator()(SSL* session) const { SSL_free(session); }

Result<std::shared_ptr<const TlsContext>> TlsContext::make(const TlsConfig& config) {
  auto made = std::make_shared<TlsContext>();
  made->requires_certificate_ = config.client_auth.is_required;
  made->client_names_ = config.client_names;
  made->context_.reset(SSL_CTX_new(TLS_server_method()));
  SSL_CTX* context = made->context_.get();
  DRAY_TRY(checked("cannot set up TLS", context ? 1 : 0));
  // No session is resumed, so the server keeps nothing of past clients, and each one shows its certificate.
  SSL_CTX_set_options(context, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context, 0);
  SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS);
  DRAY_TRY(set_identity(context, config));
  DRAY_TRY(set_client_auth(context, config));
  DRAY_TRY(set_algorithms(context, config));
  return made;
}

TlsSession TlsContext::begin(int socket) const {
  TlsSession session(SSL_new(context_.get()));
  if (!session || SSL_set_fd(session.get(), socket) != 1) return nullptr;
  SSL_set_accept_state(session.get());
  return session;
}

bool TlsContext::admits(const SSL& session) const {
  if (!requires_certificate_) return true;
  const X509* certificate = SSL_get0_peer_certificate(&session);
  return certificate && (client_names_.empty() || has_any_name(*certificate, client_names_));
}

}  // namespace dray::telemetry::web
