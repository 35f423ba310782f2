#include "cluster/scenario.h"

#include "base/lookup.h"
#include "base/text.h"
#include "kube/read.h"
#include "kube/write.h"
#include "os/environment.h"

namespace dray::test {

using api::Kind;

// The prefixes are the CTest names, one for each control plane.
INSTANTIATE_TEST_SUITE_P(Rules134, Everywhere, testing::Values(rules_134));
INSTANTIATE_TEST_SUITE_P(Rules134, WithRules, testing::Values(rules_134));
INSTANTIATE_TEST_SUITE_P(Taints134, Everywhere, testing::Values(taints_134));
INSTANTIATE_TEST_SUITE_P(Taints134, WithOverlays, testing::Values(taints_134));
INSTANTIATE_TEST_SUITE_P(Plain134, Everywhere, testing::Values(plain_134));
INSTANTIATE_TEST_SUITE_P(Plain134, Anywhere, testing::Values(plain_134));
INSTANTIATE_TEST_SUITE_P(Plain132, Everywhere, testing::Values(plain_132));
INSTANTIATE_TEST_SUITE_P(Plain132, WithOverlays, testing::Values(plain_132));
INSTANTIATE_TEST_SUITE_P(Plain132, AgainstTheScheduler, testing::Values(plain_132));
INSTANTIATE_TEST_SUITE_P(Plain134, AgainstTheScheduler, testing::Values(plain_134));
INSTANTIATE_TEST_SUITE_P(Rules134, AgainstTheScheduler, testing::Values(rules_134));
INSTANTIATE_TEST_SUITE_P(Shares134, AgainstTheScheduler, testing::Values(Profile{"shares", "1.34.3"}));
INSTANTIATE_TEST_SUITE_P(Rules134, OnNodes, testing::Values(rules_134));
INSTANTIATE_TEST_SUITE_P(Deaf134, WithADeafScheduler, testing::Values(Profile{"deaf", "1.34.3"}));
INSTANTIATE_TEST_SUITE_P(Deaf134Overlays, WithADeafScheduler,
                         testing::Values(Profile{"deaf", "1.34.3", "--use-rules=false"}));

unsigned test_seed() {
  return static_cast<unsigned>(parse_integer(os::Environment::of_process()["DRAY_SEED"]).value_or(1));
}

void Scenario::SetUp() {
  plane.install();
  earlier_writes_ = plane.writes().size();
  if (std::string_view(GetParam().features) == "no-dra") return;
  plane.create(fmt::format("{{apiVersion: resource.k8s.io/{}, kind: DeviceClass, metadata: {{name: gpu}}, spec: {{}}}}",
                           must(plane.client().version_of(Kind::DeviceClass))));
}

void Scenario::TearDown() {
  if (controller && HasFailure()) std::cerr << "controller: " << controller->so_far();
  // That is how a service account's token starts.
  EXPECT_THAT(controller ? controller->so_far().err : "", Not(HasSubstr("eyJhbGci")));
  controller.reset();
  plane.reset();
}

void Scenario::add_node(const std::string& name, std::vector<api::Device> devices) {
  must(plane.client().send({.method = "POST",
                            .path = "/api/v1/nodes",
                            .body = fmt::format(R"({{"metadata": {{"name": "{0}", "labels": {{"host": "{0}"}}}},
      "status": {{"allocatable": {{"pods": "500"}}, "conditions": [{{"type": "Ready", "status": "True"}}]}}}})",
                                                name)}));
  if (!devices.empty()) publish(slice(name, std::move(devices)));
}

void Scenario::publish(const api::Slice& slice) {
  api::Slice next = slice;
  if (const auto old = kube::get(plane.client(), api::id_of(slice))) next.meta = api::meta_of(*old);
  must(kube::perform(plane.client(), api::Put{next}));
}

void Scenario::remove(const api::ObjectId& id) {
  must(plane.client().send({.method = "DELETE", .path = must(kube::path_of(plane.client(), id.kind, id.ref))}));
}

