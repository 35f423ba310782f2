#include "cluster/scheduling.h"

#include "api/encoding/yaml.h"
#include "kube/read.h"
#include "support/process.h"
#include "support/testing.h"

namespace dray::test {

using api::Kind;

std::string as_json(std::string_view yaml) { return api::to_compact_json(must(api::parse_yaml(yaml)).at(0)); }

void create(kube::Client& client, Kind kind, std::string_view yaml) {
  must(client.send({.method = "POST", .path = must(kube::path_of(client, kind, {.ns = "ml"})), .body = as_json(yaml)}));
}

api::Pod await_scheduling(kube::Client& client, const std::string& name) {
  api::Pod pod;
  const bool decided = eventually(
      [&] {
        pod = std::get<api::Pod>(must(kube::get(client, {Kind::Pod, {"ml", name}})));
        return !pod.node.empty() || !pod.placement->scheduler_message.empty();
      },
      60s);
  if (!decided) throw std::runtime_error("the scheduler says nothing of " + name);
  return pod;
}

}  // namespace dray::test
