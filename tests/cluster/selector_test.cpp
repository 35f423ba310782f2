// dray's CEL against the real scheduler's, on generated selectors and devices.

#include <random>

#include "base/text.h"
#include "cluster/scenario.h"
#include "fleet/expression.h"
#include "support/fields.h"

namespace dray::test {
namespace {

using Choices = std::vector<std::string>;

/// Expands a grammar at random. A capital letter between angle brackets is a symbol.
class Generator {
 public:
  explicit Generator(unsigned seed) : random_(seed) {}

  std::string selector() { return expand(one_in(3) ? "<B>" : "(<B>) || <T>", 0); }

  api::Device device(int index) {
    api::Device made{.name = fmt::format("gpu-{}", index),
                     .attributes = {{"model", choose({"H100", "A100-SXM4", "l4", " T4 "})},
                                    {"index", static_cast<std::int64_t>(random_() % 8)},
                                    {"driver", api::Version{choose({"550.1.0", "580.95.5", "580.95.5-rc.1"})}}},
                     .capacity = {{"memory", {must(Quantity::parse(choose({"16Gi", "40G", "80Gi", "1500m"})))}}}};
    if (!one_in(4)) made.attributes.edit().emplace("example.com/healthy", !one_in(3));
    if (one_in(2))
      made.attributes.edit().emplace("mixed", one_in(2) ? api::Attribute("3") : api::Attribute(std::int64_t{3}));
    return made;
  }

 private:
  bool one_in(unsigned odds) { return random_() % odds == 0; }
  std::string choose(const Choices& choices) { return choices[random_() % choices.size()]; }

  std::string expand(std::string_view text, int depth) {
    std::string out;
    for (std::size_t at = 0; at < text.size(); ++at) {
      const bool symbol = text[at] == '<' && at + 2 < text.size() && text[at + 2] == '>';
      const Choices* rule = symbol ? find_in(grammar_, text[at + 1] == 'B' && depth > 2 ? 'T' : text[at + 1]) : nullptr;
      out += rule ? expand(choose(*rule), depth + 1) : std::string(1, text[at]);
      if (rule) at += 2;
    }
    return out;
  }

  std::mt19937 random_;
  const std::map<char, Choices> grammar_{
      {'B',
       {"<T>", "<T>", "<B> && <B>", "(<B> || <B>)", "!(<B>)", "(<B> ? <B> : <B>)",
        "[1, 4, 6].exists(n, <I> == n || <B>)", "cel.bind(v, <I>, v > 2 && <B>)"}},
      {'T',
       {"<I> <O> <I>",
        "<S> <O> <S>",
        "<S>.contains('10')",
        "<S>.matches('(?i)^[hl][0-9]+$')",
        "<S> in ['H100', 'l4', '3']",
        "<Q>.compareTo(<Q>) <O> 0",
        "<Q> == <Q>",
        "<V>.isLessThan(<V>)",
        "<V> == <V>",
        "has(<G>.mixed)",
        "'example.com' in device.attributes",
        "device.attributes['example.com'].healthy",
        "device.attributes['example.com'].?healthy.orValue(false)",
        "<G>.mixed == 3",
        "<G>.index <O> 2.5",
        "<G>.driver != '550.1.0'",
        "<G>.driver == '550.1.0'",
        "<Q>.isInteger()",
        "<G>.exists(name, name.startsWith('mi'))",
        "sets.intersects([<G>.index, <G>.index], [1, 2])",
        "isQuantity(<S>)",
        "<I> == 1.0"}},
      {'I',
       {"<G>.index", "<G>.index", "3", "size(<G>.model)", "(<G>.index * 2 - 5)", "12 / <G>.index",
        "<G>.?mixed.orValue(0)", "<V>.major() % 7", "<G>.model.indexOf('0')", "sign(<Q>)", "<G>.size()"}},
      {'S',
       {"<G>.model", "<G>.model.lowerAscii()", "<G>.model.trim()", "'H100'", "<G>.model.substring(1, 3)",
        "<G>.model.find('[0-9]+')", "<G>.model.split('-')[0]", "<G>.model.charAt(2)"}},
      {'Q',
       {"device.capacity['gpu.example.com'].memory", "device.capacity['gpu.example.com'].memory.sub(quantity('40G'))",
        "quantity('16384Mi')", "quantity('1.5')", "quantity('0')"}},
      {'V', {"<G>.driver", "<G>.driver", "semver('580.95.5')", "semver('v550.1', true)"}},
      {'O', {"==", "!=", "<", ">="}},
      {'G', {"device.attributes['gpu.example.com']"}}};
};

/// "invalid", "error", or the names of the matching devices.
std::string verdict_of_dray(const std::string& selector, const std::vector<api::Device>& devices) {
  const auto expression = fleet::Expression::compile(selector);
  if (!expression) return "invalid";
  std::set<std::string> names;
  for (const api::Device& device : devices) {
    const auto passed = expression->test(driver, device);
    if (!passed) return "error";
    if (*passed) names.insert(device.name);
  }
  return join(names, " ");
}

/// Asks for all matching devices with admin access, which leaves them free for the next claim.
Result<std::string> submit(kube::Client& client, const std::string& name, const std::string& selector) {
  DRAY_TRY(client.send(
      {.method = "POST",
       .path = "/apis/resource.k8s.io/v1/namespaces/ml/resourceclaims",
       .body = fmt::format(
           R"({{"metadata": {{"name": "{}"}}, "spec": {{"devices": {{"requests": [{{"name": "r", "exactly": {{"deviceClassName": "gpu",
      "allocationMode": "All", "adminAccess": true, "selectors": [{{"cel": {{"expression": "{}"}}}}]}}}}]}}}}}})",
           name, selector)}));
  return client.send(
      {.method = "POST",
       .path = "/api/v1/namespaces/ml/pods",
       .body = fmt::format(
           R"({{"metadata": {{"name": "{0}"}}, "spec": {{"resourceClaims": [{{"name": "c", "resourceClaimName": "{0}"}}],
      "containers": [{{"name": "main", "image": "none"}}]}}}})",
           name)});
}

