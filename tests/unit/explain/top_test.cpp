// From exporters' series to the rows of dray top.

#include <fmt/format.h>

#include "base/text.h"
#include "explain/top/usage_rows.h"
#include "support/testing.h"

namespace dray::test {
namespace {

using explain::UsageGrouping;

std::string figure_text(const explain::Figure& figure, double unit = 1) {
  return figure.value ? fmt::format("{:g}{}", *figure.value / unit, figure.is_partial ? "*" : "") : "?";
}

/// For each row: its subject, utilisation, MiB used/total and watts. The page has ' for ".
std::vector<std::string> top(std::string page, UsageGrouping grouping,
                             explain::UsageOrder order = explain::UsageOrder::Name) {
  std::ranges::replace(page, '\'', '"');
  const auto cards = explain::cards_in(must(api::parse_metrics_page(page)));
  auto rows = explain::usage_rows(cards, grouping, [](const api::ObjectRef&) { return true; });
  explain::sort_usage_rows(rows, order);
  std::vector<std::string> lines;
  for (const explain::UsageRow& row : rows) {
    const std::string group = row.owner.ns.empty() ? join(row.nodes, ",") : row.owner.text();
    const std::string subject = row.card ? row.card->id : group;
    lines.push_back(fmt::format("{} {} {}/{} {}", subject, figure_text(row.utilization),
                                figure_text(row.memory_used, 1 << 20), figure_text(row.memory_total, 1 << 20),
                                figure_text(row.power)));
  }
  return lines;
}

TEST(Top, ReadsEachExportersNamesAndUnitsAlike) {
  EXPECT_THAT(top(R"(
DCGM_FI_DEV_GPU_UTIL{UUID='4.8',Hostname='a'} 40
DCGM_FI_DEV_FB_USED{UUID='4.8',Hostname='a'} 2
DCGM_FI_DEV_FB_FREE{UUID='4.8',Hostname='a'} 5
DCGM_FI_DEV_FB_RESERVED{UUID='4.8',Hostname='a'} 1
DCGM_FI_DEV_POWER_USAGE{UUID='4.8',Hostname='a'} 300
DCGM_FI_DEV_GPU_UTIL_RATIO{UUID='4.9',hostname='b'} 0.4
DCGM_FI_DEV_FB_USED_BYTES{UUID='4.9',hostname='b'} 2097152
DCGM_FI_DEV_FB_CAPACITY_BYTES{UUID='4.9',hostname='b'} 8388608
DCGM_FI_DEV_BOARD_POWER_WATTS{UUID='4.9',hostname='b'} 300
amd_gpu_gfx_activity{gpu_uuid='amd',hostname='c'} 40
amd_gpu_used_vram{gpu_uuid='amd',hostname='c'} 2
amd_gpu_total_vram{gpu_uuid='amd',hostname='c'} 8
amd_gpu_package_power{gpu_uuid='amd',hostname='c'} 0
amd_gpu_average_package_power{gpu_uuid='amd',hostname='c'} 300
)",
                  UsageGrouping::Card),
              ElementsAre("4.8 0.4 2/8 300", "4.9 0.4 2/8 300", "amd 0.4 2/8 300"));
}

constexpr const char* time_sliced = R"(
DCGM_FI_DEV_GPU_UTIL{UUID='a',Hostname='n1',namespace='ml',pod='one'} 80
DCGM_FI_DEV_GPU_UTIL{UUID='a',Hostname='n1',namespace='ml',pod='two'} 80
DCGM_FI_DEV_POWER_USAGE{UUID='a',Hostname='n1',namespace='ml',pod='one'} 300
DCGM_FI_DEV_POWER_USAGE{UUID='a',Hostname='n1',namespace='ml',pod='two'} 300
)";

TEST(Top, ASharedCardCountsOnceAndItsUseIsNotPutOnEachPod) {
  EXPECT_THAT(top(time_sliced, UsageGrouping::Node), ElementsAre("n1 0.8 ?/? 300"));
  EXPECT_THAT(top(time_sliced, UsageGrouping::Namespace), ElementsAre("ml/ 0.8 ?/? 300"));
  EXPECT_THAT(top(time_sliced, UsageGrouping::Pod), ElementsAre("ml/one ? ?/? ?", "ml/two ? ?/? ?"));
}

TEST(Top, APodOnASharedCardHasWhatTheAgentAttributesToIt) {
  EXPECT_THAT(top(std::string(time_sliced) + R"(
dray_gpu_pod_utilization_ratio{UUID='a',Hostname='n1',namespace='ml',pod='two'} 0.6
dray_gpu_pod_power_watts{UUID='a',Hostname='n1',namespace='ml',pod='two'} 225
)",
                  UsageGrouping::Pod, explain::UsageOrder::Power),
              ElementsAre("ml/two 0.6 ?/? 225", "ml/one ? ?/? ?"));
}