void Scenario::deploy(const Workload& w) {
  const std::string version = must(plane.client().version_of(Kind::Claim));
  const std::string fields = fmt::format("deviceClassName: gpu, {}", w.request);
  const std::string devices = fmt::format("{{devices: {{requests: [{{name: gpu, {}}}]}}}}",
                                          version == "v1beta1" ? fields : "exactly: {" + fields + "}");
  const std::string meta =
      fmt::format("metadata: {{name: {0}, namespace: {1}, labels: {{app: {0}, {2}}}}}", w.name, w.ns, w.labels);
  const std::string kind = w.shared ? "ResourceClaim" : "ResourceClaimTemplate";
  const std::string pod = fmt::format(
      "{}, spec: {{resourceClaims: [{{name: gpu, r{}Name: {}}}], containers: [{{name: main, image: "
      "'dray.test/busybox:1', env: [{{name: KEY, "
      "value: hunter2}}], resources: {{claims: [{{name: gpu}}]}}}}], {}}}",
      meta, kind.substr(1), w.name, w.spec);
  const std::string replicas = w.kind == "Deployment" ? fmt::format("replicas: {}, ", w.replicas) : "";
  plane.create(fmt::format("{{apiVersion: resource.k8s.io/{}, kind: {}, {}, spec: {}}}\n---\n", version, kind, meta,
                           w.shared ? devices : "{spec: " + devices + "}") +
               (w.kind == "Pod" ? fmt::format("{{apiVersion: v1, kind: Pod, {}}}", pod)
                                : fmt::format("{{apiVersion: apps/v1, kind: {}, {}, spec: {{{}selector: {{matchLabels: "
                                              "{{app: {}}}}}, template: {{{}}}}}}}",
                                              w.kind, meta, replicas, w.name, pod)));
}

void Scenario::run(const Workload& workload) {
  const auto expected = running().size() + static_cast<std::size_t>(workload.replicas);
  deploy(workload);
  if (!eventually([&] { return running().size() == expected; }, 60s))
    throw std::runtime_error(workload.name + " does not start:\n" + events());
}

void Scenario::set_budget(int max_unavailable) {
  const Outcome applied = plane.kubectl(
      {"apply", "-f", "-"},
      fmt::format(
          "---\n{{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {{name: app-budget, namespace: ml}}, "
          "spec: {{maxUnavailable: {}, selector: {{matchLabels: {{app: app}}}}}}}}",
          max_unavailable));
  ASSERT_EQ(applied.status, 0) << applied;
  ASSERT_TRUE(eventually([&] {
    return plane.kubectl({"get", "pdb", "-n", "ml", "-o", "jsonpath={..status.observedGeneration}"}).out ==
           plane.kubectl({"get", "pdb", "-n", "ml", "-o", "jsonpath={..generation}"}).out;
  }));
}

void Scenario::patch(std::string_view kind_and_name, std::string_view json_patch) {
  const Outcome patched =
      plane.kubectl({"patch", "-n", "ml", std::string(kind_and_name), "--type=merge", "-p", std::string(json_patch)});
  ASSERT_EQ(patched.status, 0) << patched;
}

std::unique_ptr<Process> Scenario::start(std::vector<std::string> arguments) {
  const std::string& command = arguments.front();
  const std::string account = command == "controller" || command == "cleanup" ? "dray-" + command : "dray-operator";
  const bool needs_admin = (is_admin && command != "controller") || contains(arguments, "--as");
  const std::string kubeconfig = needs_admin ? plane.file("audited") : plane.kubeconfig_of(account);
  arguments.insert(arguments.begin(), DRAY_PROGRAM);
  return std::make_unique<Process>(std::move(arguments), api::Named<std::string>{{"KUBECONFIG", kubeconfig}});
}

std::string Scenario::must_dray(std::vector<std::string> arguments) {
  const std::string line = join(arguments, " ");
  const Outcome outcome = dray(std::move(arguments));
  if (outcome.status != 0) throw std::runtime_error(fmt::format("dray {}: {}", line, testing::PrintToString(outcome)));
  return outcome.out;
}

