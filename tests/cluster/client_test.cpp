// Ways of reaching and reading a real API server.

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/encoding.h"
#include "cluster/relay.h"
#include "cluster/scenario.h"
#include "kube/read.h"
#include "kube/url.h"
#include "kube/write.h"
#include "os/environment.h"
#include "os/files.h"

namespace dray::test {
namespace {

/// An HTTP or SOCKS5 proxy for one connection, which it tunnels to a port on loopback.
class Tunnel {
 public:
  explicit Tunnel(int to_port, std::string_view scheme = "http") {
    sockaddr_in address = loopback(0);
    socklen_t size = sizeof address;
    if (bind(listener_, generic(address), size) != 0 || listen(listener_, 1) != 0)
      throw std::runtime_error("cannot listen");
    getsockname(listener_, generic(address), &size);
    url = fmt::format("{}://127.0.0.1:{}", scheme, ntohs(address.sin_port));
    thread_ = std::jthread([this, to_port] { serve(to_port); });
  }
  Tunnel(const Tunnel&) = delete;
  Tunnel& operator=(const Tunnel&) = delete;
  ~Tunnel() {
    finish();
    close(listener_);
  }

  /// The request that opened it, once the client has hung up.
  std::string finish() {
    shutdown(listener_, SHUT_RDWR);
    if (thread_.joinable()) thread_.join();
    return request_;
  }

  std::string url;

 private:
  static sockaddr_in loopback(int port) {
    return {.sin_family = AF_INET,
            .sin_port = htons(static_cast<std::uint16_t>(port)),
            .sin_addr = {htonl(INADDR_LOOPBACK)}};
  }
  static sockaddr* generic(sockaddr_in& address) { return reinterpret_cast<sockaddr*>(&address); }

  static std::string receive(int from) {
    std::string data(65536, '\0');
    data.resize(static_cast<std::size_t>(std::max<ssize_t>(recv(from, data.data(), data.size(), 0), 0)));
    return data;
  }
  static bool pass(std::string_view data, int to) {
    return !data.empty() && send(to, data.data(), data.size(), MSG_NOSIGNAL) > 0;
  }

  void serve(int to_port) {
    const int client = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC);
    if (client < 0) return;
    request_ = receive(client);
    std::string granted = "HTTP/1.1 200 OK\r\n\r\n";
    if (url.starts_with("socks5")) {
      pass(std::string{5, 0}, client);  // No authentication is needed.
      request_ = receive(client);
      granted = {5, 0, 0, 1, 0, 0, 0, 0, 0, 0};
    }
    const int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    sockaddr_in address = loopback(to_port);
    bool open = connect(server, generic(address), sizeof address) == 0 && pass(granted, client);
    std::array<pollfd, 2> ends{{{client, POLLIN, 0}, {server, POLLIN, 0}}};
    while (open && poll(ends.data(), ends.size(), 10'000) > 0) {
      open = ends[0].revents != 0 ? pass(receive(client), server) : pass(receive(server), client);
    }
    close(client);
    close(server);
  }

