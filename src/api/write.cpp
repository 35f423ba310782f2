#include "api/write.h"

#include "base/lookup.h"

namespace dray::api {
namespace {

Kind kind_with_status(const SetStatus& set) {
  return std::visit(
      Match{[](const DeviceTaintStatus&) { return Kind::DeviceTaint; }, [](const PatchStatus&) { return Kind::Patch; },
            [](const UpgradeStatus&) { return Kind::Upgrade; }, [](const RepairStatus&) { return Kind::Repair; },
            [](const PluginReportStatus&) { return Kind::PluginReport; }},
      set.status);
}

}  // namespace

Write::Write(const Write& other) = default;
Write::Write(Write&& other) noexcept = default;
Write& Write::operator=(const Write& other) = default;
Write& Write::operator=(Write&& other) noexcept = default;
Write::~Write() = default;

ObjectId target_of(const Write& write) {
  return std::visit(Match{[](const Put& put) { return id_of(put.object); },
                          [](const Remove& remove) { return ObjectId{remove.kind, remove.meta.ref()}; },
                          [](const MergePatch& patch) { return id_of(patch.from); },
                          [](const SetStatus& set) { return ObjectId{kind_with_status(set), set.meta.ref()}; },
                          [](const SetGpuHealth& set) { return ObjectId{Kind::Node, set.meta.ref()}; },
                          [](const EditNode& edit) { return ObjectId{Kind::Node, edit.from.meta.ref()}; },
                          [](const SetPodDeadline& set) { return ObjectId{Kind::Pod, set.pod.ref()}; },
                          [](const RemoveDriver& remove) { return ObjectId{Kind::Pod, remove.pod.ref()}; },
                          [](const SetNodeTaints& set) { return ObjectId{Kind::Node, set.meta.ref()}; }},
                    write);
}

std::string describe(const Write& write) {
  const char* verb = std::visit(
      Match{[](const Put& put) { return meta_of(put.object).resource_version.empty() ? "create" : "update"; },
            [](const Remove&) { return "delete"; }, [](const MergePatch&) { return "update"; },
            [](const EditNode&) { return "update"; }, [](const RemoveDriver&) { return "delete"; },
            [](const SetPodDeadline&) { return "annotate"; }, [](const SetStatus&) { return "set the status of"; },
            [](const SetNodeTaints&) { return "set the taints of"; },
            [](const SetGpuHealth&) { return "set the GPU health of"; }},
      write);
  return fmt::format("{} {}", verb, target_of(write).text());
}

}  // namespace dray::api
