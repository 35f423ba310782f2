// `why` against the real scheduler, for pods that ask device plugins. Each case has nodes of its own.

#include <random>

#include "base/text.h"
#include "cluster/scenario.h"
#include "cluster/scheduling.h"
#include "explain/why/why.h"
#include "kube/read.h"

namespace dray::test {
namespace {

using api::Kind;
using explain::Answer;

/// Objects in YAML's flow style.
struct PluginCase {
  std::vector<std::string> nodes;
  std::vector<std::string> tenants;
  std::string pod;
};

class PluginCaseGenerator {
 public:
  explicit PluginCaseGenerator(unsigned seed) : random_(seed) {}

  PluginCase next(const std::string& name) {
    PluginCase made;
    for (unsigned index = 1 + below(3); index > 0; --index) {
      const std::string node_name = fmt::format("{}-n{}", name, index);
      made.nodes.push_back(any_node(node_name, name));
      for (unsigned tenant = below(3); tenant > 0; --tenant)
        made.tenants.push_back(any_pod(fmt::format("{}-t{}", node_name, tenant), "nodeName: " + node_name));
    }
    const std::string model = choose({"", "", "", "nvidia.com/gpu.product: H100", "nvidia.com/gpu.product: H10"});
    const std::string toleration = choose({"", "{key: nvidia.com/gpu, operator: Exists}"});
    made.pod = any_pod(name, fmt::format("nodeSelector: {{case: {}, {}}}, tolerations: [{}]", name, model, toleration));
    return made;
  }

 private:
  unsigned below(unsigned limit) { return static_cast<unsigned>(random_() % limit); }
  std::string choose(const std::vector<std::string>& choices) { return choices[random_() % choices.size()]; }

  std::string any_node(const std::string& node_name, const std::string& case_name) {
    std::string capacity = "pods: '9'";
    std::string allocatable = capacity;
    for (const char* resource : {"nvidia.com/gpu", "nvidia.com/mig-1g.10gb"}) {
      const unsigned count = below(9);
      const unsigned unhealthy = below(4) == 0 ? below(count + 1) : 0;
      if (count == 0) continue;
      capacity += fmt::format(", {}: '{}'", resource, count);
      allocatable += fmt::format(", {}: '{}'", resource, count - unhealthy);
    }
    const std::string model = choose({"H100", "H100", "A100"});
    const std::string spec =
        choose({"", "", "", "unschedulable: true", "taints: [{key: nvidia.com/gpu, effect: NoSchedule}]"});
    return fmt::format(
        "{{metadata: {{name: {}, labels: {{case: {}, nvidia.com/gpu.product: {}}}}}, spec: {{{}}}, status: "
        "{{capacity: {{{}}}, allocatable: {{{}}}}}}}",
        node_name, case_name, model, spec, capacity, allocatable);
  }

  std::string_view any_resource() {
    if (below(30) == 0) return "nvidia.com/gpus";
    return below(4) == 0 ? "nvidia.com/mig-1g.10gb" : "nvidia.com/gpu";
  }

  std::string any_container(std::string_view name, std::string_view fields = "") {
    const std::string_view resource = any_resource();
    return fmt::format("{{name: {}, image: none, resources: {{limits: {{{}: '{}'}}}}, {}}}", name, resource, below(4),
                       fields);
  }

  /// Init containers reuse the devices of the others, and sidecars do not.
  std::string any_pod(const std::string& name, std::string_view spec) {
    std::vector<std::string> first;
    if (below(5) == 0) first.push_back(any_container("sidecar", "restartPolicy: Always"));
    if (below(4) == 0) first.push_back(any_container("setup"));
    std::vector<std::string> containers{any_container("main")};
    if (below(5) == 0) containers.push_back(any_container("second"));
    return fmt::format(
        "{{metadata: {{name: {}, namespace: ml}}, spec: {{{}, initContainers: [{}], containers: [{}]}}}}", name, spec,
        join(first, ", "), join(containers, ", "));
  }

  std::mt19937 random_;
};

class PluginPodsAgainstTheScheduler : public Scenario {};

INSTANTIATE_TEST_SUITE_P(Plugins132, PluginPodsAgainstTheScheduler, testing::Values(Profile{"no-dra", "1.32.3"}));
INSTANTIATE_TEST_SUITE_P(Plugins134, PluginPodsAgainstTheScheduler, testing::Values(rules_134));

TEST_P(PluginPodsAgainstTheScheduler, WhySaysFitsExactlyWhenTheSchedulerPlacesThePod) {
  constexpr int count = 120;
  PluginCaseGenerator generator(test_seed());
  api::Named<PluginCase> cases;
  for (int index = 0; index < count; ++index) {
    const std::string name = fmt::format("case{}", index);
    const PluginCase& made = cases[name] = generator.next(name);
    for (const std::string& each : made.nodes) create(plane.client(), Kind::Node, each);
    for (const std::string& each : made.tenants) create(plane.client(), Kind::Pod, each);
  }
  // Once it has placed this pod, the scheduler has seen all of the above.
  add_node("last", {});
  create(plane.client(), Kind::Pod,
         "{metadata: {name: warm-up}, spec: {nodeSelector: {host: last}, containers: [{name: main, image: none}]}}");
  ASSERT_TRUE(eventually([&] { return !await_scheduling(plane.client(), "warm-up").node.empty(); }));

  fleet::Fleet fleet = snapshot();
  std::vector<api::Update> pending;
  for (const auto& [name, each] : cases) pending.emplace_back(must(kube::decode(Kind::Pod, as_json(each.pod))));
  fleet.apply(std::move(pending));
  const api::Provenance provenance{.server_minor = must(kube::server_minor(plane.client())), .taken = start_of_test};
  for (const auto& [name, each] : cases) create(plane.client(), Kind::Pod, each.pod);

  int fitting = 0;
  for (const auto& [name, each] : cases) {
    const auto found = must(explain::why(fleet, provenance, {Kind::Pod, {"ml", name}}, start_of_test));
    const api::Pod pod = await_scheduling(plane.client(), name);
    SCOPED_TRACE(fmt::format("{}\n{}\n{}\ndray: {}\nscheduler: {}{}", join(each.nodes, "\n"), join(each.tenants, "\n"),
                             each.pod, found.summary, pod.node, pod.placement->scheduler_message));
    EXPECT_EQ(found.answer, pod.node.empty() ? Answer::DoesNotFit : Answer::Fits);
    if (pod.node.empty()) {
      EXPECT_TRUE(found.nearest_miss || !found.obstacles.empty()) << "it gives no reason";
    } else {
      EXPECT_THAT(found.nodes, Contains(pod.node));
      ++fitting;
    }
  }
  std::cout << fmt::format("of {} pods, {} fit\n", count, fitting);
  EXPECT_GT(fitting, count / 5);
  EXPECT_GT(count - fitting, count / 5);
}

}  // namespace
}  // namespace dray::test
