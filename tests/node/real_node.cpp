#include "node/real_node.h"

#include "base/text.h"
#include "kube/read.h"
#include "kubelet/pod_resources.h"
#include "os/files.h"

namespace dray::test {
namespace {

/// The last lines of kubelet's log about errors and devices. More would bury the failure itself.
std::string device_log_tail(std::string_view log) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(log, '\n')) {
    if (line.starts_with('E') || line.contains("resourceName=") || line.contains("admission"))
      lines.push_back(fmt::format("kubelet: {}\n", line.substr(0, 240)));
  }
  if (lines.size() > 20) lines.erase(lines.begin(), lines.end() - 20);
  return join(lines, "");
}

}  // namespace

void OnARealNode::SetUp() {
  if (const Outcome check = run_script("node", {"check"}); check.status != 0) GTEST_SKIP() << check.err;
  Scenario::SetUp();
  undertaker_.emplace(fmt::format("'{}/scripts/node' down '{}'", DRAY_SOURCE_DIR, folder_));
  output_of(run_script("node", {"up", folder_, plane.file("kubeconfig"), real_node, GetParam().version}));
  // One at a time: kubectl heeds only the last --for.
  for (const char* state : {"--for=create", "--for=condition=Ready"})
    output_of(plane.kubectl({"wait", state, "--timeout=60s", fmt::format("node/{}", real_node)}));
}

void OnARealNode::TearDown() {
  if (HasFailure()) std::cerr << events() << device_log_tail(os::read_file(folder_ + "/kubelet.log").value_or(""));
  undertaker_.reset();
  Scenario::TearDown();
}

void OnARealNode::restart_kubelet(const std::string& signal) {
  const auto stamp = [&] {
    std::error_code missing;
    return std::filesystem::last_write_time(kubelet_file("device-plugins/kubelet.sock"), missing);
  };
  const auto before = stamp();
  output_of(run_script("node", {"restart-kubelet", folder_, signal}));
  if (!eventually([&] { return stamp() > before; })) throw std::runtime_error("kubelet does not come back");
}

void OnARealNode::run_on_node(const std::string& command) const {
  output_of(run_script("node", {"exec", folder_, "sh", "-ec", command}));
}

void OnARealNode::start_agent(std::vector<std::string> flags) {
  flags.insert(flags.begin(), {"--device-plugin-dir", kubelet_file("device-plugins"), "--pod-resources-kubelet-socket",
                               kubelet_file("pod-resources/kubelet.sock")});
  agent.start(std::move(flags));
}

bool OnARealNode::shows_allocatable(const std::string& resource, std::size_t count) {
  return eventually([&] {
    auto held = kubelet::list_allocatable(kubelet_file("pod-resources/kubelet.sock"));
    auto node = std::get<api::Node>(must(kube::get(plane.client(), {api::Kind::Node, {"", real_node}})));
    return held && (*held)[resource].size() == count &&
           node.allocatable[resource] == must(Quantity::parse(std::to_string(count)));
  });
}

std::string OnARealNode::pod_field(const std::string& name, const std::string& path) const {
  return plane.kubectl({"get", "pod", "-n", "ml", name, "-o", "jsonpath={" + path + "}"}).out;
}

std::string OnARealNode::container_of(const std::string& pod) {
  std::string id;
  const auto has_started = [&] {
    id = pod_field(pod, ".status.containerStatuses[?(@.state.running)].containerID");
    return !id.empty();
  };
  if (!eventually(has_started, 60s)) throw std::runtime_error(pod + " does not start: " + pod_field(pod, ".status"));
  return id.substr(id.rfind('/') + 1);
}

bool OnARealNode::is_running(const std::string& container) const {
  const std::string tasks = output_of(run_script("node", {"exec", folder_, "ctr", "-n", "k8s.io", "tasks", "list"}));
  return std::ranges::any_of(split(tasks, '\n'), [&](std::string_view line) {
    return line.starts_with(container) && line.contains("RUNNING");
  });
}

std::string OnARealNode::variables_of(const std::string& container) const {
  return output_of(run_script(
      "node", {"exec", folder_, "ctr", "-n", "k8s.io", "tasks", "exec", "--exec-id", "env", container, "env"}));
}

void OnARealNode::delete_pod(const std::string& name) const {
  output_of(plane.kubectl({"delete", "pod", "-n", "ml", name}));
}

}  // namespace dray::test
