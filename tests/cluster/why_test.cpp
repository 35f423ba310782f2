// `why` against the real scheduler, on generated fleets and claims. Each case has nodes of its own.

#include "explain/why/why.h"

#include <random>

#include "base/text.h"
#include "cluster/scenario.h"
#include "cluster/scheduling.h"
#include "kube/read.h"

namespace dray::test {
namespace {

using api::Kind;
using explain::Answer;

/// Objects in YAML's flow style, to be created in order.
struct Case {
  std::vector<std::pair<Kind, std::string>> objects;
  /// Claims by name, and the status to give each.
  api::Named<std::string> statuses;
  std::string pod;
};

class Generator {
 public:
  Generator(unsigned seed, const Profile& profile)
      : random_(seed),
        is_v1beta1_(std::string_view(profile.version).starts_with("1.32")),
        has_taints_(std::string_view(profile.features) != "plain"),
        has_shares_(std::string_view(profile.features) == "shares") {}

  Case next(const std::string& name) {
    case_ = {};
    name_ = name;
    allocated_claims_.clear();
    for (int index = between(1, 3); index > 0; --index) add_node(fmt::format("{}-n{}", name, index));
    std::vector<std::string> claims =
        several(one_in(4) ? 2 : 1, [&](int index) { return add_claim(fmt::format("{}-c{}", name, index)); });
    if (!allocated_claims_.empty() && one_in(8)) claims.push_back(choose(allocated_claims_));
    case_.pod = fmt::format(
        "{{metadata: {{name: {0}, namespace: ml}}, spec: {{nodeSelector: {{case: {0}}}, {1} resourceClaims: [{2}], "
        "containers: [{{name: main, image: none, resources: {{requests: {{cpu: 2}}}}}}]}}}}",
        name, maybe(2, "tolerations: [{key: special, operator: Exists}],"),
        join(claims, ", ",
             [](const std::string& claim) { return fmt::format("{{name: {0}, resourceClaimName: {0}}}", claim); }));
    return case_;
  }

 private:
  int between(int least, int most) {
    return least + static_cast<int>(random_() % static_cast<unsigned>(most - least + 1));
  }
  bool one_in(int odds) { return between(1, odds) == 1; }
  std::string choose(const std::vector<std::string>& choices) { return choices[random_() % choices.size()]; }
  std::string maybe(int odds, std::string text) { return one_in(odds) ? std::move(text) : ""; }

  template <class Make>
  static std::vector<std::string> several(int count, Make make) {
    std::vector<std::string> made(static_cast<std::size_t>(count));
    std::ranges::generate(made, [&, index = 0]() mutable { return make(index++); });
    return made;
  }

  void add_node(const std::string& node) {
    const std::string spec =
        one_in(4) ? choose({"unschedulable: true", "taints: [{key: special, effect: NoSchedule}]"}) : "";
    case_.objects.emplace_back(Kind::Node, fmt::format("{{metadata: {{name: {}, labels: {{case: {}}}}}, spec: {{{}}}, "
                                                       "status: {{allocatable: {{pods: '9', cpu: '{}'}}}}}}",
                                                       node, name_, spec, one_in(12) ? 1 : 8));
    // With consumable capacity, 1.34 crashes if a request gets more devices than one slice has.
    const int slices = !has_shares_ && one_in(4) ? 2 : 1;
    const int announced = one_in(15) ? slices + 1 : slices;
    for (int index = 0; index < slices; ++index) {
      const bool counters = has_taints_ && one_in(3);
      const int first = one_in(12) ? 0 : index * 10;
      const auto devices = several(between(has_shares_ ? 3 : 1, 5), [&](int at) {
        return device(node, fmt::format("d{}", first + at), counters, first == index * 10);
      });
      case_.objects.emplace_back(
          Kind::Slice,
          fmt::format(
              "{{metadata: {{name: {0}-{1}}}, spec: {{driver: {2}, nodeName: {0}, pool: {{name: {0}, generation: 1, "
              "resourceSliceCount: {3}}}, {4} devices: [{5}]}}}}",
              node, index, driver, announced,
              counters ? "sharedCounters: [{name: card, counters: {memory: {value: '4'}}}]," : "",
              join(devices, ", ")));
    }
  }

