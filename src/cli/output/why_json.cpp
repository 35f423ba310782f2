#include "cli/output/why_json.h"

#include "api/encoding/json.h"

namespace dray::cli {
namespace {

using api::array_of;

json::object obstacle_json(const explain::Obstacle& obstacle) {
  return {{"cause", name_of(obstacle.cause)}, {"message", obstacle.message}, {"remedy", obstacle.remedy}};
}

json::object funnel_json(const explain::Funnel& funnel) {
  json::object out{{"of", funnel.claim}, {"request", funnel.request}, {"deviceClassName", funnel.device_class}};
  api::set_if_any(out, "resource", json::string(funnel.resource));
  out["count"] = funnel.count ? json::value(*funnel.count) : json::value();
  out["funnel"] = array_of(funnel.stages, [](const explain::Stage& stage) {
    json::object step{{"stage", explain::Stage::type_names.at(std::to_underlying(stage.type))},
                      {"devices", stage.devices}};
    api::set_if_any(step, "losses", array_of(stage.losses, std::identity{}));
    return step;
  });
  return out;
}

json::object cause_group_json(const explain::CauseGroup& group) {
  const auto case_json = [](const explain::SimilarPods& similar) {
    return json::object{{"pods", array_of(similar.pods, &api::ObjectRef::text)},
                        {"explanation", explanation_json(similar.explanation)}};
  };
  return {{"cause", group.cause}, {"count", group.pod_count()}, {"cases", array_of(group.cases, case_json)}};
}

}  // namespace

json::object explanation_json(const explain::Explanation& explanation) {
  json::object out{{"kind", api::info(explanation.subject.kind).name},
                   {"namespace", explanation.subject.ref.ns},
                   {"name", explanation.subject.ref.name},
                   {"answer", name_of(explanation.answer)},
                   {"summary", explanation.summary}};
  out["nodes"] = array_of(explanation.nodes, std::identity{});
  out["devices"] = array_of(explanation.devices, &api::DeviceKey::text);
  out["requests"] = array_of(explanation.funnels, funnel_json);
  out["unusableNodes"] = array_of(explanation.unusable_nodes, [](const auto& entry) {
    return json::object{{"reason", entry.first}, {"nodes", array_of(entry.second, std::identity{})}};
  });
  out["obstacles"] = array_of(explanation.obstacles, obstacle_json);
  if (const auto& miss = explanation.nearest_miss)
    out["nearestMiss"] = {{"node", miss->node}, {"obstacles", array_of(miss->obstacles, obstacle_json)}};
  out["notes"] = array_of(explanation.notes, std::identity{});
  return out;
}

json::object explanation_json(const explain::WorkloadExplanation& workload) {
  const explain::PodCounts& pods = workload.pods;
  json::object out = explanation_json(workload.overall);
  out["pods"] = {
      {"wanted", pods.wanted}, {"started", pods.started}, {"pending", pods.pending}, {"missing", pods.missing}};
  out["causes"] = array_of(workload.causes, cause_group_json);
  return out;
}

json::object explanation_json(const explain::Overview& overview) {
  json::object out{{"namespace", overview.ns}, {"pending", overview.pending}};
  out["causes"] = array_of(overview.causes, cause_group_json);
  out["workloads"] = array_of(overview.workloads, [](const auto& workload) { return explanation_json(workload); });
  out["notes"] = array_of(overview.notes, std::identity{});
  return out;
}

}  // namespace dray::cli
