#include "cluster/control_plane.h"

#include "api/encoding/yaml.h"
#include "base/text.h"
#include "kube/read.h"
#include "os/files.h"
#include "support/fields.h"
#include "support/simulated_kubelet.h"
#include "support/testing.h"

namespace dray::test {

constexpr std::array own_kinds{api::Kind::Repair,       api::Kind::DeviceTaint, api::Kind::Patch,
                               api::Kind::Upgrade,      api::Kind::Inventory,   api::Kind::PluginReport,
                               api::Kind::HealthReport, api::Kind::CardHistory};

ControlPlane& ControlPlane::with(const Profile& profile) {
  static api::Named<ControlPlane> running;
  const auto [entry, is_new] = running.try_emplace(testing::PrintToString(profile), profile);
  // Their threads must end before OpenSSL does, which has by now asked to be shut down at the exit too.
  if (is_new) std::ignore = std::atexit([] { running.clear(); });
  return entry->second;
}

ControlPlane::ControlPlane(const Profile& profile)
    : undertaker_(fmt::format("'{}/scripts/control-plane' down '{}'", DRAY_SOURCE_DIR, file(""))) {
  output_of(run_script("control-plane", {"up", file(""), profile.features, profile.version}));
  config_ = must(kube::load_config({.kubeconfig = file("kubeconfig")}, {}));
  client_ = std::make_unique<kube::Client>(config_, kube::ClientOptions{.qps = 1000, .burst = 1000});
  kubelet_ = std::jthread([this](const std::stop_token& stop) { simulate_kubelet(config_, stop); });
  create(
      "{apiVersion: v1, kind: Namespace, metadata: {name: ml, labels: {resource.kubernetes.io/admin-access: 'true', "
      "resource.k8s.io/admin-access: 'true'}}}");
  create("{apiVersion: v1, kind: Namespace, metadata: {name: web}}");
}

Outcome ControlPlane::kubectl(std::vector<std::string> arguments, std::string_view input) const {
  arguments.insert(arguments.begin(), file("bin/kubectl"));
  return Process(std::move(arguments), {{"KUBECONFIG", file("kubeconfig")}, {"KUBECACHEDIR", file("cache")}}, input)
      .wait();
}

std::unique_ptr<Process> ControlPlane::start_shell(const std::string& command) const {
  const std::string path = fmt::format("PATH=$(dirname '{}'):'{}':$PATH; ", DRAY_PROGRAM, file("bin"));
  return std::make_unique<Process>(std::vector<std::string>{"/bin/bash", "-c", path + command},
                                   api::Named<std::string>{{"KUBECONFIG", file("kubeconfig")}});
}

void ControlPlane::create(std::string_view yaml) const {
  output_of(kubectl({"create", "--validate=false", "-f", "-"}, fmt::format("---\n{}", yaml)));
}

void ControlPlane::install_accounts() {
  has_accounts_ = run_script("helm", {"version"}).status == 0;
  if (!*has_accounts_) {
    std::cout << "NOTE: there is no Helm, so dray runs as an admin and the chart's roles are not tested\n";
    return;
  }
  create("{apiVersion: v1, kind: Namespace, metadata: {name: dray-system}}");
  const std::string folder = DRAY_SOURCE_DIR "/deploy/chart";
  const std::string chart = output_of(
      run_script("helm", {"template", "dray", folder, "-n", "dray-system", "--set",
                          "image.registry=none,controller.autoRepair.action=reboot,controller.restoreSlices=true",
                          "--set", "controller.repairDrivers={gpu.nvidia.com}", "--no-hooks"}));
  json::array objects;
  for (json::value& each : must(api::parse_yaml(chart))) {
    if (each.is_object() && !contains(std::array{"Deployment", "DaemonSet"}, Fields(each)["kind"].view()))
      objects.push_back(std::move(each));
  }
  create(api::to_compact_json({{"apiVersion", "v1"}, {"kind", "List"}, {"items", objects}}));
  output_of(kubectl({"create", "serviceaccount", "dray-operator", "-n", "dray-system"}));
  output_of(kubectl({"create", "clusterrolebinding", "operator", "--clusterrole=dray-operator",
                     "--serviceaccount=dray-system:dray-operator"}));
}

std::string ControlPlane::kubeconfig_of(const std::string& account, const std::string& node) {
  if (has_accounts_ != true) return file("audited");
  const std::string name = fmt::format("plane/{}.{}", account, node);
  if (node.empty() && std::filesystem::exists(scratch_.path(name))) return scratch_.path(name);
  std::vector<std::string> request{"create", "token", account, "-n", "dray-system", "--duration=24h"};
  if (!node.empty()) request.insert(request.end(), {"--bound-object-kind=Node", "--bound-object-name", node});
  return scratch_.write(
      name,
      fmt::format("current-context: c\ncontexts: [{{name: c, context: {{cluster: k, user: u}}}}]\nusers: [{{name: u, "
                  "user: {{token: '{}'}}}}]\n"
                  "clusters: [{{name: k, cluster: {{server: '{}', certificate-authority: certs/apiserver.crt}}}}]",
                  trim(output_of(kubectl(request))), config_.endpoint.url));
}

void ControlPlane::install() {
  if (!has_accounts_) install_accounts();
  client_->rediscover(api::Kind::DeviceTaint);
  if (client_->version_of(api::Kind::DeviceTaint) && client_->version_of(api::Kind::Patch)) return;
  output_of(kubectl({"apply", "-f", DRAY_SOURCE_DIR "/deploy/crds"}));
  const auto served = [&] {
    client_->rediscover(api::Kind::DeviceTaint);
    return std::ranges::all_of(own_kinds,
                               [&](api::Kind kind) { return kube::list(*client_, {.kind = kind}).has_value(); });
  };
  if (!eventually(served)) throw std::runtime_error("the CRDs are not served");
}

std::vector<json::value> ControlPlane::audit_log() const {
  std::string log = os::read_file(file("audit.log")).value_or("");
  log.erase(log.rfind('\n') + 1);
  return must(api::parse_json_sequence(log));
}

std::vector<std::string> ControlPlane::writes() const {
  std::vector<std::string> lines;
  for (const json::value& entry : audit_log()) {
    const Fields event(entry);
    const std::string resource = event["objectRef"]["resource"].text();
    const std::string sub = event["objectRef"]["subresource"].text();
    if (event["requestURI"].view().contains("dryRun") ||
        contains(std::array{"selfsubjectreviews", "leases", "nodeinventories", "cardhistories"}, resource))
      continue;
    lines.push_back(fmt::format("{} {}{}{}", event["verb"].view(), resource, sub.empty() ? "" : "/", sub));
  }
  return lines;
}

void ControlPlane::reset() const {
  using api::Kind;
  const auto clear = [&](const Result<std::string>& path) {
    if (path) std::ignore = client_->send({.method = "DELETE", .path = *path + "?gracePeriodSeconds=0"});
  };
  const auto all_of = [&](Kind kind) { return kube::list(*client_, {.kind = kind}).value_or(kube::Listed{}).objects; };
  // The claim controller of 1.32 is not woken by a change to a claim. One that is deleted just as that controller
  // releases it keeps its finalizer for good.
  const auto release = [&](const api::Claim& claim) {
    std::ignore = client_->send({.method = "PATCH",
                                 .path = must(kube::path_of(*client_, Kind::Claim, claim.meta.ref())),
                                 .body = R"({"metadata": {"finalizers": null}})"});
  };
  const auto swept = [&] {
    std::ignore = client_->send({.method = "DELETE",
                                 .path = "/apis/admissionregistration.k8s.io/v1/"
                                         "validatingadmissionpolicybindings?labelSelector=app.kubernetes.io/"
                                         "component%20notin%20(agent,agent-reports)"});
    for (const std::string ns : {"ml", "web"}) {
      for (const char* kind : {"deployments", "replicasets", "daemonsets", "controllerrevisions"})
        clear(fmt::format("/apis/apps/v1/namespaces/{}/{}", ns, kind));
      for (const Kind kind :
           {Kind::Job, Kind::Pod, Kind::Budget, Kind::Claim, Kind::ClaimTemplate, Kind::VolumeClaim, Kind::Event}) {
        clear(kube::path_of(*client_, kind, {.ns = ns}));
      }
    }
    for (const Kind kind : own_kinds) clear(kube::path_of(*client_, kind, {}));
    for (const Kind kind : {Kind::Rule, Kind::Slice, Kind::DeviceClass, Kind::Node})
      clear(kube::path_of(*client_, kind, {}));
    std::ignore = client_->send(
        {.method = "DELETE", .path = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/dray-controller"});
    if (!all_of(Kind::Pod).empty()) return false;
    const auto claims = all_of(Kind::Claim);
    for (const api::Object& claim : claims) release(std::get<api::Claim>(claim));
    return claims.empty();
  };
  if (eventually(swept) && eventually(swept)) return;
  throw std::runtime_error("the cluster cannot be emptied of:\n" +
                           kubectl({"get", "pods,resourceclaims", "-A", "-o", "yaml"}).out);
}

}  // namespace dray::test
