// The parsers for what the amdgpu driver writes, and how Kubernetes' names lead to an AMD card.

#include "agent/metrics/amd_metrics.h"
#include "amdgpu/backend.h"
#include "amdgpu/card_reader.h"
#include "amdgpu/gpu_metrics.h"
#include "amdgpu/ras.h"
#include "base/text.h"
#include "fleet/select.h"
#include "gpu/amdgpu_error.h"
#include "gpu/health_taint.h"
#include "gpu/kernel_message.h"
#include "gpu/locate.h"
#include "gpu/plugin_devices.h"
#include "support/amd_tree.h"
#include "support/process.h"
#include "support/property.h"
#include "support/world.h"

namespace dray::test {
namespace {

using gpu::AmdField;

struct Revision {
  unsigned number;
  std::size_t size;
  std::size_t energy;
  /// 0 for none.
  std::size_t replays;
};
constexpr auto revisions = std::to_array<Revision>({{1, 96, 24, 0},
                                                    {2, 104, 24, 0},
                                                    {3, 120, 24, 0},
                                                    {4, 288, 24, 88},
                                                    {5, 360, 88, 152},
                                                    {6, 1664, 16, 104},
                                                    {7, 2208, 24, 112},
                                                    {8, 3872, 24, 112}});

bool is_blank(const gpu::AmdReadings& readings) {
  return readings.values.empty() && readings.hbm_temperatures.empty() && readings.die_activity.empty();
}

RC_GTEST_PROP(GpuMetrics, AFixedTableGivesJustTheFieldsThatAreFilled, (std::uint32_t joules, std::uint32_t replays)) {
  const Revision& revision = pick_from(revisions);
  GpuMetricsTable table(revision.number, revision.size);
  RC_ASSERT(is_blank(amdgpu::decode_gpu_metrics(table.bytes)));
  std::map<AmdField, double> expected;
  table.put(revision.energy, 8, std::uint64_t{joules} << 16U);
  if (joules > 0) expected[AmdField::Energy] = joules * 1e6;
  if (revision.replays != 0) {
    table.put(revision.replays, 8, replays);
    expected[AmdField::PcieReplays] = replays;
  }
  RC_ASSERT(amdgpu::decode_gpu_metrics(table.bytes).values == expected);
  const auto cut = static_cast<std::size_t>(pick(static_cast<int>(revision.size)));
  RC_ASSERT(is_blank(amdgpu::decode_gpu_metrics(table.bytes.substr(0, cut))));
  RC_ASSERT(is_blank(amdgpu::decode_gpu_metrics(table.put(2, 1, 2).bytes)));
}

RC_GTEST_PROP(GpuMetrics, ATaggedTableIsReadPastFieldsThatAreNotKnown, (std::uint16_t replays)) {
  GpuMetricsTable table(9, 8);
  std::uint64_t fields = 0;
  const auto add = [&](std::uint64_t id, std::uint64_t type, const std::vector<std::uint64_t>& values) {
    const auto append = [&](std::size_t width, std::uint64_t value) {
      table.bytes.append(width, '\0');
      table.put(table.bytes.size() - width, width, value);
    };
    append(8, (type << 20U) | (id << 10U) | values.size());
    for (const std::uint64_t value : values) append(std::size_t{1} << (type / 2), value);
    table.put(4, 4, ++fields);
  };
  for (int unknown = pick(5); unknown > 0; --unknown)
    add(100, static_cast<std::uint64_t>(pick(8)), std::vector<std::uint64_t>(static_cast<std::size_t>(pick(9)), 1));
  add(40, 4, {30, 70, 0xffffffff});
  add(25, 6, {replays});
  const gpu::AmdReadings readings = amdgpu::decode_gpu_metrics(table.bytes);
  RC_ASSERT(readings.values.at(AmdField::PcieReplays) == replays);
  RC_ASSERT(readings.die_activity == (std::vector<double>{30, 70}));
  const auto cut = static_cast<std::size_t>(pick(static_cast<int>(table.bytes.size())));
  RC_ASSERT(is_blank(amdgpu::decode_gpu_metrics(table.bytes.substr(0, cut))));
}

RC_GTEST_PROP(GpuMetrics, AnyBytesGiveNoMoreReadingsThanTheyHold, (const std::string& bytes)) {
  GpuMetricsTable table(static_cast<unsigned>(pick(12)), 8);
  table.put(4, 4, static_cast<std::uint64_t>(pick(3))).bytes += bytes;
  const gpu::AmdReadings readings = amdgpu::decode_gpu_metrics(table.put(0, 2, table.bytes.size()).bytes);
  RC_ASSERT(readings.values.size() + readings.die_activity.size() <= bytes.size());
}

RC_GTEST_PROP(RasFiles, CountsReadBack, (std::uint32_t ue, std::uint32_t ce, bool has_deferred)) {
  const std::string text = fmt::format("ue: {}\nce: {}\n{}", ue, ce, has_deferred ? "de: 5\n" : "");
  const gpu::EccCounts expected{static_cast<double>(ce), static_cast<double>(ue),
                                has_deferred ? std::optional(5.0) : std::nullopt};
  RC_ASSERT(amdgpu::parse_error_counts(text) == expected);
  RC_ASSERT(!amdgpu::parse_error_counts(text.substr(0, text.find("ce"))));
  RC_ASSERT(!amdgpu::parse_error_counts(fmt::format("ue: -1\nce: {}\n", ce)));
}

RC_GTEST_PROP(RasFiles, BadPagesAreCountedByTheirFlag, (const std::vector<std::uint32_t>& pages)) {
  std::string text;
  std::array<unsigned, 4> counts{};
  for (const std::uint32_t page : pages) {
    const auto flag = static_cast<std::size_t>(pick(4));
    text += fmt::format("0x{:08x} : 0x00001000 : {}\n", page, std::string_view("RPF?").at(flag));
    ++counts.at(flag);
  }
  RC_ASSERT(amdgpu::parse_bad_pages(text) == (amdgpu::BadPages{counts[0], counts[1], counts[2]}));
}

RC_GTEST_PROP(AmdgpuKernelLines, AreKnownInEverySpellingAndOnlyByTheirStart, (std::uint8_t bus, std::uint16_t number)) {
  static const std::vector<std::pair<std::string, std::string>> messages{
      {"ring sdma0 timeout, signaled seq={}", "ring-timeout"},
      {"GPU reset begin!", "driver-reset"},
      {"GPU reset({}) failed", "reset-failed"},
      {"GPU reset({}) succeeded!", ""},
      {"ASIC reset failed with error, -{} for drm dev", "reset-failed"},
      {"device lost from bus!", "off-the-bus"},
      {"{} uncorrectable hardware errors detected in umc block", "uncorrectable"},
      {"{} correctable hardware errors detected in umc block", ""},
      {"{{3}}socket: 0, die: 1, {} new uncorrectable hardware errors detected in gfx block", "uncorrectable"},
      {"{{3}}socket: 0, die: 1, {} uncorrectable hardware errors detected in total in gfx block", ""},
      {"{{4}}uncorrectable hardware error(ERREVENT_ATHUB_INTERRUPT) detected!", "uncorrectable"},
      {"RAS records:{} exceed threshold:128", "bad-page-limit"},
      {"RAS records:{} exceeds 90% of threshold:128", ""},
      {"ERROR: GPU over temperature range(SW CTF) detected!", "overheated"}};
  const auto& [pattern, code] = pick_from(messages);
  const std::string message = fmt::format(fmt::runtime(pattern), number);
  const std::string address = PciAddress{.bus = bus, .function = static_cast<std::uint8_t>(pick(8))}.text();
  const std::array tags{"", "amdgpu: ", "[drm] *ERROR* "};
  const std::string start = fmt::format("3,9,9,-;amdgpu {}: {}", address, pick_from(tags));

  const std::optional<gpu::LoggedFault> logged = gpu::parse_kernel_line(start + message);
  RC_ASSERT((logged && logged->event ? logged->event->error.code() : "") == code);
  if (logged) RC_ASSERT(logged->card == address);
  RC_ASSERT(!gpu::parse_kernel_line(start + " in process " + message));
  RC_ASSERT(!gpu::parse_kernel_line("6,8,9,-;audit: name=" + start + message));
  const std::string line = start + message;
  const auto cut =
      gpu::parse_kernel_line(line.substr(0, static_cast<std::size_t>(pick(static_cast<int>(line.size())))));
  if (code.empty()) RC_ASSERT(!cut);
}

TEST(AmdPresence, ARefusedReadIsNoLossEvenWhileTheCardIsOffTheBus) {
  using enum amdgpu::Presence;
  const std::string ones(16, '\xff');
  EXPECT_EQ(amdgpu::presence_when_awake(fail(Fault::Throttled, "EPERM"), ones), Busy);
  EXPECT_EQ(amdgpu::presence_when_awake(fail(Fault::Unavailable, "EIO"), ones), Lost);
  EXPECT_EQ(amdgpu::presence_when_awake(fail(Fault::Unavailable, "ENOENT"), ""), Awake);
  // A virtual function has all ones for its vendor and its device.
  EXPECT_EQ(amdgpu::presence_when_awake("0", "\xff\xff\xff\xff\x06\x04"), Awake);
}

/// An AMD card in two partitions, a whole one, and an NVIDIA card with the first one's index and minor.
class AmdCards : public testing::Test {
 protected:
  AmdCards() {
    const AmdTree tree(files.path());
    tree.add_card("0000:15:00.0", 0, "a1");
    tree.split_card("0000:15:00.0", 1);
    tree.set("0000:15:00.0", "gpu_metrics", GpuMetricsTable(8, 3872).put(344, 4, 10).put(784, 4, 90).bytes);
    tree.add_card("0000:25:00.0", 8, "b2");
    tree.add_process(70, 8, 4096);
    tree.add_process(71, 8, 0);
    const auto backend = must(amdgpu::backend_factory(files.path()).open());
    for (unsigned index = 0; index < must(backend->card_count()); ++index)
      cards.push_back(must(backend->read(index, start_of_test)));
    cards.push_back({.minor = 0, .uuid = "GPU-a"});
  }

