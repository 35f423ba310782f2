#include "plan/write.h"

#include "base/lookup.h"

namespace dray::plan {

api::ObjectId subject_of(const Write& write) {
  using api::Kind;
  using api::ObjectId;
  return std::visit(Match{[](const Put& put) { return api::id_of(put.object); },
                          [](const Remove& remove) { return ObjectId{remove.kind, remove.meta.ref()}; },
                          [](const Amend& amend) { return api::id_of(amend.from); },
                          [](const SetStatus& set) {
                            constexpr std::array owners{Kind::DeviceTaint, Kind::Patch, Kind::Upgrade};
                            return ObjectId{owners.at(set.status.index()), set.meta.ref()};
                          },
                          [](const EditNode& edit) { return ObjectId{Kind::Node, edit.from.meta.ref()}; },
                          [](const RemoveDriver& remove) { return ObjectId{Kind::Pod, remove.pod.ref()}; },
                          [](const SetNodeTaints& set) { return ObjectId{Kind::Node, set.meta.ref()}; }},
                    write);
}

std::string describe(const Write& write) {
  const char* verb = std::visit(
      Match{[](const Put& put) { return api::meta_of(put.object).resource_version.empty() ? "create" : "update"; },
            [](const Remove&) { return "delete"; }, [](const Amend&) { return "update"; },
            [](const EditNode&) { return "update"; }, [](const RemoveDriver&) { return "delete"; },
            [](const SetStatus&) { return "set the status of"; },
            [](const SetNodeTaints&) { return "set the taints of"; }},
      write);
  return fmt::format("{} {}", verb, subject_of(write).text());
}

}  // namespace dray::plan
