// --web-config-file. The client is curl, and the certificates are made by openssl.

#include "api/encoding/yaml.h"
#include "base/text.h"
#include "os/files.h"
#include "support/agent.h"
#include "support/property.h"
#include "telemetry/server.h"
#include "telemetry/web/config.h"
#include "telemetry/web/live_config.h"
#include "web_client.h"

namespace dray::test {
namespace {

using testing::EndsWith;
namespace web = telemetry::web;

/// Her password is "open sesame", and his is "other".
constexpr std::string_view ann = "ann: $2y$04$Q9pXk1mVt7cLw3RzHn5UbeNhpvBojNRUZOLfwbc1wik6F8BIzmXoq";
constexpr std::string_view bob = "bob: $2b$04$Z9pXk1mVt7cLw3RzHn5UbegFt83kxXYchE7tUSzyqIxJZFp1CMHo2";
constexpr std::string_view ann_at_cost_10 = "ann: $2y$10$Q9pXk1mVt7cLw3RzHn5Ubej2lQ0y8dzNGgR0LEPRJJyJ1OM84ONaa";

std::string with_user(std::string_view user) { return fmt::format("basic_auth_users:\n  {}\n", user); }
std::string with_tls(std::string_view more = "") {
  return fmt::format("tls_server_config: {{cert_file: server.crt, key_file: server.key, {}}}\n", more);
}

TEST(WebConfig, OrdinaryVariationsMeanTheSame) {
  const web::Config plain = must(web::parse_config(with_user(ann)));
  EXPECT_THAT(plain.users, SizeIs(1));
  for (const std::string& text : {fmt::format("\xEF\xBB\xBF# Ours\r\n---\r\nbasic_auth_users:\r\n  {}  \r\n", ann),
                                  fmt::format(R"({{"basic_auth_users": {{"ann": "{}\n"}}}})", ann.substr(5)),
                                  with_user(ann) + "http_server_config: {http2: true}\nrate_limit: {interval: 0}"})
    EXPECT_TRUE(must(web::parse_config(text)) == plain) << text;
  EXPECT_TRUE(must(web::parse_config("# nothing\n")) == web::Config{});
}

TEST(WebConfig, WhatWouldNotProtectAsMeantIsAnError) {
  for (const auto& [text, message] : std::initializer_list<std::pair<std::string, std::string>>{
           {"basic_auth_user: {}", "did you mean basic_auth_users?"},
           {with_tls("client_auth: RequireAndVerifyClientCert"), "tls_server_config: unknown key \"client_auth\""},
           {"tls_server_config: {min_version: TLS13}", "cert_file or cert is missing"},
           {with_tls("cert: x"), "cert or cert_file, not both"},
           {with_tls("client_auth_type: Require"), "is not one of NoClientCert"},
           {with_tls("client_ca_file: ca.crt"), "no client would be checked"},
           {with_tls("client_auth_type: RequireAndVerifyClientCert"), "set client_ca_file"},
           {with_user(ann) + "basic_auth_users:", "line 3: \"basic_auth_users\" appears twice"},
           {with_tls("client_auth_type: RequireAnyClientCert, client_allowed_sans: [a]"),
            "client_allowed_sans: this needs"},
           {with_tls("max_version: TLS11"), "is not one of TLS12, TLS13"},
           {with_tls("min_version: TLS13, max_version: TLS12"), "min_version is above"},
           {with_tls("curve_preferences: [X25519MLKEM768]"), "curve_preferences[0]"},
           {with_user("ann:"), "\"ann\" is not a bcrypt hash"},
           {"basic_auth_users: [ann]", "expected an object"},
           {"http_server_config: {headers: {Server: x}}", "unknown key \"Server\""},
           {R"(http_server_config: {headers: {X-Frame-Options: "a\r\nb"}})", "one line"},
           {"rate_limit: {interval: 1s}", "burst must be at least 1"},
           {"rate_limit: {burst: 1}", "interval is missing"},
           {"rate_limit: {}\n---\n" + with_user(ann), "one YAML document"}})
    EXPECT_THAT(error_of(web::parse_config(text)), HasSubstr(message)) << text;
}

TEST(WebConfig, APasswordInPlaceOfItsHashStaysOutOfTheError) {
  EXPECT_THAT(error_of(web::parse_config(with_user("ann: hunter2"))),
              AllOf(HasSubstr("bcrypt"), Not(HasSubstr("hunter2"))));
}

RC_GTEST_PROP(WebConfig, NoMistypedKeyIsIgnored, ()) {
  std::string text =
      with_tls("client_auth_type: RequireAndVerifyClientCert, client_ca_file: ca.crt, min_version: TLS13") +
      with_user(ann) + "rate_limit: {interval: 1s, burst: 2}\n";
  RC_ASSERT(web::parse_config(text).has_value());
  const std::array keys{"tls_server_config", "cert_file",        "key_file",   "client_auth_type", "client_ca_file",
                        "min_version",       "basic_auth_users", "rate_limit", "interval",         "burst"};
  const std::string_view key = pick_from(keys);
  const std::size_t at = text.find(key) + static_cast<std::size_t>(pick(static_cast<int>(key.size())));
  text.replace(at, 1, pick_from(std::array{"", "Q", "-", "__"}));
  RC_ASSERT(failed_with(web::parse_config(text), Fault::BadInput));
}

class Protected : public testing::Test {
 protected:
  Protected() {
    issue("ca", "DNS:ca", "");
    issue("server", "IP:127.0.0.1", "ca");
  }