  /// "0000:15:00.0/1" for a partition.
  [[nodiscard]] std::string place_of(const decltype(gpu::ContainerDevice::device)& device) const {
    const auto location = gpu::locate({.device = device}, cards);
    if (!location) return "";
    return location->card->uuid + (location->instance ? fmt::format("/{}", location->instance->id) : "");
  }

  Scratch files;
  std::vector<gpu::Card> cards;
};

TEST_F(AmdCards, HaveTheReadingsThatNvidiasHaveInTheSameUnits) {
  const gpu::Card& whole = cards.at(1);
  EXPECT_EQ(whole.reading(gpu::Field::Utilization), 80);
  EXPECT_EQ(whole.reading(gpu::Field::MemoryUsed), 1024);
  EXPECT_EQ(whole.reading(gpu::Field::Power), 450);
  EXPECT_EQ(whole.reading(gpu::Field::Temperature), 61);
  EXPECT_THAT(whole.processes, testing::Optional(ElementsAre(testing::Field(&gpu::Process::pid, 70))));
  EXPECT_EQ(cards.at(0).instances.at(1).readings.at(gpu::Field::Utilization), 90);
  EXPECT_EQ(cards.at(0).instances.at(1).profile, "dpx_nps2");
}

TEST_F(AmdCards, AreFoundByTheNamesOfThePluginAndOfTheDraDriver) {
  const auto claimed = [](const char* name) { return gpu::ClaimedDevice{.key = {{"gpu.amd.com", "n1"}, name}}; };
  EXPECT_EQ(place_of(gpu::PluginDevice{"amd.com/gpu", "0000:25:00.0"}), "0000:25:00.0");
  EXPECT_EQ(place_of(gpu::PluginDevice{"amd.com/dpx_nps2", "0000:15:00.0"}), "0000:15:00.0/0");
  EXPECT_EQ(place_of(gpu::PluginDevice{"amd.com/dpx_nps2", "amdgpu_xcp_1"}), "0000:15:00.0/1");
  EXPECT_EQ(place_of(claimed("gpu-8-136")), "0000:25:00.0");
  EXPECT_EQ(place_of(claimed("gpu-1-129")), "0000:15:00.0/1");
  EXPECT_EQ(place_of(claimed("gpu-2-130")), "");
  EXPECT_EQ(place_of(gpu::PluginDevice{"nvidia.com/gpu", "nvidia0"}), "GPU-a");
  EXPECT_EQ(gpu::identify_plugin_device("nvidia.com/gpu", "0", cards, {}).card, "GPU-a");
}

TEST_F(AmdCards, APodIsNamedOnItsPartitionAlone) {
  const std::vector<gpu::ContainerDevice> held{
      {{"ml", "train"}, "main", gpu::PluginDevice{"amd.com/gpu", "amdgpu_xcp_1"}}};
  const auto page_at = [&](Time now) {
    telemetry::Exposition made;
    agent::write_amd_metrics(made, {.node = "n1"}, cards, held, {}, now);
    return std::move(made).text();
  };
  const std::string page = page_at(start_of_test);
  std::vector<std::string_view> lines = split(page, '\n');
  std::erase_if(lines,
                [](std::string_view line) { return !line.contains(R"(namespace="ml",pod="train",container="main")"); });
  EXPECT_THAT(lines, AllOf(Not(IsEmpty()), Each(HasSubstr(R"(gpu_partition_id="1")"))));
  EXPECT_THAT(page_at(start_of_test + 1h), Not(HasSubstr("vram")));
}

TEST_F(AmdCards, BehindThePluginAFaultsTaintSelectsAllPartitionsOfThatCardOnThatNode) {
  World world;
  for (const char* name : {"n1", "n2"}) {
    api::PluginReport report{.meta = {.name = name}};
    gpu::update_plugin_devices(report.status, {{"amd.com/gpu", {"0000:15:00.0", "amdgpu_xcp_1", "0000:25:00.0"}}}, {},
                               cards);
    EXPECT_EQ(gpu::why_cards_are_unclear(report.status.devices), "");
    world.put(report);
  }
  gpu::HealthRecords records;
  cards.at(0).is_lost = true;
  observe_sample(records[cards.at(0).uuid], cards.at(0), {});
  for (const api::Write& write :
       gpu::plan_health_taints(records, {}, {.name = "n1", .uid = "u"}, api::Effect::NoSchedule))
    world.perform(write);
  ASSERT_THAT(world.fleet.taints(), SizeIs(1));
  const auto selected = fleet::devices_in(fleet::select(world.fleet.taints().begin()->second, world.fleet));
  EXPECT_EQ(join(selected, " ", [](const fleet::Device& device) { return device.node + "/" + device.id; }),
            "n1/0000:15:00.0 n1/amdgpu_xcp_1");
}

TEST_F(AmdCards, AFaultComesBackFromItsTaintOnlyForTheSameCard) {
  gpu::Card& card = cards.at(1);
  gpu::HealthRecords before;
  card.is_lost = true;
  observe_sample(before[card.uuid], card, {});
  const auto writes = gpu::plan_health_taints(before, {}, {.name = "n1", .uid = "u"}, api::Effect::NoSchedule);
  const auto taint = std::get<api::DeviceTaint>(std::get<api::Put>(writes.at(0)).object);
  card.is_lost = false;
  for (const std::string serial : {"b2", "c3"}) {
    gpu::HealthRecords records;
    card.amd.identity.unique_id = serial;
    observe_sample(records[card.uuid], card, {});
    gpu::restore_faults(records, {&taint, 1});
    EXPECT_EQ(records[card.uuid].fault.has_value(), serial == "b2");
  }
}

TEST_F(AmdCards, ATaintFromBeforeARebootDoesNotReplaceAFaultThatWasFoundSince) {
  const gpu::Card& card = cards.at(1);
  gpu::HealthRecords records;
  gpu::HealthRecord& record = records[card.uuid];
  const auto boot_and_fail = [&](const std::string& boot_id, Time now) {
    observe_boot(record, boot_id);
    observe_sample(record, card, {});
    observe_error(record,
                  {.error = code_of(gpu::AmdgpuError::TooManyBadPages),
                   .severity = gpu::Severity::Fatal,
                   .action = api::FaultAction::Inspect},
                  {}, now);
  };
  boot_and_fail("first", start_of_test);
  const auto writes = gpu::plan_health_taints(records, {}, {.name = "n1", .uid = "u"}, api::Effect::NoSchedule);
  const auto taint = std::get<api::DeviceTaint>(std::get<api::Put>(writes.at(0)).object);
  boot_and_fail("second", start_of_test + 1h);
  gpu::restore_faults(records, {&taint, 1});
  EXPECT_EQ(record.fault.value_or(gpu::GpuFault{}).awaited, api::FaultAction::Inspect);
  EXPECT_THAT(record.strikes, SizeIs(2));
}

}  // namespace
}  // namespace dray::test