  int listener_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  std::string request_;
  std::jthread thread_;
};

/// Who the server says this is, or the error.
std::string whoami(const kube::Config& config) {
  kube::Client client(config, {});
  const auto name = kube::user_name(client);
  return name ? *name : name.error().message;
}

TEST_P(Anywhere, ClientCertificatesAndExecPluginsAreAccepted) {
  Scratch files;
  const Outcome signing = Process({"openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=carol",
                                   "-CA", plane.file("client-ca.crt"), "-CAkey", plane.file("client-ca.key"), "-keyout",
                                   files.path("user.key"), "-out", files.path("user.crt")})
                              .wait();
  ASSERT_EQ(signing.status, 0) << signing;
  const std::string certificate = must(os::read_file(files.path("user.crt")));
  const std::string secret = must(os::read_file(files.path("user.key")));
  files.write("token.json", api::to_compact_json({{"status", {{"token", plane.config().identity.token.value}}}}));
  files.write("cert.json",
              api::to_compact_json({{"status", {{"clientCertificateData", certificate}, {"clientKeyData", secret}}}}));
  const auto as = [&](const std::string& user) {
    return whoami(must(kube::load_config(
        {.kubeconfig = files.write(
             "config",
             fmt::format("{{current-context: c, contexts: [{{name: c, context: {{cluster: k, user: u}}}}], users: "
                         "[{{name: u, user: {{{}}}}}], "
                         "clusters: [{{name: k, cluster: {{server: '{}', certificate-authority-data: {}}}}}]}}",
                         user, plane.config().endpoint.url, encode_base64(plane.config().endpoint.ca_pem)))},
        {})));
  };
  const auto plugin = [&](const char* file) {
    return fmt::format("exec: {{apiVersion: client.authentication.k8s.io/v1, command: cat, args: ['{}']}}",
                       files.path(file));
  };
  EXPECT_EQ(as("client-certificate: user.crt, client-key: user.key"), "carol");
  EXPECT_EQ(as(fmt::format("client-certificate-data: {}, client-key-data: {}", encode_base64(certificate),
                           encode_base64(secret))),
            "carol");
  EXPECT_EQ(as(plugin("cert.json")), "carol");
  EXPECT_EQ(as(plugin("token.json")), "admin");
  EXPECT_EQ(as(plugin("token.json") + ", as: dave"), "dave");
  EXPECT_THAT(as("token: wrong"), HasSubstr("rejects your credentials"));
}

TEST_P(Anywhere, ThePodsServiceAccountIsAccepted) {
  Scratch files;
  plane.create("{apiVersion: v1, kind: ServiceAccount, metadata: {name: robot, namespace: ml}}");
  files.write("token", plane.kubectl({"create", "token", "robot", "-n", "ml"}).out);
  files.write("ca.crt", plane.config().endpoint.ca_pem);
  const os::Environment pod_environment(
      {{"HOME", files.path()},
       {"KUBERNETES_SERVICE_HOST", "127.0.0.1"},
       {"KUBERNETES_SERVICE_PORT", must(kube::parse_url(plane.config().endpoint.url)).port}});
  EXPECT_EQ(whoami(must(kube::load_config({.service_account = files.path()}, pod_environment))),
            "system:serviceaccount:ml:robot");
}

TEST_P(Anywhere, TheServerIsVerifiedUnderItsTlsNameAlsoThroughAProxy) {
  kube::Config config = plane.config();
  config.endpoint.tls_server_name = "wrong.invalid";
  EXPECT_THAT(whoami(config), HasSubstr("tls-server-name"));

  const std::string port = must(kube::parse_url(config.endpoint.url)).port;
  Tunnel proxy(std::stoi(port));
  config.endpoint.tls_server_name = "kubernetes.default.svc";
  config.endpoint.proxy = proxy.url;
  EXPECT_EQ(whoami(config), "admin");
  EXPECT_THAT(proxy.finish(), StartsWith("CONNECT 127.0.0.1:" + port));

  config = plane.config();
  config.endpoint.ca_pem = must(os::read_file(plane.file("client-ca.crt")));
  EXPECT_THAT(whoami(config), HasSubstr("certificate-authority"));
  config.endpoint.skip_verification = true;
  EXPECT_EQ(whoami(config), "admin");
}

TEST_P(Anywhere, ASocksProxyIsGivenTheServersNameToResolve) {
  kube::Config config = plane.config();
  const std::string port = must(kube::parse_url(config.endpoint.url)).port;
  Tunnel proxy(std::stoi(port), "socks5");
  config.endpoint.url = "https://localhost:" + port;
  config.endpoint.tls_server_name = "kubernetes.default.svc";
  config.endpoint.proxy = proxy.url;
  EXPECT_EQ(whoami(config), "admin");
  EXPECT_THAT(proxy.finish(), HasSubstr("localhost"));
}

TEST_P(Anywhere, AReadIsSentAgainAfterAResetAndAWriteIsNot) {
  add_node("n1", {});
  RelayedServer server(plane);
  const kube::Config config{.endpoint = {.url = server.url()}};
  server.relay().reset_next(3);
  kube::Client client(config, {});
  EXPECT_THAT(must(kube::list(client, {.kind = api::Kind::Node})).objects, SizeIs(1));

  server.relay().reset_next(1);
  EXPECT_THAT(whoami(config), HasSubstr("reset")) << "that is a POST";
  server.relay().reset_next(100);
  EXPECT_THAT(error_of(kube::list(client, {.kind = api::Kind::Node})), HasSubstr("reset"));
}

TEST_P(Anywhere, AUidAndExtraFieldsAreImpersonated) {
  Scratch files;
  const std::string kubeconfig = files.write(
      "config",
      fmt::format("{{current-context: c, contexts: [{{name: c, context: {{cluster: k, user: u}}}}], "
                  "users: [{{name: u, user: {{token: '{}', as: dave, as-uid: 1234, "
                  "as-user-extra: {{example.com/scopes: [view, edit]}}}}}}], "
                  "clusters: [{{name: k, cluster: {{server: '{}', certificate-authority: '{}'}}}}]}}",
                  plane.config().identity.token.value, plane.config().endpoint.url, plane.file("certs/apiserver.crt")));
  const auto review = [&](const std::string& uid) {
    kube::Client client(must(kube::load_config({.kubeconfig = kubeconfig, .as_uid = uid}, {})), {});
    const json::value answer = must(api::parse_json(
        must(client.send({.method = "POST",
                          .path = "/apis/authentication.k8s.io/v1/selfsubjectreviews",
                          .body = R"({"apiVersion":"authentication.k8s.io/v1","kind":"SelfSubjectReview"})"}))));
    return api::to_compact_json(answer.at("status"));
  };
  EXPECT_THAT(review(""), AllOf(HasSubstr(R"("uid":"1234")"), HasSubstr(R"("example.com/scopes":["view","edit"])")));
  EXPECT_THAT(review("99"), HasSubstr(R"("uid":"99")"));
}

TEST_P(Anywhere, KubectlsFlagsChooseTheServerAndTheUser) {
  add_node("n1", gpus("n1", 1));
  const std::string& server = plane.config().endpoint.url;
  const std::string& token = plane.config().identity.token.value;
  const std::string authority = plane.file("certs/apiserver.crt");
  const auto get = [](std::vector<std::string> flags) {
    flags.insert(flags.begin(), {DRAY_PROGRAM, "get"});
    const Outcome outcome = Process(std::move(flags)).wait();
    return outcome.out + outcome.err;
  };
  EXPECT_THAT(get({"-s", server, "--token", token, "--certificate-authority", authority}), HasSubstr("GPU-n1-0"));

  Scratch files;
  const std::string kubeconfig = files.write(
      "config",
      fmt::format("{{current-context: c, contexts: [{{name: c, context: {{cluster: untrusted, user: expired}}}}], "
                  "users: [{{name: expired, user: {{token: old}}}}, {{name: admin, user: {{token: '{0}'}}}}], "
                  "clusters: [{{name: untrusted, cluster: {{server: '{1}'}}}}, "
                  "{{name: right, cluster: {{server: '{1}', certificate-authority: '{2}'}}}}]}}",
                  token, server, authority));
  const std::string from = "--kubeconfig=" + kubeconfig;
  EXPECT_THAT(get({from, "--user=admin"}), HasSubstr("certificate-authority"));
  EXPECT_THAT(get({from, "--cluster=right"}), HasSubstr("rejects your credentials"));
  EXPECT_THAT(get({from, "--cluster=right", "--user=admin"}), HasSubstr("GPU-n1-0"));
  EXPECT_THAT(get({from, "--cluster=right", "--token", token}), HasSubstr("GPU-n1-0"));
  EXPECT_THAT(get({from, "--cluster=right", "--user=admin", "--as=dave", "--as-uid=7"}), HasSubstr("forbidden"));
}

TEST_P(Anywhere, AnEvictionThatIsForbiddenOnlyForNowIsThrottled) {
  add_node("n1", gpus("n1", 1));
  run({});
  set_budget(1);
  plane.create("{apiVersion: v1, kind: Namespace, metadata: {name: leaving}}");
  const api::Meta pod = snapshot().pods().begin()->second.meta;
  const auto evict = [&](kube::Client& client, const api::ObjectRef& ref) {
    const Result<> result = kube::evict(client, {.pod = ref, .uid = pod.uid}, {}, {});
    return result ? Error{Fault::Cancelled, "(evicted)"} : result.error();
  };
  json::object pending;
  for (int index = 0; index <= 2000; ++index) pending[fmt::format("p{}", index)] = "2026-01-01T00:00:00Z";

  // The controller manager would end both states at once. Nothing below may leave the test before it is back.
  output_of(run_script("control-plane", {"down", plane.file(""), "manager"}));
  EXPECT_EQ(error_of(plane.client().send(
                {.method = "PATCH",
                 .path = "/apis/policy/v1/namespaces/ml/poddisruptionbudgets/app-budget/status",
                 .body = fmt::format(R"({{"status": {{"disruptionsAllowed": 1, "disruptedPods": {}}}}})",
                                     api::to_compact_json(pending))})),
            "(succeeded)");
  const Error crowded = evict(plane.client(), pod.ref());
  EXPECT_EQ(plane.kubectl({"delete", "namespace", "leaving", "--wait=false"}).status, 0);
  EXPECT_TRUE(eventually([&] { return evict(plane.client(), {"leaving", "p"}).message.contains("being terminated"); }));
  const Error terminating = evict(plane.client(), {"leaving", "p"});
  output_of(run_script("control-plane", {"restart", plane.file(""), "manager"}));

  EXPECT_THAT(crowded.message, AllOf(HasSubstr("too many evictions"), Not(HasSubstr("permission"))));
  EXPECT_EQ(crowded.fault, Fault::Throttled);
  EXPECT_EQ(terminating.fault, Fault::Throttled);
  kube::Config stranger = plane.config();
  stranger.identity.as_user = "stranger";
  kube::Client without_rights(stranger, {});
  EXPECT_EQ(evict(without_rights, pod.ref()).fault, Fault::Forbidden);
}

TEST_P(Anywhere, ParallelPatchesOfOneCardAllTakeEffect) {
  add_node("n1", gpus("n1", 1));
  start_controller();
  std::vector<std::unique_ptr<Process>> commands(20);
  for (std::size_t index = 0; index < commands.size(); ++index)
    commands[index] = start({"patch", "GPU-n1-0", fmt::format("example.com/a{}=x", index)});
  for (const auto& command : commands) EXPECT_EQ(command->wait().status, 0) << command->so_far();
  const auto patches = must(kube::list(plane.client(), {.kind = api::Kind::Patch})).objects;
  ASSERT_THAT(patches, SizeIs(1));
  EXPECT_THAT(std::get<api::Patch>(patches.front()).spec.attributes, SizeIs(commands.size()));
}

TEST_P(Anywhere, ListsComeInPages) {
  for (int i = 0; i < 5; ++i) add_node(fmt::format("n{}", i), {});
  EXPECT_THAT(
      must(kube::list(plane.client(), {.kind = api::Kind::Node, .page_size = {.items = 2, .bytes = 1}})).objects,
      SizeIs(5));
}

TEST_P(Anywhere, WhatIsForbiddenIsUnknownAndNeverFree) {
  add_node("n1", gpus("n1", 1));
  const Outcome stranger = dray({"get", "--as", "stranger"});
  EXPECT_EQ(stranger.status, 1);
  EXPECT_THAT(stranger.err, AllOf(HasSubstr("forbidden"), HasSubstr("ask a cluster admin")));

  ASSERT_EQ(plane.kubectl({"create", "clusterrole", "slices", "--verb=list", "--resource=resourceslices,devicetaints"})
                .status,
            0);
  ASSERT_EQ(plane.kubectl({"create", "clusterrolebinding", "slices", "--clusterrole=slices", "--user=viewer"}).status,
            0);
  ASSERT_TRUE(eventually([&] { return dray({"get", "--as", "viewer"}).out.contains("Unknown"); }));
  EXPECT_EQ(dray({"who", "GPU-n1-0", "--as", "viewer"}).status, 1);
  EXPECT_THAT(dray({"cordon", "GPU-n1-0", "--as", "viewer"}).err, HasSubstr("cannot create resource \"devicetaints\""));
}

TEST_P(Everywhere, ADumpShowsWhatTheClusterShowsAndNoSecret) {
  add_node("n1", gpus("n1", 2));
  run({});
  set_budget(1);
  start_controller();
  must_dray({"cordon", "GPU-n1-1", "--reason", "yes"});
  Scratch files;
  const std::string kinds = std::string("resourceslices,resourceclaims,pods,pdb,nodes,devicetaints") +
                            (plane.client().version_of(api::Kind::Rule) ? ",devicetaintrules" : "");
  const std::string live = must_dray({"get", "-o", "json"});
  for (const char* format : {"json", "yaml"}) {
    const std::string dump = must_dray({"dump", "-o", format});
    EXPECT_THAT(dump, Not(HasSubstr("hunter2")));
    EXPECT_EQ(must_dray({"get", "-o", "json", "--from", files.write("dump", dump)}), live);
    const Outcome listed = plane.kubectl({"get", "-A", "-o", format, kinds});
    ASSERT_EQ(listed.status, 0) << listed;
    EXPECT_EQ(must_dray({"get", "-o", "json", "--from", files.write("listed", listed.out)}), live);
  }
}

}  // namespace
}  // namespace dray::test
