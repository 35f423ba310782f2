#include "agent/metrics/amd_metrics.h"

#include <ranges>

#include "agent/metrics/labels.h"
#include "base/lookup.h"
#include "gpu/locate.h"
#include "telemetry/exposition.h"

namespace dray::agent {
namespace {

/// Whose reading a metric shows on a partitioned card.
enum class AmdScope : bool { Card, Partition };

struct AmdMetric {
  std::string_view name;
  std::variant<gpu::Field, gpu::AmdField> field;
  std::string_view help;
  AmdScope scope = AmdScope::Card;
};

/// AMD's exporter declares all its metrics as gauges, the counts too.
constexpr auto amd_metrics = std::to_array<AmdMetric>({
    {"gpu_gfx_activity", gpu::Field::Utilization, "How busy the card is, in percent."},
    {"gpu_umc_activity", gpu::Field::CopyUtilization, "How busy the memory controller is, in percent."},
    {"gpu_total_vram", gpu::Field::MemoryTotal, "The size of the GPU's memory, in MiB.", AmdScope::Partition},
    {"gpu_used_vram", gpu::Field::MemoryUsed, "GPU memory in use, in MiB.", AmdScope::Partition},
    {"gpu_free_vram", gpu::Field::MemoryFree, "GPU memory not in use, in MiB.", AmdScope::Partition},
    {"gpu_power_usage", gpu::Field::Power, "The card's power in watts, by whichever sensor it has."},
    {"gpu_package_power", gpu::AmdField::CurrentPower, "The card's power at this moment, in watts."},
    {"gpu_average_package_power", gpu::AmdField::AveragePower,
     "The card's power as its firmware averages it, in watts."},
    {"gpu_energy_consumed", gpu::AmdField::Energy, "The card's energy counter, in microjoules."},
    {"gpu_edge_temperature", gpu::AmdField::EdgeTemperature, "Degrees Celsius at the edge of the chip."},
    {"gpu_junction_temperature", gpu::AmdField::JunctionTemperature, "Degrees Celsius at the chip's hottest spot."},
    {"gpu_memory_temperature", gpu::Field::MemoryTemperature, "Degrees Celsius in the memory."},
    {"gpu_ecc_correct_total", gpu::Field::CorrectedEcc, "Corrected errors of all blocks since the driver was loaded."},
    {"gpu_ecc_uncorrect_total", gpu::Field::UncorrectedEcc,
     "Uncorrectable errors of all blocks since the driver was loaded."},
    {"pcie_speed", gpu::AmdField::PcieSpeed, "The PCIe link's rate now, in GT/s."},
    {"pcie_max_speed", gpu::AmdField::PcieMaxSpeed, "The highest PCIe rate of the card, in GT/s."},
    {"pcie_bandwidth", gpu::AmdField::PcieBandwidth, "The traffic on the PCIe link, as the firmware gives it."},
    {"pcie_replay_count", gpu::AmdField::PcieReplays, "PCIe packets that were sent again."},
    {"pcie_recovery_count", gpu::AmdField::PcieRecoveries, "How often the PCIe link has gone into recovery."},
    {"pcie_replay_rollover_count", gpu::AmdField::PcieReplayRollovers,
     "How often PCIe replays have reached their limit."},
    {"pcie_nack_sent_count", gpu::AmdField::PcieNaksSent, "PCIe packets that the card has rejected."},
    {"pcie_nack_received_count", gpu::AmdField::PcieNaksReceived, "PCIe packets of the card that were rejected."},
});

/// What AMD's exporter calls a GPU: a whole card, or one partition.
struct AmdGpu {
  gpu::Location location;
  /// One set of labels for each container that has it, or one with none.
  std::set<std::string> series;

