#include "kube/credentials.h"

#include <unistd.h>

#include "api/encoding/field.h"
#include "base/encoding.h"
#include "base/text.h"
#include "os/clock.h"
#include "os/files.h"
#include "os/subprocess.h"

namespace dray::kube {
namespace {

using namespace std::chrono_literals;

constexpr Duration longest_unattended_run = 1min;
constexpr Duration reread_files_after = 1min;
/// Credentials are renewed this long before they expire, so that none runs out on the way.
constexpr Duration expiry_margin = 10s;

struct ExpiringCredentials {
  Credentials credentials;
  std::optional<Time> expires;
};

std::string exec_info(const ExecPlugin& plugin, const Endpoint& endpoint, bool interactive) {
  json::object spec{{"interactive", interactive}};
  if (plugin.wants_cluster_info) {
    json::object cluster{{"server", endpoint.url}};
    api::set_if_any(cluster, "certificate-authority-data", json::string(encode_base64(endpoint.ca_pem)));
    api::set_if_any(cluster, "tls-server-name", json::string(endpoint.tls_server_name));
    api::set_if_any(cluster, "insecure-skip-tls-verify", endpoint.skip_verification);
    api::set_if_any(cluster, "proxy-url", json::string(endpoint.proxy));
    api::set_if_any(cluster, "disable-compression", endpoint.disables_compression);
    json::object config;
    api::restore(config, plugin.cluster_config);
    api::set_if_any(cluster, "config", std::move(config));
    spec["cluster"] = std::move(cluster);
  }
  return api::to_compact_json({{"apiVersion", plugin.api_version}, {"kind", "ExecCredential"}, {"spec", spec}});
}

ExpiringCredentials read_exec_credential(const api::Field& root) {
  const api::Field status = root["status"];
  ExpiringCredentials issued{.credentials = {.token = std::string(trim(status["token"].view())),
                                             .certificate_pem = status["clientCertificateData"].text(),
                                             .key_pem = status["clientKeyData"].text()},
                             .expires = status["expirationTimestamp"].time()};
  if (issued.credentials == Credentials{}) root.refuse("it has neither a token nor a client certificate");
  return issued;
}

Result<ExpiringCredentials> run_plugin(const ExecPlugin& plugin, const Endpoint& endpoint,
                                       std::optional<Duration> timeout, const std::stop_token& stop) {
  os::Program program = plugin.program;
  program.interactive = plugin.interactive != ExecPlugin::Interactive::Never && isatty(STDIN_FILENO) != 0;
  if (plugin.interactive == ExecPlugin::Interactive::Always && !program.interactive) {
    return fail(Fault::Rejected, "{} needs a terminal", program.arguments.front());
  }
  program.timeout = timeout || program.interactive ? timeout : longest_unattended_run;
  program.environment.set("KUBERNETES_EXEC_INFO", exec_info(plugin, endpoint, program.interactive));
  auto output = os::run_for_output(program, stop);
  if (failed_with(output, Fault::NotFound) && !plugin.install_hint.empty()) {
    output.error().message += fmt::format("\n{}", trim(plugin.install_hint));
  }
  const std::string text = DRAY_TRY(std::move(output));
  return within(fmt::format("the output of {}", program.arguments.front()), api::read_json(text, read_exec_credential));
}

/// Reads a secret's file again. If that is unreadable for a moment, while it is being rotated, the last value stays in
/// use.
const std::string& reread(Secret& secret) {
  if (secret.file.empty()) return secret.value;
  if (auto content = os::read_file(secret.file); content && !content->empty()) secret.value = *std::move(content);
  return secret.value;
}

}  // namespace

Result<Credentials> CredentialSource::get(const std::stop_token& stop) {
  const std::scoped_lock lock(mutex_);
  if (os::now() >= valid_until_) DRAY_TRY(refresh(stop));
  return cached_;
}

void CredentialSource::reject(const Credentials& credentials) {
  const std::scoped_lock lock(mutex_);
  if (credentials == cached_) valid_until_ = Time::min();
}

Result<> CredentialSource::refresh(const std::stop_token& stop) {
  ExpiringCredentials issued{.credentials = {.token = std::string(trim(reread(identity_.token))),
                                             .certificate_pem = reread(identity_.certificate),
                                             .key_pem = reread(identity_.key),
                                             .username = identity_.username,
                                             .password = identity_.password},
                             .expires = os::now() + reread_files_after};
  if (identity_.plugin && issued.credentials == Credentials{}) {
    auto result = run_plugin(*identity_.plugin, endpoint_, plugin_timeout_, stop);
    if (failed_with(result, Fault::Cancelled)) return std::unexpected(result.error());
    if (!result)
      return fail(Fault::Unauthenticated, "the kubeconfig's credential plugin failed: {}", result.error().message);
    issued = *std::move(result);
  }
  cached_ = std::move(issued.credentials);
  valid_until_ = issued.expires ? *issued.expires - expiry_margin : Time::max();
  return {};
}

}  // namespace dray::kube