  /// Makes NAME.key and NAME.crt, which is self-signed if there is no issuer.
  void issue(const std::string& name, const std::string& alternative_name, const std::string& issuer) const {
    std::vector<std::string> command{"openssl",
                                     "req",
                                     "-x509",
                                     "-newkey",
                                     "ec",
                                     "-pkeyopt",
                                     "ec_paramgen_curve:P-256",
                                     "-noenc",
                                     "-subj",
                                     "/CN=" + name,
                                     "-addext",
                                     "subjectAltName=" + alternative_name,
                                     "-keyout",
                                     files.path(name + ".key"),
                                     "-out",
                                     files.path(name + ".crt")};
    if (!issuer.empty())
      command.insert(command.end(), {"-CA", files.path(issuer + ".crt"), "-CAkey", files.path(issuer + ".key")});
    output_of(Process(command).wait());
  }

  void configure(std::string_view text) const { must(os::write_file(files.path("web.yaml"), text)); }

  Result<> start(std::string_view text) {
    configure(text);
    auto server = DRAY_TRY(telemetry::Server::start(
        {.address = {.host = "127.0.0.1"}, .probes = {"/health", "/ready"}, .web_config_file = files.path("web.yaml")},
        {{"/metrics", [] { return std::string(std::size_t{1} << 20U, '#') + "secret"; }},
         {"/health", [] { return "details"; }},
         {"/ready", []() -> Result<std::string> { return fail(Fault::Unavailable, "details"); }}}));
    port = server.port();
    server_ = std::move(server);
    return {};
  }

  /// The end of the body, and the status: "secret 200". The status is 000 if there was no reply.
  [[nodiscard]] std::string https(std::string_view path, std::vector<std::string> flags = {}) const {
    flags.insert(flags.begin(), {"curl", "--silent", "--write-out", " %{http_code}", "--cacert", files.path("ca.crt"),
                                 fmt::format("https://127.0.0.1:{}{}", port, path)});
    const std::string out = Process(flags).wait().out;
    return out.substr(out.rfind('#') + 1);
  }
  [[nodiscard]] std::vector<std::string> as(const std::string& name) const {
    return {"--cert", files.path(name + ".crt"), "--key", files.path(name + ".key")};
  }
  [[nodiscard]] std::string http(std::string_view path, std::string_view login = "") const {
    return WebClient(port, request_for(path, login)).reply();
  }

  Scratch files;
  int port = 0;