TEST(Top, APartitionedCardIsItsInstancesByTheirSize) {
  const std::string page = R"(
DCGM_FI_PROF_GR_ENGINE_ACTIVE{UUID='a',GPU_I_ID='1',Hostname='n1',namespace='ml',pod='big'} 1
DCGM_FI_PROF_GR_ENGINE_ACTIVE{UUID='a',GPU_I_ID='2',Hostname='n1'} 0
DCGM_FI_DEV_FB_USED{UUID='a',GPU_I_ID='1',Hostname='n1',namespace='ml',pod='big'} 10
DCGM_FI_DEV_FB_FREE{UUID='a',GPU_I_ID='1',Hostname='n1',namespace='ml',pod='big'} 20
DCGM_FI_DEV_FB_USED{UUID='a',GPU_I_ID='2',Hostname='n1'} 0
DCGM_FI_DEV_FB_FREE{UUID='a',GPU_I_ID='2',Hostname='n1'} 10
DCGM_FI_DEV_POWER_USAGE{UUID='a',GPU_I_ID='1',Hostname='n1',namespace='ml',pod='big'} 200
DCGM_FI_DEV_POWER_USAGE{UUID='a',GPU_I_ID='2',Hostname='n1'} 200
)";
  EXPECT_THAT(top(page, UsageGrouping::Card), ElementsAre("a 0.75 10/40 200"));
  EXPECT_THAT(top(page, UsageGrouping::Pod), ElementsAre("ml/big 1 10/30 ?"));
}

TEST(Top, ALostCardIsUnknownAndMarksItsNodesFigures) {
  const std::string page = R"(
dray_gpu_utilization_ratio{UUID='a',gpu='0',Hostname='n1'} 0.5
dray_gpu_power_watts{UUID='a',gpu='0',Hostname='n1'} NaN
dray_gpu_fault{UUID='b',Hostname='n1',fault='xid-79'} 1
)";
  EXPECT_THAT(top(page, UsageGrouping::Card, explain::UsageOrder::Health), ElementsAre("b ? ?/? ?", "a 0.5 ?/? ?"));
  EXPECT_THAT(top(page, UsageGrouping::Node), ElementsAre("n1 0.5* ?/? ?"));
}

TEST(Top, AFailedReadingIsUnknown) {
  EXPECT_THAT(top(R"(
DCGM_FI_DEV_GPU_UTIL{UUID='a',Hostname='n1'} 2147483634
DCGM_FI_DEV_FB_USED{UUID='a',Hostname='n1'} 2147483634
DCGM_FI_DEV_POWER_USAGE{UUID='a',Hostname='n1'} 140737488355328
)",
                  UsageGrouping::Card),
              ElementsAre("a ? ?/? ?"));
}

TEST(Top, OnlyTheLabelThatPrometheusAddsCanNameAnExporter) {
  EXPECT_THAT(top(R"(
DCGM_FI_DEV_GPU_UTIL{UUID='a',Hostname='n1',namespace='op',pod='dcgm-exporter-x'} 0
DCGM_FI_DEV_GPU_UTIL{UUID='b',Hostname='n1',pod='dcgm-exporter-x',exported_namespace='ml',exported_pod='dcgm-exporter-test'} 50
)",
                  UsageGrouping::Pod),
              ElementsAre("ml/dcgm-exporter-test 0.5 ?/? ?"));
}

TEST(Top, APodWithOneIdleGpuShowsThatOnesTime) {
  const auto cards = explain::cards_in(must(api::parse_metrics_page(R"(
dray_gpu_idle_seconds{UUID="a",namespace="ml",pod="half"} 7200
dray_gpu_idle_seconds{UUID="b",namespace="ml",pod="half"} 0
dray_gpu_idle_seconds{UUID="c",namespace="ml",pod="unsure"} 0
dray_gpu_held{UUID="d",namespace="ml",pod="unsure"} 1
)")),
                                       "n1");
  const auto rows = explain::usage_rows(cards, UsageGrouping::Pod, [](const api::ObjectRef&) { return true; });
  ASSERT_THAT(rows, SizeIs(2));
  EXPECT_EQ(rows[0].idle, 2h);
  EXPECT_EQ(rows[0].idle_gpus, 1);
  EXPECT_EQ(rows[1].idle, std::nullopt);
}

TEST(Top, AnExporterBesideTheAgentAddsNoCard) {
  EXPECT_THAT(top(R"(
dray_gpu_info{UUID='unique-id',Hostname='n1'} 1
dray_gpu_utilization_ratio{UUID='unique-id',Hostname='n1'} 0.5
gpu_gfx_activity{gpu_uuid='other-id',hostname='n1'} 50
)",
                  UsageGrouping::Card),
              ElementsAre("unique-id 0.5 ?/? ?"));
}

}  // namespace
}  // namespace dray::test