  /// A reading of the whole card is shown on its first partition alone, so that sums are right.
  [[nodiscard]] bool stands_for_card() const { return !location.instance || location.instance->id == 0; }
};

class AmdRenderer {
 public:
  AmdRenderer(telemetry::Exposition& page, const Options& options, std::span<const gpu::Card> cards,
              std::span<const gpu::ContainerDevice> container_devices, const gpu::HealthRecords& health, Time now)
      : page_(page), options_(options), health_(health) {
    for (const gpu::ContainerDevice& held : container_devices) {
      if (const auto location = gpu::locate(held, cards)) holders_[*location].push_back(&held);
    }
    for (const gpu::Card& card : cards) {
      if (card.vendor != gpu::Vendor::Amd) continue;
      const bool is_fresh = agent::is_fresh(options, card, now);
      if (card.instances.empty()) add_gpu({&card}, is_fresh);
      for (const gpu::Instance& partition : card.instances) add_gpu({&card, &partition}, is_fresh);
    }
  }

  void render() {
    write_count();
    write_health();
    for (const AmdMetric& metric : amd_metrics) write_metric(metric);
    write_dies();
    write_stacks();
    write_clocks();
    write_blocks("correct", "Corrected errors of one block.", &gpu::EccCounts::corrected);
    write_blocks("uncorrect", "Uncorrectable errors of one block.", &gpu::EccCounts::uncorrected);
    write_deferred_errors();
  }

 private:
  [[nodiscard]] auto whole_cards() const { return gpus_ | std::views::filter(&AmdGpu::stands_for_card); }

  /// The labels that need no sample. What a card's record remembers stays the same while the card does not answer.
  [[nodiscard]] telemetry::Labels identity_labels(const std::string& id) const {
    const gpu::HealthRecord* record = find_in(health_, id);
    const api::CardFacts facts = record ? record->past.facts : api::CardFacts{};
    telemetry::Labels labels{{"gpu_uuid", facts.serial.empty() ? options_.node + "/" + id : facts.serial},
                             {"pci_bus_id", id},
                             {"serial_number", facts.serial},
                             {"card_series", facts.model},
                             {"card_vendor", "AMD"},
                             {"driver_version", facts.driver_version},
                             {"vbios_version", facts.firmware}};
    if (options_.metrics.has_hostname) labels.emplace_back("hostname", options_.node);
    return labels;
  }

  void add_gpu(const gpu::Location& location, bool is_fresh) {
    const std::size_t number = gpu_count_++;
    if (!is_fresh) return;
    const gpu::AmdReadings& amd = location.card->amd;
    const auto or_none = [](const std::string& mode) { return mode.empty() ? "none" : mode; };
    const std::string hardware =
        telemetry::label_text({{"gpu_id", std::to_string(number)},
                               {"gpu_partition_id", std::to_string(location.instance ? location.instance->id : 0)},
                               {"gpu_compute_partition_type", or_none(amd.compute_partition)},
                               {"gpu_memory_partition_type", or_none(amd.memory_partition)},
                               {"card_model", amd.part_number}}) +
        "," + telemetry::label_text(identity_labels(location.card->uuid));
    AmdGpu& added = gpus_.emplace_back(AmdGpu{location});
    const auto add_series = [&](const api::ObjectRef& pod, const std::string& container) {
      added.series.insert(hardware + "," +
                          telemetry::label_text({{"namespace", pod.ns}, {"pod", pod.name}, {"container", container}}));
    };
    for (const gpu::ContainerDevice* held : holders_[location]) add_series(held->pod, held->container);
    if (added.series.empty()) add_series({}, "");
  }

  void begin(std::string_view name, std::string_view help) {
    page_.family(fmt::format("{}{}", options_.metrics.amd_prefix, name), "gauge", help);
  }

  void write(const AmdGpu& each, double value, const telemetry::Labels& more = {}) {
    for (const std::string& labels : each.series)
      page_.sample(more.empty() ? labels : labels + "," + telemetry::label_text(more), value);
  }

  void write_count() {
    if (gpu_count_ == 0) return;
    begin("gpu_nodes_total", "The node's AMD GPUs, where each partition counts as one.");
    page_.sample(options_.metrics.has_hostname ? telemetry::label_text({{"hostname", options_.node}}) : "",
                 static_cast<double>(gpu_count_));
  }