void Scenario::start_controller(std::vector<std::string> flags) {
  flags.insert(flags.begin(), {"controller", GetParam().flag, "--metrics-address", "127.0.0.1:0",
                               "--leader-elect-lease-duration", "4s"});
  controller = start(std::move(flags));
  if (!eventually([&] { return controller->so_far().err.contains("enforcing taints through"); })) {
    throw std::runtime_error("the controller does not start: " + controller->so_far().err);
  }
}

fleet::Fleet Scenario::snapshot() {
  std::vector<api::Update> updates;
  for (const Kind kind : {Kind::Slice, Kind::Claim, Kind::Pod, Kind::Node, Kind::Rule, Kind::DeviceTaint}) {
    auto listed = kube::list(plane.client(), {.kind = kind, .keep = fleet::is_relevant});
    if (!failed_with(listed, Fault::NotServed))
      updates.emplace_back(api::Listing{kind, must(std::move(listed)).objects});
  }
  fleet::Fleet fleet;
  fleet.apply(std::move(updates));
  return fleet;
}

std::vector<std::string> Scenario::allocated() {
  std::vector<std::string> devices;
  for (const api::Object& claim : must(kube::list(plane.client(), {.kind = Kind::Claim})).objects) {
    for (const api::Allocation& each : std::get<api::Claim>(claim).allocations)
      devices.push_back(each.device.short_text());
  }
  std::ranges::sort(devices);
  return devices;
}

testing::AssertionResult Scenario::allocates(const std::vector<std::string>& devices, Duration within) {
  if (eventually([&] { return allocated() == devices; }, within)) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "allocated instead: " << join(allocated(), ", ") << "\n" << events();
}

std::set<std::string> Scenario::running() {
  std::set<std::string> uids;
  for (const api::Object& object :
       must(kube::list(plane.client(), {.kind = Kind::Pod, .keep = fleet::is_relevant})).objects) {
    const auto& each = std::get<api::Pod>(object);
    // A driver's own pods reach the devices directly, and start whenever their DaemonSet gets to them.
    const bool is_drivers = api::daemon_set_of(each) && each.claims.empty() && each.plugin_uses.empty();
    if (each.ready && !each.meta.deleting && !is_drivers) uids.insert(each.meta.uid);
  }
  return uids;
}

api::DeviceTaint Scenario::the_taint() {
  const auto taints = must(kube::list(plane.client(), {.kind = Kind::DeviceTaint})).objects;
  return taints.size() == 1 ? std::get<api::DeviceTaint>(taints.front()) : api::DeviceTaint{};
}

std::vector<std::string> Scenario::traces() {
  const fleet::Fleet fleet = snapshot();
  std::vector<std::string> names;
  for (const auto& [name, rule] : fleet.rules()) {
    if (rule.meta.made_by_dray()) names.push_back(name);
  }
  for (const auto& [pool_key, pool] : fleet.pools()) {
    for (const auto& overlay : pool.overlay) names.push_back(overlay->meta.name);
  }
  for (const auto& [name, each] : fleet.nodes()) {
    if (find_by(each.taints, api::keys::fence, &api::Taint::key)) names.push_back(name);
  }
  return names;
}

std::vector<std::string> Scenario::writes() {
  std::vector<std::string> all = plane.writes();
  all.erase(all.begin(), all.begin() + static_cast<std::ptrdiff_t>(earlier_writes_));
  return all;
}

std::size_t Scenario::count_writes(std::string_view which) {
  return static_cast<std::size_t>(std::ranges::count(writes(), which));
}

std::string Scenario::events() {
  return plane
      .kubectl(
          {"get", "events", "-A", "--no-headers", "-o", "custom-columns=K:.involvedObject.kind,R:.reason,M:.message"})
      .out;
}

Result<std::string> Scenario::scrape(const std::string& path) const {
  return test::scrape(*controller, "/readyz on ", path);
}

}  // namespace dray::test
