// Tables on a terminal.

#include "base/encoding.h"
#include "base/text.h"
#include "cli/output/fitted_table.h"
#include "support/program.h"
#include "support/property.h"

namespace dray::test {
namespace {

/// Has names as long as a cloud's, two IDs that begin alike, and a card without a UUID.
class OnATerminal : public testing::Test {
 protected:
  /// The lines of standard output, on a pseudo-terminal of this width.
  std::vector<std::string> lines_of(std::string_view arguments, int width = 80) {
    const std::string out = output_of(
        shell(fmt::format(R"(NO_COLOR=1 script -qec "stty cols {}; dray {} --from '{}' 2>/dev/null" /dev/null)", width,
                          arguments, fleet)));
    std::vector<std::string> lines;
    for (const std::string_view line : split(trim(out), '\n')) lines.emplace_back(trim(line));
    return lines;
  }

  Scratch files;
  std::string fleet = files.write("fleet.yaml", R"(
kind: ResourceSlice
metadata: {name: s}
spec:
  driver: gpu.nvidia.com
  nodeName: gke-production-a3-highgpu-8g-pool-1a2b3c4d-x9z1
  pool: {name: gke-production-a3-highgpu-8g-pool-1a2b3c4d-x9z1, generation: 1, resourceSliceCount: 1}
  devices:
    - name: gpu-0
      attributes: {uuid: {string: GPU-20f3c1a8-5b7e-4d02-9c61-0e8a47d3b915}, productName: {string: NVIDIA H100 80GB HBM3}}
    - name: gpu-1
      attributes: {uuid: {string: GPU-20f3c1a8-5c00-4d02-9c61-0e8a47d3b915}}
    - name: gpu-2-mig-1g10gb-19-0
      attributes:
        uuid: {string: MIG-57d0b8e4-a963-5c2f-b14a-08f7e6c5d239}
        parentUUID: {string: GPU-d7159b6c-38e2-4a0f-bc84-e2a6f39d7501}
        productName: {string: NVIDIA RTX PRO 6000 Blackwell Server Edition}
    - name: gpu-3
      attributes: {uuid: {string: "1654922014731"}}
---
kind: ResourceClaim
metadata: {name: pretraining-llama-70b-worker-12-gpu-x7k2p, namespace: foundation-models-research}
status:
  allocation:
    devices:
      results: [{request: gpu, driver: gpu.nvidia.com, pool: gke-production-a3-highgpu-8g-pool-1a2b3c4d-x9z1, device: gpu-0}]
  reservedFor: [{resource: pods, name: pretraining-llama-70b-worker-12, uid: u1}]
)");
};

TEST_F(OnATerminal, TablesFitItsWidth) {
  for (const int width : {60, 80, 120}) {
    for (const char* command :
         {"get", "who GPU-20f3c1a8-5b", "summary", "summary --by node,model", "get --no-headers"}) {
      const auto fits = [&](const std::string& line) { return std::cmp_less_equal(count_characters(line), width); };
      EXPECT_THAT(lines_of(command, width), AllOf(Each(testing::Truly(fits)), Not(Contains("")))) << command << width;
    }
  }
}

TEST_F(OnATerminal, AShortIdIsUniqueInTheFleetAndWorksAsATarget) {
  const std::vector<std::pair<std::string, std::string>> ids{{"gpu-0", "GPU-20f3c1a8-5b"},
                                                             {"gpu-1", "GPU-20f3c1a8-5c"},
                                                             {"gpu-2-mig-1g10gb-19-0", "MIG-57d0b8e4"},
                                                             {"gpu-3", "1654922014731"}};
  for (const auto& [name, id] : ids) {
    EXPECT_THAT(lines_of("get --no-headers " + id), ElementsAre(HasSubstr(" " + id + " ")));
    EXPECT_EQ(dray({"get", id, "--from", fleet, "-o", "jsonpath={.items[*].name}"}).out, name);
  }
}

TEST_F(OnATerminal, NothingIsLeftOutWhereThereIsRoom) {
  EXPECT_THAT(lines_of("get").front(), Not(HasSubstr("DRIVER")));
  EXPECT_THAT(lines_of("get", 250), AllOf(Contains(HasSubstr("DRIVER")), Each(Not(HasSubstr("…")))));
  EXPECT_THAT(lines_of("summary", 250).front(), HasSubstr("MOST-ON-ONE-NODE"));
}

TEST_F(OnATerminal, WideAndPipedTablesAreWhole) {
  const auto is_whole = AllOf(HasSubstr("gke-production-a3-highgpu-8g-pool-1a2b3c4d-x9z1   gpu-0 "),
                              HasSubstr("gpu.nvidia.com"), HasSubstr("GPU-20f3c1a8-5b7e-4d02-9c61-0e8a47d3b915"));
  EXPECT_THAT(lines_of("get -o wide"), Contains(is_whole));
  EXPECT_THAT(shell(fmt::format("COLUMNS=40 dray get --from '{}'", fleet)).out, is_whole);
}

RC_GTEST_PROP(TableLayout, FitsIfTheConcessionsAllowAndCutsNoMoreThanItMust, ()) {
  const auto up_to = [](int most) { return static_cast<std::size_t>(pick(most + 1)); };
  cli::TableLayout natural;
  for (int column = 0; column < 6; ++column) natural.widths.push_back(1 + up_to(40));
  cli::TableLayout narrowest{.widths = natural.widths, .gap = 2};
  std::vector<cli::Concession> concessions;
  for (int left = pick(8); left > 0; --left) {
    const cli::Concession& added = concessions.emplace_back(up_to(5), up_to(12));
    narrowest.widths[added.column] = std::min(narrowest.widths[added.column], added.shortest);
  }
  const std::size_t limit = 20 + up_to(140);
  const cli::TableLayout layout = cli::fit(natural, concessions, limit);
  RC_ASSERT(layout.total() <= std::max(limit, narrowest.total()));
  for (std::size_t column = 0; column < layout.widths.size(); ++column) {
    const std::size_t width = layout.widths[column];
    RC_ASSERT(width >= narrowest.widths[column]);
    RC_ASSERT(width == natural.widths[column] || width == 0U || layout.total() >= limit);
  }
}

}  // namespace
}  // namespace dray::test
