#pragma once

#include "base/text.h"
#include "explain/why/overview.h"
#include "explain/why/why.h"
#include "support/testing.h"
#include "support/world.h"

namespace dray::test {

/// "Cause: message | remedy" for each obstacle, those of the nearest miss last.
inline std::string obstacle_lines(const explain::Explanation& found) {
  return join(found.all_obstacles(), "\n", [](const explain::Obstacle& each) {
    return fmt::format("{}: {} | {}", name_of(each.cause), each.message, each.remedy);
  });
}

/// Node n1 has four GPUs of class "gpu". Namespace ml has the claim templates "one" and "two", for so many.
class WhyOnOneNode : public testing::Test {
 protected:
  static constexpr const char* uses_one = "resourceClaims: [{name: c, resourceClaimTemplateName: one}]";
  static constexpr const char* uses_two = "resourceClaims: [{name: c, resourceClaimTemplateName: two}]";
  static constexpr const char* long_ago = "creationTimestamp: '2020-01-01T00:00:00Z'";

  WhyOnOneNode() {
    world.provenance = {.server_minor = 36, .taken = start_of_test};
    world.put(api::DeviceClass{{.name = "gpu"}}, node("n1"), slice("n1", gpus("n1", 4)),
              api::ClaimTemplate{{.ns = "ml", .name = "one"}, {{.name = "r", .device_class = "gpu", .count = 1}}},
              api::ClaimTemplate{{.ns = "ml", .name = "two"}, {{.name = "r", .device_class = "gpu", .count = 2}}});
  }

  /// Each argument is further fields, in YAML's flow style.
  void add_pod(std::string_view name, std::string_view spec, std::string_view meta = "",
               std::string_view status = "phase: Pending") {
    world.load(fmt::format("{{kind: Pod, metadata: {{name: {}, namespace: ml, {}}}, spec: {{{}}}, status: {{{}}}}}",
                           name, meta, spec, status));
  }

  void add_quota(std::string_view hard, std::string_view used = "", std::string_view spec = "") {
    world.load(
        fmt::format("{{kind: ResourceQuota, metadata: {{name: q, namespace: ml}}, spec: {{hard: {{{}}}, {}}}, "
                    "status: {{used: {{{}}}}}}}",
                    hard, spec, used));
  }

  /// `about` is the fields of involvedObject.
  void add_warning(std::string_view about, std::string_view reason, std::string_view message) {
    world.load(
        fmt::format("{{kind: Event, metadata: {{name: {0}, namespace: ml}}, type: Warning, involvedObject: {{{1}}}, "
                    "reason: {0}, message: '{2}'}}",
                    reason, about, message));
  }

  [[nodiscard]] explain::Explanation why_pod(const std::string& name = "p") const {
    return must(explain::why(world.fleet, world.provenance, {api::Kind::Pod, {"ml", name}}, world.now));
  }

  [[nodiscard]] explain::Evidence evidence() const { return {world.fleet, world.provenance, world.now}; }

  World world{{.rules = true}};
};

}  // namespace dray::test