  std::string device(const std::string& node, const std::string& name, bool counters, bool may_be_allocated) {
    std::string body = fmt::format("attributes: {{numa: {{int: {}}}", between(0, 1));
    if (!one_in(25)) body += fmt::format(", model: {{string: {}}}", choose({"H100", "H100", "A100"}));
    const bool shared = has_shares_ && one_in(3);
    const std::string policy =
        shared ? choose({"", ", requestPolicy: {default: '2', validValues: ['2', '4']}",
                         ", requestPolicy: {default: '1', validRange: {min: '1', max: '5', step: '2'}}"})
               : "";
    body += fmt::format("}}, capacity: {{memory: {{value: '{}'{}}}}}", choose({"6", "8"}), policy);
    if (shared) body += ", allowMultipleAllocations: true";
    if (counters)
      body += fmt::format(", consumesCounters: [{{counterSet: card, counters: {{memory: {{value: '{}'}}}}}}]",
                          choose({"1", "1", "2", "4"}));
    if (has_taints_ && one_in(6))
      body += fmt::format(", taints: [{{key: {}, effect: NoSchedule}}]", choose({"xid", "ecc"}));
    if (may_be_allocated && one_in(5)) add_allocated_claim(node, name, shared, counters);
    return fmt::format(fmt::runtime(is_v1beta1_ ? "{{name: {}, basic: {{{}}}}}" : "{{name: {}, {}}}"), name, body);
  }

  void add_allocated_claim(const std::string& node, const std::string& device, bool shared, bool counters) {
    const std::string claim = node + "-" + device;
    if (counters && !allocated_claims_.empty() && allocated_claims_.back().starts_with(node))
      return;  // Two might overdraw them.
    const bool admin = !is_v1beta1_ && !shared && one_in(5);
    allocated_claims_.push_back(claim);
    add_claim(claim, exact_request("r", admin ? "deviceClassName: gpu, adminAccess: true" : "deviceClassName: gpu"),
              "");
    const std::string share = fmt::format(
        ", shareID: 00000000-0000-4000-8000-000000000000, consumedCapacity: {{memory: '{}'}}", between(2, 6));
    case_.statuses[claim] = fmt::format(
        "{{status: {{reservedFor: [{{resource: things, name: t, uid: t}}], allocation: {{devices: {{results: "
        "[{{request: r, driver: {0}, pool: {1}, device: {2}{3}{4}}}]}}, "
        "nodeSelector: {{nodeSelectorTerms: [{{matchFields: [{{key: metadata.name, operator: In, values: "
        "[{1}]}}]}}]}}}}}}}}",
        driver, node, device, shared ? share : "", admin ? ", adminAccess: true" : "");
  }

  std::string request_fields(bool exact) {
    std::string fields = fmt::format("deviceClassName: {}", one_in(60) ? "absent" : "gpu");
    fields += one_in(7) ? ", allocationMode: All" : ", count: " + choose({"1", "1", "1", "2", "2", "3"});
    const std::string test =
        choose({"g.model == 'H100'", "g.?model.orValue('') == 'H100'", "g.numa == 0", "has(g.model)"});
    fields += maybe(
        2, fmt::format(R"yaml(, selectors: [{{cel: {{expression: "cel.bind(g, device.attributes['{}'], {})"}}}}])yaml",
                       driver, test));
    if (has_taints_) fields += maybe(4, ", tolerations: [{key: xid, operator: Exists}]");
    if (has_shares_) fields += maybe(2, fmt::format(", capacity: {{requests: {{memory: '{}'}}}}", between(1, 7)));
    if (exact && !is_v1beta1_) fields += maybe(8, ", adminAccess: true");
    return fields;
  }

  [[nodiscard]] std::string exact_request(std::string_view name, std::string_view fields) const {
    return fmt::format(fmt::runtime(is_v1beta1_ ? "{{name: {}, {}}}" : "{{name: {}, exactly: {{{}}}}}"), name, fields);
  }