 private:
  std::optional<telemetry::Server> server_;
};

TEST_F(Protected, WithTlsPlainHttpGetsOnlyTheStatusOfProbes) {
  must(start(with_tls()));
  EXPECT_EQ(https("/metrics"), "secret 200");
  EXPECT_EQ(https("/health"), "details 200");
  EXPECT_THAT(http("/metrics"), AllOf(StartsWith("HTTP/1.1 400"), HasSubstr("only over HTTPS")));
  EXPECT_THAT(http("/health"), AllOf(StartsWith("HTTP/1.1 200"), Not(HasSubstr("details"))));
  EXPECT_THAT(http("/ready"), AllOf(StartsWith("HTTP/1.1 503"), Not(HasSubstr("details"))));
}

TEST_F(Protected, TakesCertificatesThatAreWrittenIntoTheFile) {
  const auto content = [&](const char* name) { return must(os::read_file(files.path(name))); };
  must(start(api::to_yaml({{"tls_server_config", {{"cert", content("server.crt")}, {"key", content("server.key")}}}})));
  EXPECT_EQ(https("/metrics"), "secret 200");
}

TEST_F(Protected, BadCertificatesAreNamedAtTheStart) {
  files.write("cut.crt", must(os::read_file(files.path("server.crt"))).substr(0, 200));
  for (const auto& [text, message] : std::initializer_list<std::pair<std::string, std::string>>{
           {"tls_server_config: {cert_file: none.crt, key_file: server.key}", "none.crt"},
           {"tls_server_config: {cert_file: server.key, key_file: server.key}",
            "cert_file server.key has no certificate"},
           {"tls_server_config: {cert_file: cut.crt, key_file: server.key}",
            "cert_file cut.crt has a damaged certificate"},
           {"tls_server_config: {cert_file: server.crt, key_file: server.crt}",
            "key_file server.crt is not a private key"},
           {"tls_server_config: {cert_file: server.crt, key_file: ca.key}",
            "key_file ca.key does not belong to the first certificate of cert_file server.crt"},
           {with_tls("cipher_suites: [TLS_ROT13]"), "\"TLS_ROT13\" is not known"}}) {
    const Result<> started = start(text);
    EXPECT_TRUE(failed_with(started, Fault::BadInput)) << text;
    EXPECT_THAT(error_of(started), HasSubstr(message));
  }
}

TEST_F(Protected, HoldsClientsToItsVersionsCiphersAndCurves) {
  must(start(with_tls("min_version: TLS13, curve_preferences: [CurveP384]")));
  EXPECT_EQ(https("/metrics"), "secret 200");
  EXPECT_EQ(https("/metrics", {"--tls-max", "1.2"}), " 000");
  EXPECT_EQ(https("/metrics", {"--curves", "X25519"}), " 000");
  must(start(with_tls("max_version: TLS12, cipher_suites: [TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384]")));
  EXPECT_EQ(https("/metrics"), "secret 200");
  EXPECT_EQ(https("/metrics", {"--tlsv1.3"}), " 000");
  EXPECT_EQ(https("/metrics", {"--ciphers", "ECDHE-ECDSA-AES128-GCM-SHA256"}), " 000");
}

TEST_F(Protected, EachClientAuthTypeAdmitsWhomItShould) {
  issue("friend", "DNS:friend", "ca");
  issue("forger", "DNS:friend", "");
  for (const auto& [type, statuses] : std::initializer_list<std::pair<std::string, std::string>>{
           {"RequestClientCert", "200 200 200"},
           {"RequireAnyClientCert", "403 200 200"},
           {"VerifyClientCertIfGiven, client_ca_file: ca.crt", "200 000 200"},
           {"VerifyClientCertIfGiven", "200 000 000"},
           {"RequireAndVerifyClientCert, client_ca_file: ca.crt", "403 000 200"}}) {
    must(start(with_tls("client_auth_type: " + type)));
    const std::array replies{https("/metrics"), https("/metrics", as("forger")), https("/metrics", as("friend"))};
    EXPECT_EQ(join(replies, " ", [](const std::string& reply) { return reply.substr(reply.size() - 3); }), statuses)
        << type;
  }
  EXPECT_EQ(https("/health"), "OK\n 200") << "kubelet has no certificate";
}

TEST_F(Protected, AClientNeedsOneOfTheAllowedNames) {
  must(
      start(with_tls("client_auth_type: RequireAndVerifyClientCert, client_ca_file: ca.crt, "
                     "client_allowed_sans: [prometheus, 10.0.0.7, 'spiffe://ml/scraper']")));
  for (const char* name : {"DNS:other,DNS:prometheus", "IP:10.0.0.7", "URI:spiffe://ml/scraper"}) {
    issue("client", name, "ca");
    EXPECT_EQ(https("/metrics", as("client")), "secret 200") << name;
  }
  issue("prometheus", "DNS:prometheus.evil", "ca");
  EXPECT_THAT(https("/metrics", as("prometheus")), EndsWith(" 403"));
}

TEST_F(Protected, UnfinishedHandshakesGiveWayToNewOnes) {
  must(start(with_tls()));
  std::vector<WebClient> stalled;
  while (stalled.size() < 40) stalled.emplace_back(port, "\x16\x03\x01");
  EXPECT_TRUE(eventually([&] { return std::ranges::count(stalled, false, &WebClient::is_closed) == 8; }));
  EXPECT_EQ(https("/metrics"), "secret 200");
}

TEST_F(Protected, PicksUpARenewedCertificate) {
  must(start(with_tls()));
  issue("ca", "DNS:ca", "");
  ASSERT_EQ(https("/metrics"), " 000");
  issue("server", "IP:127.0.0.1", "ca");
  EXPECT_TRUE(eventually([&] { return https("/metrics") == "secret 200"; }));
}

TEST_F(Protected, AReloadCannotLoosenTheCheckOfClients) {
  const std::string verified = "client_auth_type: RequireAndVerifyClientCert, ";
  for (const auto& [before, after] : std::initializer_list<std::pair<std::string, std::string>>{
           {verified + "client_ca_file: ca.crt", "client_auth_type: RequireAnyClientCert"},
           {verified + "client_allowed_sans: [a]", "client_auth_type: RequireAnyClientCert"},
           {"client_auth_type: VerifyClientCertIfGiven", "client_auth_type: RequestClientCert"},
           {verified + "client_ca_file: ca.crt, client_allowed_sans: [a]", verified + "client_ca_file: ca.crt"},
           {verified + "client_ca_file: ca.crt, client_allowed_sans: [a]", verified + "client_allowed_sans: [a]"}}) {
    configure(with_tls(before));
    web::LiveConfig live = must(web::LiveConfig::load(files.path("web.yaml")));
    const web::Config strict = live.get();
    configure(with_tls(after));
    live.refresh(os::Steady::now());
    EXPECT_TRUE(live.get() == strict) << after;
  }
}

TEST_F(Protected, TheAgentWarnsOfAnEmptyListOfUsers) {
  Agent agent;
  for (const char* users : {"basic_auth_users:", "basic_auth_users: {}"}) {
    configure(with_tls() + users);
    agent.start({"--web-config-file", files.path("web.yaml")});
    EXPECT_TRUE(agent.logs("no user under basic_auth_users")) << users;
  }
}

TEST_F(Protected, APageNeedsTheRightPasswordOfThatUser) {
  must(start(with_tls() + with_user(fmt::format("{}\n  {}", ann, bob))));
  EXPECT_EQ(https("/metrics", {"--user", "ann:open sesame"}), "secret 200");
  EXPECT_EQ(https("/metrics", {"--user", "bob:other", "--anyauth"}), "secret 200");
  for (const char* login : {"ann:other", "ann:", "bob:open sesame", "eve:open sesame"})
    EXPECT_THAT(https("/metrics", {"--user", login}), EndsWith(" 401")) << login;
  EXPECT_THAT(https("/metrics"), EndsWith(" 401"));
  EXPECT_THAT(https("/other"), EndsWith(" 401"));
  EXPECT_EQ(https("/health"), "OK\n 200");
}

TEST_F(Protected, WrongPasswordsHoldUpNeitherProbesNorOtherScrapes) {
  must(start(with_user(ann_at_cost_10)));
  std::vector<WebClient> guesses;
  while (guesses.size() < 50)
    guesses.emplace_back(port, request_for("/metrics", fmt::format("ann:{}", guesses.size())), "127.0.0.2");
  EXPECT_THAT(http("/health", "ann:wrong"), StartsWith("HTTP/1.1 200"));
  EXPECT_TRUE(http("/metrics", "ann:open sesame").ends_with("secret"));
  EXPECT_FALSE(guesses.back().has_reply()) << "both were answered ahead of the guesses";
  EXPECT_THAT(guesses.front().reply(), StartsWith("HTTP/1.1 401"));
}

TEST_F(Protected, ARemovedUserIsLockedOutThoughHerPasswordWasRemembered) {
  must(start(with_user(ann)));
  ASSERT_TRUE(http("/metrics", "ann:open sesame").ends_with("secret"));
  configure(with_user(bob));
  EXPECT_TRUE(eventually([&] { return http("/metrics", "bob:other").ends_with("secret"); }));
  EXPECT_THAT(http("/metrics", "ann:open sesame"), StartsWith("HTTP/1.1 401"));
}

TEST_F(Protected, AddsHeadersAndLimitsTheRateOfAllButProbes) {
  must(start("http_server_config: {headers: {X-Frame-Options: deny}}\nrate_limit: {interval: 1h, burst: 2}"));
  for (const char* status : {"404", "404", "429"})
    EXPECT_THAT(http("/other"),
                AllOf(StartsWith(fmt::format("HTTP/1.1 {}", status)), HasSubstr("X-Frame-Options: deny\r\n")));
  EXPECT_THAT(http("/health"), EndsWith("details"));
}

TEST(AgentWithPasswords, StaysProtectedWhileItsFileIsBrokenOrEmpty) {
  Agent agent;
  const std::string file = agent.files.write("web.yaml", with_user(ann));
  agent.start_sampling({}, {{"DCGM_EXPORTER_WEB_CONFIG_FILE", file}});
  for (const auto& change : std::initializer_list<std::pair<std::string, std::string>>{
           {"basic_auth_users: [", "the last good web configuration stays"},
           {"", "turning off passwords takes a restart"}}) {
    must(os::write_file(file, change.first));
    EXPECT_TRUE(
        eventually([&] { return agent.page("/health") && agent.process->so_far().err.contains(change.second); }));
    EXPECT_TRUE(failed_with(agent.page(), Fault::Unauthenticated));
  }
}

TEST(AgentWithPasswords, FindsThemThroughTheExportersConfigFile) {
  Agent agent;
  agent.files.write("web.yaml", with_user(ann));
  agent.start_sampling({"--config-file", agent.files.write("exporter.yaml", "server: {web_config_file: web.yaml}")});
  EXPECT_TRUE(failed_with(agent.page(), Fault::Unauthenticated));
  EXPECT_TRUE(agent.logs("honoured only for the address"));
}

}  // namespace
}  // namespace dray::test
