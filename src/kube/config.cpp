#include "kube/config.h"

#include <ranges>

#include "api/encoding/yaml.h"
#include "base/encoding.h"
#include "base/lookup.h"
#include "base/text.h"
#include "kube/url.h"
#include "os/environment.h"
#include "os/files.h"

namespace dray::kube {
namespace {

namespace fs = std::filesystem;
using api::Field;

struct File {
  fs::path path;
  json::value content;
};

/// Kubeconfig files in order of precedence.
class Kubeconfig {
 public:
  explicit Kubeconfig(std::vector<File> files) : files_(std::move(files)) {}

  /// The current-context of the first file that sets one; empty if none does.
  [[nodiscard]] Result<std::string> current_context() const {
    for (const File& file : files_) {
      std::string name = DRAY_TRY(read(file, [](const Field& root) { return root["current-context"].loose_text(); }));
      if (!name.empty()) return name;
    }
    return "";
  }

  [[nodiscard]] std::unexpected<Error> no_context() const {
    return fail(Fault::BadInput, "{} sets no current-context; choose one with --context{}", paths(),
                known_names_hint("context"));
  }

  /// Reads the first cluster, user or context of this name. The reader also gets the folder that paths start from.
  template <class Read, class T = std::invoke_result_t<Read, const Field&, const fs::path&>>
  [[nodiscard]] Result<T> entry(const std::string& type, const std::string& name, Read reader) const {
    for (const File& file : files_) {
      auto found = DRAY_TRY(read(file, [&](const Field& root) -> std::optional<T> {
        for (const Field& each : root[type + "s"].items()) {
          if (each["name"].loose_text() == name) return reader(each[type], file.path.parent_path());
        }
        return std::nullopt;
      }));
      if (found) return *std::move(found);
    }
    return fail(Fault::BadInput, "{} has no {} \"{}\"{}", paths(), type, name, known_names_hint(type));
  }

 private:
  template <class Read, class T = std::invoke_result_t<Read, const Field&>>
  static Result<T> read(const File& file, Read reader) {
    return within("kubeconfig " + file.path.string(), api::read_fields(file.content, reader));
  }

  [[nodiscard]] std::string paths() const {
    return "kubeconfig " + join(files_, ":", [](const File& file) { return file.path.string(); });
  }

  [[nodiscard]] std::string known_names_hint(const std::string& type) const {
    std::vector<std::string> names;
    for (const File& file : files_) {
      // This only decorates another error, so a malformed list adds nothing.
      std::ignore = read(file, [&](const Field& root) {
        for (const Field& each : root[type + "s"].items()) names.push_back(each["name"].loose_text());
      });
    }
    return names.empty() ? "" : fmt::format(" (it has: {})", join_some(std::move(names), ", ", 8));
  }