  std::string add_claim(const std::string& name) {
    const auto requests = several(one_in(4) ? 2 : 1, [&](int index) {
      if (is_v1beta1_ || !one_in(4)) return exact_request(fmt::format("r{}", index), request_fields(true));
      const auto alternatives =
          several(2, [&](int at) { return fmt::format("{{name: a{}, {}}}", at, request_fields(false)); });
      return fmt::format("{{name: r{}, firstAvailable: [{}]}}", index, join(alternatives, ", "));
    });
    const std::string type = has_shares_ && one_in(3) ? "distinctAttribute" : "matchAttribute";
    const std::string attribute = choose({"numa", "numa", "model"});
    const std::string scope = maybe(3, ", requests: [r0]");
    add_claim(name, join(requests, ", "), maybe(3, fmt::format("{{{}: {}/{}{}}}", type, driver, attribute, scope)));
    return name;
  }

  void add_claim(const std::string& name, std::string_view requests, std::string_view constraints) {
    case_.objects.emplace_back(
        Kind::Claim,
        fmt::format(
            "{{metadata: {{name: {}, namespace: ml}}, spec: {{devices: {{requests: [{}], constraints: [{}]}}}}}}", name,
            requests, constraints));
  }

  std::mt19937 random_;
  bool is_v1beta1_;
  bool has_taints_;
  bool has_shares_;
  std::string name_;
  Case case_;
  std::vector<std::string> allocated_claims_;
};

void create_all_but_the_pod(kube::Client& client, const Case& made) {
  for (const auto& [kind, yaml] : made.objects) create(client, kind, yaml);
  for (const auto& [claim, status] : made.statuses) {
    must(client.send({.method = "PATCH",
                      .path = must(kube::path_of(client, Kind::Claim, {"ml", claim})) + "/status",
                      .body = as_json(status)}));
  }
}

TEST_P(AgainstTheScheduler, WhySaysFitsExactlyWhenTheSchedulerAllocates) {
  constexpr int count = 200;
  Generator generator(test_seed(), GetParam());
  api::Named<Case> cases;
  for (int index = 0; index < count; ++index) {
    const std::string name = fmt::format("case{}", index);
    create_all_but_the_pod(plane.client(), cases[name] = generator.next(name));
  }
  add_node("last", gpus("last", 1));
  run({.name = "warm-up", .spec = "nodeSelector: {host: last}"});  // The scheduler has seen all of the above.

  fleet::Fleet fleet = snapshot();
  for (const auto& [name, each] : cases) fleet.stage(must(kube::decode(Kind::Pod, as_json(each.pod))));
  fleet.apply({api::DeviceClass{{.name = "gpu"}}});
  const api::Provenance provenance{.server_minor = must(kube::server_minor(plane.client()))};
  for (const auto& [name, each] : cases) create(plane.client(), Kind::Pod, each.pod);

  std::map<Answer, int> count_by_answer;
  for (const auto& [name, each] : cases) {
    const auto found = must(explain::why(fleet, provenance, {Kind::Pod, {"ml", name}}, start_of_test));
    const api::Pod pod = await_scheduling(plane.client(), name);
    ++count_by_answer[found.answer];
    SCOPED_TRACE(fmt::format("{}\n{}\n{}\ndray: {}\nscheduler: {}{}",
                             join(each.objects, "\n", [](const auto& object) { return object.second; }),
                             join(each.statuses, "\n", [](const auto& status) { return status.second; }), each.pod,
                             found.summary, pod.node, pod.placement->scheduler_message));
    if (found.answer == Answer::Fits) {
      EXPECT_NE(pod.node, "");
    } else if (found.answer == Answer::DoesNotFit) {
      EXPECT_EQ(pod.node, "");
      EXPECT_TRUE(found.nearest_miss || !found.obstacles.empty()) << "it gives no reason";
    }
  }
  std::cout << fmt::format("of {} pods, {} fit, {} do not, and {} are unknown\n", count, count_by_answer[Answer::Fits],
                           count_by_answer[Answer::DoesNotFit], count_by_answer[Answer::Unknown]);
  EXPECT_GT(count_by_answer[Answer::Fits], count / 5);
  EXPECT_GT(count_by_answer[Answer::DoesNotFit], count / 5);
  EXPECT_LT(count_by_answer[Answer::Unknown], count / 10);
}

}  // namespace
}  // namespace dray::test