  void write_health() {
    begin("gpu_health", "1 for a healthy card, and 0 from a fault until the card has recovered.");
    for (const auto& [id, record] : health_) {
      if (record.past.vendor != gpu::Vendor::Amd) continue;
      bool is_sampled = false;
      for (const AmdGpu& each : gpus_) {
        if (each.location.card->uuid != id) continue;
        is_sampled = true;
        if (record.fault || each.location.card->has_answered()) write(each, record.fault ? 0 : 1);
      }
      if (record.fault && !is_sampled) page_.sample(telemetry::label_text(identity_labels(id)), 0);
    }
  }

  void write_metric(const AmdMetric& metric) {
    begin(metric.name, metric.help);
    for (const AmdGpu& each : gpus_) {
      if (metric.scope == AmdScope::Card && !each.stands_for_card()) continue;
      const gpu::Card& card = *each.location.card;
      const gpu::Readings& readings = metric.scope == AmdScope::Card ? card.readings : each.location.sample().readings;
      const double* value = std::visit(Match{[&](gpu::Field field) { return find_in(readings, field); },
                                             [&](gpu::AmdField field) { return find_in(card.amd.values, field); }},
                                       metric.field);
      if (value) write(each, *value);
    }
  }

  void write_dies() {
    begin("gpu_gfx_busy_instantaneous", "How busy one compute die is, in percent.");
    for (const AmdGpu& each : gpus_) {
      const std::span<const double> dies = each.location.card->die_activity_of(each.location.instance);
      for (std::size_t die = 0; die < dies.size(); ++die) write(each, dies[die], {{"xcc_index", std::to_string(die)}});
    }
  }

  void write_stacks() {
    begin("gpu_hbm_temperature", "Degrees Celsius in one memory stack.");
    for (const AmdGpu& each : whole_cards()) {
      for (const auto& [stack, celsius] : each.location.card->amd.hbm_temperatures)
        write(each, celsius, {{"hbm_index", std::to_string(stack)}});
    }
  }

  void write_clocks() {
    begin("gpu_clock", "The rate of one clock, in MHz.");
    for (const AmdGpu& each : whole_cards()) {
      if (const auto rate = each.location.card->reading(gpu::Field::SmClock))
        write(each, *rate, {{"clock_type", "system"}});
      if (const auto rate = each.location.card->reading(gpu::Field::MemoryClock))
        write(each, *rate, {{"clock_type", "memory"}});
    }
  }

  /// Only these blocks get a metric, so that no name comes from sysfs. The totals count all.
  void write_blocks(std::string_view kind, std::string_view help, double gpu::EccCounts::* count) {
    for (const char* block : {"athub", "bif", "df", "fuse", "gfx", "hdp", "ih", "jpeg", "mca", "mmhub", "mp0", "mp1",
                              "mpio", "sdma", "sem", "smn", "umc", "vcn", "xgmi_wafl"}) {
      begin(fmt::format("gpu_ecc_{}_{}", kind, block), help);
      const std::string driver_name = block == std::string_view("bif") ? "pcie_bif" : block;
      for (const AmdGpu& each : whole_cards()) {
        if (const gpu::EccCounts* counts = find_in(each.location.card->amd.ecc, driver_name))
          write(each, counts->*count);
      }
    }
  }

  void write_deferred_errors() {
    begin("gpu_ecc_deferred_total", "Bad data in the memory that has been marked, and that nothing has used.");
    for (const AmdGpu& each : whole_cards()) {
      const gpu::EccCounts* memory = find_in(each.location.card->amd.ecc, "umc");
      if (memory && memory->deferred) write(each, *memory->deferred);
    }
  }

  telemetry::Exposition& page_;
  const Options& options_;
  const gpu::HealthRecords& health_;
  std::map<gpu::Location, std::vector<const gpu::ContainerDevice*>> holders_;
  /// Those whose sample is recent. The count includes the others.
  std::vector<AmdGpu> gpus_;
  std::size_t gpu_count_ = 0;
};

}  // namespace

void write_amd_metrics(telemetry::Exposition& page, const Options& options, std::span<const gpu::Card> cards,
                       std::span<const gpu::ContainerDevice> container_devices, const gpu::HealthRecords& health,
                       Time now) {
  AmdRenderer(page, options, cards, container_devices, health, now).render();
}

}  // namespace dray::agent