/// As verdict_of_dray; nothing while the scheduler has not decided.
std::optional<std::string> verdict_of_scheduler(kube::Client& client, const std::string& name) {
  const Fields claim(must(
      api::parse_json(must(client.send({.path = "/apis/resource.k8s.io/v1/namespaces/ml/resourceclaims/" + name})))));
  std::set<std::string> names;
  for (const api::Field& result : claim["status"]["allocation"]["devices"]["results"].items())
    names.insert(result["device"].text());
  if (!names.empty()) return join(names, " ");
  const std::string pod = must(client.send({.path = "/api/v1/namespaces/ml/pods/" + name}));
  if (pod.contains("CEL runtime error")) return "error";
  return pod.contains("cannot allocate all claims") ? std::optional<std::string>("") : std::nullopt;
}

TEST_P(Anywhere, DrayAndTheSchedulerPickTheSameDevices) {
  Generator generator(test_seed());
  std::vector<api::Device> devices(12);
  std::ranges::generate(devices, [&, index = 0]() mutable { return generator.device(index++); });
  add_node("n1", devices);
  run({.name = "warm-up", .request = "adminAccess: true"});  // The scheduler has seen the slice.
  devices = snapshot().pools().begin()->second.current.at(0)->spec.devices;

  api::Named<int> tally;
  api::Named<std::string> submitted;
  for (int i = 0; i < 300; ++i) {
    const std::string selector = generator.selector();
    const auto result = submit(plane.client(), fmt::format("s{}", i), selector);
    if (result) {
      submitted.emplace(fmt::format("s{}", i), selector);
    } else if (result.error().message.contains("too complex")) {
      ++tally["refused for its estimated cost"];
    } else {
      ++tally["invalid"];
      EXPECT_EQ(verdict_of_dray(selector, devices), "invalid") << selector << "\n" << result.error().message;
    }
  }
  for (const auto& [name, selector] : submitted) {
    std::optional<std::string> verdict;
    ASSERT_TRUE(eventually([&] { return (verdict = verdict_of_scheduler(plane.client(), name)).has_value(); }))
        << selector;
    EXPECT_EQ(verdict_of_dray(selector, devices), verdict) << selector;
    const auto matches = std::ranges::count(verdict.value_or(""), '-');
    ++tally[verdict == "error" ? "error"
                               : std::array{"none", "some", "all"}.at(static_cast<std::size_t>((matches + 10) / 11))];
  }
  for (const auto& [outcome, count] : tally) std::cout << outcome << ": " << count << "\n";
  for (const char* outcome : {"invalid", "error", "none", "some", "all"}) EXPECT_GT(tally[outcome], 0) << outcome;
}

}  // namespace
}  // namespace dray::test
