#include "kube/client.h"
#include "kube/config.h"
#include "kube/credentials.h"
#include "kube/url.h"
#include "os/environment.h"
#include "os/files.h"
#include "support/process.h"
#include "support/testing.h"

namespace dray::test {
namespace {

class Kubeconfigs : public testing::Test {
 protected:
  [[nodiscard]] Result<kube::Config> load(kube::ConfigFlags flags = {}) const {
    flags.service_account = files.path("account");
    return kube::load_config(flags, environment);
  }

  Result<kube::Config> load_user(std::string_view user) {
    return load({.kubeconfig = files.write("config", fmt::format(R"(
current-context: c
contexts: [{{name: c, context: {{cluster: k, user: u}}}}]
clusters: [{{name: k, cluster: {{server: "https://127.0.0.1:1"}}}}]
users: [{{name: u, user: {}}}])",
                                                                 user))});
  }

  Scratch files;
  os::Environment environment{{{"HOME", files.path()}, {"PATH", "/usr/bin:/bin"}}};
};

TEST_F(Kubeconfigs, MergeSoThatTheFirstWins) {
  files.write("b/ca.crt", "CA");
  const auto first = files.write("a/config",
                                 "\xef\xbb\xbf"
                                 "current-context: prod\r\nusers:\r\n- {name: u, user: {token: first}}\r\n");
  const auto second = files.write("b/config", R"(
current-context: dev
contexts: [{name: prod, context: {cluster: 1234, user: u, namespace: ml}}, {name: dev, context: {cluster: other}}]
clusters: [{name: 1234, cluster: {server: "prod.example:6443/k8s/", certificate-authority: ca.crt}}, {name: other, cluster: {server: "http://dev.example"}}]
users: [{name: u, user: {token: second}}])");
  environment.set("KUBECONFIG",
                  fmt::format("{}::{}:{}:{}", files.path("absent"), files.write("empty", ""), first, second));

  const kube::Config config = must(load());
  EXPECT_EQ(config.endpoint.url, "https://prod.example:6443/k8s");
  EXPECT_EQ(config.endpoint.ca_pem, "CA");
  EXPECT_EQ(config.identity.token.value, "first");
  EXPECT_EQ(config.ns, "ml");
  EXPECT_EQ(must(load({.context = "dev"})).endpoint.url, "http://dev.example:80");
  EXPECT_THAT(error_of(load({.context = "stage"})), HasSubstr("no context \"stage\" (it has: prod, dev)"));
}

TEST_F(Kubeconfigs, BrokenOnesAreNamed) {
  EXPECT_THAT(error_of(load()), HasSubstr(".kube/config is missing"));
  EXPECT_THAT(error_of(load({.kubeconfig = files.path("absent")})), HasSubstr("No such file"));
  EXPECT_THAT(error_of(load({.kubeconfig = files.write("bad", "a: [\n")})), HasSubstr("bad: line 2"));
  EXPECT_THAT(error_of(load_user("{client-certificate-data: '%%'}")),
              HasSubstr("users[0].user.client-certificate-data: not valid base64"));
  EXPECT_THAT(error_of(load_user("{client-key-data: a2V5}")), HasSubstr("must be given together"));
  EXPECT_THAT(error_of(load_user("{auth-provider: {name: gcp}}")), HasSubstr("exec plugin"));
}

TEST_F(Kubeconfigs, GiveWayToThePodsServiceAccount) {
  files.write("account/ca.crt", "CA");
  files.write("account/token", "T\n");
  files.write("account/namespace", "dray");
  environment.set("KUBERNETES_SERVICE_HOST", "::1");
  environment.set("KUBERNETES_SERVICE_PORT", "6443");
  const kube::Config config = must(load());
  EXPECT_EQ(config.endpoint.url, "https://[::1]:6443");
  EXPECT_EQ(config.ns, "dray");
  EXPECT_EQ(must(kube::CredentialSource(config).get({})).token, "T");
}

TEST_F(Kubeconfigs, FlagsOverrideTheirParts) {
  files.write("token", "from-file");
  files.write(".kube/config", R"(
contexts: [{name: c, context: {cluster: a, user: u, namespace: ml}}]
clusters: [{name: a, cluster: {server: "https://a.example", tls-server-name: inner, disable-compression: true}}, {name: b, cluster: {server: "https://b.example"}}]
users: [{name: u, user: {tokenFile: ../token}}, {name: v, user: {token: vs}}])");
  const kube::Config chosen = must(load({.context = "c", .cluster = "b", .user = "v"}));
  EXPECT_EQ(chosen.endpoint.url + " " + chosen.identity.token.value + " " + chosen.ns, "https://b.example:443 vs ml");
  EXPECT_EQ(must(load({.cluster = "b"})).endpoint.url, "https://b.example:443") << "no context is needed";

  const kube::Config given = must(load({.context = "c", .server = "c.example:6443", .token = "given"}));
  EXPECT_EQ(given.endpoint.url, "https://c.example:6443");
  EXPECT_EQ(given.endpoint.tls_server_name, "");
  EXPECT_TRUE(given.endpoint.disables_compression);
  EXPECT_FALSE(chosen.endpoint.disables_compression);
  EXPECT_EQ(must(kube::CredentialSource(given).get({})).token, "given");

  EXPECT_THAT(error_of(load()), HasSubstr("sets no current-context"));
  EXPECT_THAT(error_of(load({.context = "c", .cluster = "x"})), HasSubstr("no cluster \"x\" (it has: a, b)"));
  EXPECT_THAT(error_of(load({.context = "c", .user = "x"})), HasSubstr("no user \"x\" (it has: u, v)"));
  EXPECT_THAT(error_of(load({.context = "c", .server = "ftp://x"})), StartsWith("--server: "));
  EXPECT_THAT(error_of(load({.context = "c", .as_uid = "7"})), HasSubstr("add --as"));
}

TEST_F(Kubeconfigs, ThePodsTokenIsNotSentToTheServerOfAFlag) {
  files.write("account/ca.crt", "CA");
  files.write("account/token", "T");
  environment.set("KUBERNETES_SERVICE_HOST", "::1");
  EXPECT_EQ(must(kube::CredentialSource(must(load({.server = "other.example"}))).get({})).token, "");
  EXPECT_EQ(must(kube::CredentialSource(must(load({.token = "given"}))).get({})).token, "given");
}

TEST_F(Kubeconfigs, TheRequestTimeoutBoundsAPlugin) {
  for (const char* script : {"exec sleep 50", "exec sleep 50 >&-"}) {
    must(load_user(fmt::format("{{exec: {{apiVersion: v, command: sh, args: [-c, '{}']}}}}", script)));
    const Outcome outcome =
        Process({DRAY_PROGRAM, "get", "--kubeconfig", files.path("config"), "--request-timeout=300ms"}).wait(20s);
    EXPECT_EQ(outcome.status, 1) << outcome;
    EXPECT_THAT(outcome.err, HasSubstr("credential plugin failed: sh did not finish within 300ms"));
  }
}

TEST_F(Kubeconfigs, ExecPluginsAreCachedUntilTheyExpireOrAreRejected) {
  files.write("bin/login", R"sh(#!/bin/sh
echo "$1 $REGION $KUBERNETES_EXEC_INFO" >>"$HOME/calls"
printf '{"status": {"token": "t%s", "expirationTimestamp": "%s"}}' $(wc -l <"$HOME/calls") "$(cat "$HOME/expiry")")sh");
  files.write("expiry", "2001-01-01T00:00:00Z");
  kube::CredentialSource source(
      must(load_user("{exec: {apiVersion: client.authentication.k8s.io/v1, command: ./bin/login, args: [get-token], "
                     "interactiveMode: Never, "
                     "env: [{name: REGION, value: eu}], provideClusterInfo: true}}")));
  EXPECT_EQ(must(source.get({})).token, "t1");
  files.write("expiry", "2999-01-01T00:00:00Z");
  EXPECT_EQ(must(source.get({})).token, "t2");
  EXPECT_EQ(must(source.get({})).token, "t2");
  source.reject({.token = "t2"});
  EXPECT_EQ(must(source.get({})).token, "t3");
  EXPECT_THAT(must(os::read_file(files.path("calls"))),
              AllOf(StartsWith("get-token eu {"), HasSubstr(R"("server":"https://127.0.0.1:1")")));
}

TEST_F(Kubeconfigs, AFailingPluginIsExplained) {
  const auto failure = [&](std::string_view rest) {
    return error_of(kube::CredentialSource(
                        must(load_user(fmt::format("{{exec: {{apiVersion: v, interactiveMode: Never, {}}}}}", rest))))
                        .get({}));
  };
  EXPECT_THAT(failure("command: 'false'"), HasSubstr("exit status 1"));
  EXPECT_THAT(failure("command: 'yes'"), HasSubstr("printed more than 16 MiB"));
  EXPECT_THAT(failure("command: echo, args: [SECRET]"), AllOf(HasSubstr("invalid JSON"), Not(HasSubstr("SECRET"))));
}

TEST_F(Kubeconfigs, AMissingPluginIsReportedWithItsHint) {
  if (!os::Environment::of_process()["DRAY_UNDER_QEMU"].empty())
    GTEST_SKIP() << "qemu-user does not report a missing program to posix_spawn";
  const auto config = must(
      load_user("{exec: {apiVersion: v, interactiveMode: Never, command: no-such-plugin, installHint: see the wiki}}"));
  EXPECT_THAT(error_of(kube::CredentialSource(config).get({})),
              HasSubstr("no-such-plugin is not installed\nsee the wiki"));
}

TEST_F(Kubeconfigs, NoErrorQuotesASecret) {
  const auto failure = [&](std::string_view user, const std::string& proxy = "") {
    auto config = load_user(user);
    if (!config) return config.error().message;
    config->endpoint.proxy = proxy;
    return kube::Client(*config, {}).send({.path = "/version"}).error().message;
  };
  for (const char* user : {"{token: SECRET}", "{token: 'SECRET}", "{token: [SECRET]}", R"({token: "SECRET\nx"})",
                           "{client-key-data: SECRET!}", "{username: u, password: SECRET}"})
    EXPECT_THAT(failure(user), Not(HasSubstr("SECRET")));
  for (const char* proxy : {"http://u:SECRET@127.0.0.1:1", "zz://u:SECRET@127.0.0.1:1", "http://u:SECRET@127.0.0.1:x"})
    EXPECT_THAT(failure("{}", proxy), Not(HasSubstr("SECRET")));
}

TEST(Proxies, FollowTheEnvironmentAsKubectlDoes) {
  const os::Environment environment(
      {{"https_proxy", "http://proxy.example"}, {"NO_PROXY", "corp.example, .svc,192.0.2.0/25,other.example:8443"}});
  const auto proxied = [&](const char* server) {
    return !kube::proxy_for(must(kube::parse_url(server)), environment).empty();
  };
  for (const char* server :
       {"https://api.example", "https://notcorp.example", "https://192.0.2.200", "https://other.example"}) {
    EXPECT_TRUE(proxied(server)) << server;
  }
  for (const char* server :
       {"https://API.corp.example", "https://corp.example", "https://k.svc", "https://192.0.2.7",
        "https://other.example:8443", "https://localhost", "https://[::1]", "http://api.example"}) {
    EXPECT_FALSE(proxied(server)) << server;
  }
}

}  // namespace
}  // namespace dray::test