  std::vector<File> files_;
};

/// Reads the inline field KEY-data if it is set, and else the file that the field KEY names.
Secret read_secret(const Field& entry, const std::string& key, const fs::path& folder) {
  if (const Field data = entry[key + "-data"]; !data.view().empty())
    return {.value = data.unwrap(decode_base64(data.view()))};
  if (entry[key].view().empty()) return {};
  Secret secret{.file = folder / entry[key].view()};
  secret.value = entry[key].unwrap(os::read_file(secret.file));
  return secret;
}

struct Cluster {
  Endpoint endpoint;
  api::UnknownFields plugin_config;
};

Cluster read_cluster(const Field& field, const fs::path& folder) {
  Cluster cluster{.endpoint = {.url = field.required("server"),
                               .ca_pem = read_secret(field, "certificate-authority", folder).value,
                               .skip_verification = field["insecure-skip-tls-verify"].flag(),
                               .tls_server_name = field["tls-server-name"].text(),
                               .proxy = field["proxy-url"].text(),
                               .disables_compression = field["disable-compression"].flag()}};
  cluster.endpoint.url = field["server"].unwrap(parse_url(cluster.endpoint.url)).text();
  for (const Field& extension : field["extensions"].items()) {
    if (extension["name"].view() == "client.authentication.k8s.io/exec")
      cluster.plugin_config = extension["extension"].rest({});
  }
  return cluster;
}

ExecPlugin read_plugin(const Field& field, const fs::path& folder, os::Environment environment) {
  constexpr std::array<std::string_view, 3> modes{"Never", "IfAvailable", "Always"};
  const std::string command = field.required("command");
  for (const Field& variable : field["env"].items())
    environment.set(variable.required("name"), variable["value"].loose_text());
  ExecPlugin plugin{
      .api_version = field.required("apiVersion"),
      .program = {.arguments = field["args"].list(&Field::loose_text), .environment = std::move(environment)},
      .interactive = enum_named<ExecPlugin::Interactive>(modes, field["interactiveMode"].view())
                         .value_or(ExecPlugin::Interactive::IfAvailable),
      .install_hint = field["installHint"].text(),
      .wants_cluster_info = field["provideClusterInfo"].flag()};
  auto& arguments = plugin.program.arguments;
  arguments.insert(arguments.begin(), command.contains('/') ? (folder / command).string() : command);
  return plugin;
}

Identity read_user(const Field& field, const fs::path& folder, const os::Environment& environment) {
  Identity identity{.token = read_secret(field, "tokenFile", folder),
                    .certificate = read_secret(field, "client-certificate", folder),
                    .key = read_secret(field, "client-key", folder),
                    .username = field["username"].loose_text(),
                    .password = field["password"].loose_text(),
                    .as_user = field["as"].text(),
                    .as_uid = field["as-uid"].loose_text(),
                    .as_groups = field["as-groups"].texts(),
                    .as_user_extra = field["as-user-extra"].named(
                        [](const Field& values) { return values.list(&Field::loose_text); })};
  if (identity.token.file.empty()) identity.token.value = field["token"].loose_text();
  if (identity.certificate.value.empty() != identity.key.value.empty()) {
    field.refuse("a client certificate and its key must be given together");
  }
  if (const Field exec = field["exec"]) identity.plugin = read_plugin(exec, folder, environment);
  if (const Field provider = field["auth-provider"]) {
    identity.token = {.value = provider["config"]["id-token"].text()};
    if (identity.token.value.empty()) provider.refuse("not supported; switch this user to an exec plugin");
  }
  return identity;
}

struct Context {
  std::string cluster;
  std::string user;
  std::string ns;
};

Context read_context(const Field& field, const fs::path& /*folder*/) {
  return {field["cluster"].loose_text(), field["user"].loose_text(), field["namespace"].loose_text()};
}

Result<Context> choose_context(const Kubeconfig& files, const ConfigFlags& flags) {
  std::string name = flags.context;
  if (name.empty()) name = DRAY_TRY(files.current_context());
  if (name.empty() && flags.cluster.empty() && flags.server.empty()) return files.no_context();
  Context context;
  if (!name.empty()) context = DRAY_TRY(files.entry("context", name, read_context));
  if (!flags.cluster.empty()) context.cluster = flags.cluster;
  if (!flags.user.empty()) context.user = flags.user;
  return context;
}

Result<Config> from_kubeconfig(const Kubeconfig& files, const ConfigFlags& flags, const os::Environment& environment) {
  const Context context = DRAY_TRY(choose_context(files, flags));
  Cluster cluster;
  if (!context.cluster.empty() || flags.server.empty())
    cluster = DRAY_TRY(files.entry("cluster", context.cluster, read_cluster));
  Config config{.endpoint = cluster.endpoint};
  if (!context.ns.empty()) config.ns = context.ns;
  if (!context.user.empty()) {
    config.identity = DRAY_TRY(files.entry("user", context.user, [&](const Field& field, const fs::path& folder) {
      return read_user(field, folder, environment);
    }));
  }
  if (config.identity.plugin) config.identity.plugin->cluster_config = cluster.plugin_config;
  return config;
}

Result<Config> from_service_account(const fs::path& folder, const os::Environment& environment) {
  const std::string host = environment["KUBERNETES_SERVICE_HOST"];
  const std::string port = environment["KUBERNETES_SERVICE_PORT"];
  Config config{.identity = {.token = {.file = folder / "token"}}};
  config.endpoint.url = Url{"https", host.contains(':') ? "[" + host + "]" : host, port.empty() ? "443" : port}.text();
  config.endpoint.ca_pem = DRAY_TRY(os::read_file(folder / "ca.crt"));
  config.identity.token.value = DRAY_TRY(os::read_file(config.identity.token.file));
  if (const auto ns = os::read_file(folder / "namespace")) config.ns = trim(*ns);
  return config;
}

std::vector<std::string> candidate_paths(const ConfigFlags& flags, const os::Environment& environment) {
  if (!flags.kubeconfig.empty()) return {flags.kubeconfig};
  std::vector<std::string> paths;
  const std::string list = environment["KUBECONFIG"];
  for (const std::string_view path : split(list, ':')) {
    if (!path.empty()) paths.emplace_back(path);
  }
  if (paths.empty()) paths.push_back(environment["HOME"] + "/.kube/config");
  return paths;
}

Result<Config> find_config(const ConfigFlags& flags, const os::Environment& environment) {
  const std::vector<std::string> paths = candidate_paths(flags, environment);
  std::vector<File> files;
  for (const std::string& path : paths) {
    auto content = os::read_file(path);
    if (failed_with(content, Fault::NotFound) && flags.kubeconfig.empty()) continue;
    std::string text = DRAY_TRY(std::move(content));
    auto documents = DRAY_TRY(within("kubeconfig " + path, api::parse_documents(std::move(text))));
    if (!documents.empty()) files.push_back({.path = fs::absolute(path), .content = std::move(documents.front())});
  }
  if (!files.empty()) return from_kubeconfig(Kubeconfig(std::move(files)), flags, environment);
  const bool names_an_entry = !flags.context.empty() || !flags.cluster.empty() || !flags.user.empty();
  // This comes first so that the pod's own token is never sent to another server.
  if (!names_an_entry && !flags.server.empty()) return Config{};
  if (flags.kubeconfig.empty() && !names_an_entry && !environment["KUBERNETES_SERVICE_HOST"].empty()) {
    return within("in-cluster credentials", from_service_account(flags.service_account, environment));
  }
  return fail(
      Fault::BadInput,
      "no cluster to talk to: {} is missing or empty. Set KUBECONFIG or --kubeconfig, or read a dump with --from",
      join(paths, ", "));
}

Result<> override_endpoint(Endpoint& endpoint, const ConfigFlags& flags) {
  if (!flags.server.empty()) {
    endpoint.url = DRAY_TRY(within("--server", parse_url(flags.server))).text();
    endpoint.tls_server_name.clear();  // That name belongs to the kubeconfig's server.
  }
  if (!flags.certificate_authority.empty()) {
    endpoint.ca_pem = DRAY_TRY(within("--certificate-authority", os::read_file(flags.certificate_authority)));
    endpoint.skip_verification = false;
  }
  return {};
}

Result<> override_identity(Identity& identity, const ConfigFlags& flags) {
  if (!flags.token.empty()) identity.token = {.value = flags.token};
  if (!flags.as_user.empty()) identity.as_user = flags.as_user;
  if (!flags.as_uid.empty()) identity.as_uid = flags.as_uid;
  if (!flags.as_groups.empty()) identity.as_groups = flags.as_groups;
  const bool has_details = !identity.as_uid.empty() || !identity.as_groups.empty() || !identity.as_user_extra.empty();
  if (has_details && identity.as_user.empty()) {
    return fail(
        Fault::BadInput,
        "a UID, groups or extra fields can be impersonated only with a user; add --as, or \"as\" in the kubeconfig");
  }
  return {};
}

Result<Config> configure(const ConfigFlags& flags, const os::Environment& environment) {
  Config config = DRAY_TRY(find_config(flags, environment));
  DRAY_TRY(override_endpoint(config.endpoint, flags));
  DRAY_TRY(override_identity(config.identity, flags));
  const Url url = DRAY_TRY(parse_url(config.endpoint.url));
  if (config.endpoint.proxy.empty()) config.endpoint.proxy = proxy_for(url, environment);
  return config;
}

}  // namespace

Result<Config> load_config(const ConfigFlags& flags, const os::Environment& environment) {
  Result<Config> config = configure(flags, environment);
  if (!config) config.error().fault = Fault::BadInput;
  return config;
}

}  // namespace dray::kube
