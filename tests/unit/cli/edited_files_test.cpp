// Files that a person has typed, edited or pasted.

#include <fmt/format.h>

#include "base/text.h"
#include "support/corpus.h"
#include "support/program.h"
#include "support/property.h"
#include "support/snapshot.h"

namespace dray::test {
namespace {

constexpr std::string_view one_busy_node = R"(
{kind: Node, metadata: {name: n1}}
---
{kind: DeviceClass, metadata: {name: gpu}}
---
kind: ResourceSlice
metadata: {name: s}
spec:
  driver: a.com
  nodeName: n1
  pool: {name: n1, generation: 1, resourceSliceCount: 1}
  devices: [{name: d0, attributes: {uuid: {string: CARD-1234}}}]
---
kind: ResourceClaim
metadata: {name: c}
status: {allocation: {devices: {results: [{request: r, driver: a.com, pool: n1, device: d0}]}}}
---
kind: Pod
metadata: {name: p}
spec: {nodeName: n1, resourceClaims: [{name: alias, resourceClaimName: c}]}
status:
  phase: Running
  containerStatuses:
  - name: main
    allocatedResourcesStatus: [{name: 'claim:alias', resources: [{resourceID: a.com/n1/d0, health: Unhealthy, message: fan stopped}]}]
)";

std::string outcome_of_kind(std::string_view version, std::string_view kind) {
  return error_of(
      read_snapshot(fmt::format("# edited\napiVersion: {}\nkind: {}\nmetadata: {{name: x}}\n", version, kind)));
}

std::string taint_manifest(std::string_view kind, std::string_view id) {
  return fmt::format(
      "---\napiVersion: dray.dev/v1alpha1\nkind: {}\nmetadata: {{name: t}}\nspec: {{selector: {{ids: [{}]}}, "
      "taint: {{key: a.com/k, effect: NoSchedule}}}}\n",
      kind, id);
}

TEST(EditedFiles, ASlipInAKindOrItsGroupIsRefusedAtItsLine) {
  for (const char* kind : {"ResourceSlices", "ResourceSilce", "resourceslices"})
    EXPECT_THAT(outcome_of_kind("resource.k8s.io/v1", kind),
                AllOf(StartsWith("line 3:"), HasSubstr("mean ResourceSlice in")));
  for (const char* version : {"v1", "dray.io/v1alpha1", "resource.k8s.io/v1alpha3"})
    EXPECT_THAT(outcome_of_kind(version, "DeviceTaint"),
                AllOf(StartsWith("line 2:"), HasSubstr("DeviceTaint in dray.dev/")));
  EXPECT_THAT(outcome_of_kind("resources.k8s.io/v1", "DeviceClass"), HasSubstr("in resource.k8s.io/v1?"));
  EXPECT_THAT(outcome_of_kind("v1", "Nodes"), HasSubstr("mean Node in v1?"));
}

TEST(EditedFiles, OtherKindsAreSkippedHoweverAlikeTheirNamesAre) {
  for (const auto& [version, kind] : {std::pair("v1", "PersistentVolume"),
                                      {"v1", "Service"},
                                      {"v1", "PodTemplate"},
                                      {"batch/v1", "CronJob"},
                                      {"batch.volcano.sh/v1alpha1", "Job"},
                                      {"longhorn.io/v1beta2", "Node"},
                                      {"events.k8s.io/v1", "Event"},
                                      {"resource.k8s.io/v1alpha2", "ResourceClass"},
                                      {"node.k8s.io/v1", "RuntimeClass"},
                                      {"dray.dev/v1", "SomethingLater"}})
    EXPECT_EQ(outcome_of_kind(version, kind), "(succeeded)");
}

RC_GTEST_PROP(EditedFiles, ALetterThatIsAddedDroppedOrChangedLosesNoSlice, ()) {
  std::string kind = "ResourceSlice";
  const auto below = [](int count) { return static_cast<std::size_t>(pick(count)); };
  const std::size_t place = below(13);
  const std::size_t dropped = below(2);
  const std::size_t added = below(2);
  kind.replace(place, dropped, added, static_cast<char>('a' + pick(26)));
  RC_PRE(!equals_ignoring_case(kind, "ResourceSlice"));
  RC_ASSERT(outcome_of_kind("resource.k8s.io/v1", kind).contains("did you mean ResourceSlice in"));
}

TEST(EditedFiles, APromptOrAFenceIsNamedAsTheCause) {
  for (const std::string_view objects :
       {"kind: Node\nmetadata: {name: n1}\n", R"({"kind": "Node", "metadata": {"name": "n1"}})"
                                              "\n"}) {
    const auto error_with = [&](std::string_view before, std::string_view after) {
      return error_of(read_snapshot(fmt::format("{}{}{}", before, objects, after)));
    };
    for (const char* prompt :
         {"$ k get nodes -o yaml\n", "root@host:~# kubectl get nodes\r\n", "PS C:\\> kubectl get nodes\n"})
      EXPECT_THAT(error_with(prompt, ""), AllOf(StartsWith("line 1: "), HasSubstr("a shell's command line")));
    EXPECT_THAT(error_with("", "me@host:~$ "), HasSubstr("\"me@host:~$\" is a shell's command line"));
    EXPECT_THAT(error_with("```yaml\n", "```\n"), StartsWith("line 1: \"```yaml\" is a Markdown fence"));
    EXPECT_EQ(error_with("# $ kubectl get nodes\n", ""), "(succeeded)");
  }
}

TEST(EditedFiles, WhiteSpaceThatOnlyLooksRightIsNamedAsTheCause) {
  EXPECT_THAT(error_of(read_snapshot("kind:\u00a0Node\nmetadata: {name: n1}\n")),
              AllOf(StartsWith("line 1:"), HasSubstr("no-break space")));
  EXPECT_THAT(error_of(read_snapshot("kind: Node\nmetadata:\n\tname: n1\n")),
              AllOf(StartsWith("line 3:"), HasSubstr("a tab")));
  EXPECT_THAT(error_of(read_snapshot("{\n\t\"kind\": \"Node\"\n}")), HasSubstr("metadata is missing"))
      << "JSON may have tabs";
}

TEST(Check, RefusesAMisspeltKindBesideASoundOne) {
  Scratch files;
  const Outcome checked = dray({"check", "-f", "-", "--from", files.write("fleet.yaml", one_busy_node)},
                               taint_manifest("DeviceTaint", "CARD-1234") + taint_manifest("DeviceTiant", "CARD-1234"));
  EXPECT_EQ(checked.status, 2);
  EXPECT_THAT(checked.err, AllOf(HasSubstr("line 8"), HasSubstr("did you mean DeviceTaint")));
}

TEST(Check, StrictFailsOnAnIdThatIsMisspeltOrCutShort) {
  Scratch files;
  const std::string fleet = files.write("fleet.yaml", one_busy_node);
  EXPECT_EQ(dray({"check", "--strict", "-f", "-", "--from", fleet}, taint_manifest("DeviceTaint", "CARD-1234")).status,
            0);
  for (const char* id : {"CARD-1243", "CARD-12"}) {
    const Outcome lenient = dray({"check", "-f", "-", "--from", fleet}, taint_manifest("DeviceTaint", id));
    EXPECT_EQ(lenient.status, 0);
    EXPECT_THAT(lenient.out, AllOf(StartsWith("DeviceTaint/t: safe\n  Warning: "), HasSubstr("CARD-1234")));
    EXPECT_EQ(dray({"check", "--strict", "-f", "-", "--from", fleet}, taint_manifest("DeviceTaint", id)).status, 1);
  }
}

TEST(Describe, ShowsKubeletsVerdictAndItsMessage) {
  EXPECT_THAT(dray({"describe", "CARD-1234", "--from", "-"}, one_busy_node).out,
              testing::ContainsRegex("Health: +Unhealthy; kubelet reports a.com/n1/d0 .*: fan stopped"));
}

TEST_F(Corpus, DoctorAndSummaryAreRightOnThePublishedFaults) {
  const auto run_on = [&](const char* command, const char* file) { return dray({command, "--from", folder / file}); };
  for (const char* healthy : {"faults/dranet-false-faults.yaml", "faults/scaled-to-zero.yaml"})
    EXPECT_EQ(run_on("doctor", healthy).status, 0) << healthy;
  EXPECT_THAT(run_on("doctor", "faults/kubelet-says-unhealthy.yaml").out, HasSubstr("ECC errors"));
  EXPECT_THAT(run_on("doctor", "faults/stuck-preparing.yaml").out, HasSubstr("PodNotStarted"));
  EXPECT_THAT(run_on("doctor", "objects/nvidia-run--dynamic-mig-counters-dropped.json").out,
              HasSubstr("CountersDropped"));
  const auto free_in = [&](const char* file) {
    return std::ranges::count(dray({"get", "--state", "Free", "-o", "name", "--from", folder / file}).out, '\n');
  };
  EXPECT_EQ(free_in("objects/nvidia-run--dynamic-mig-counters-dropped.json"), 6);
  EXPECT_EQ(free_in("faults/leaving-nodes-count-as-free.yaml"), 0);
  for (const char* slipped : {"faults/near-miss-kind-dropped.yaml", "faults/pasted-prompt-line.yaml"})
    EXPECT_EQ(run_on("get", slipped).status, 2) << slipped;
}

}  // namespace
}  // namespace dray::test
