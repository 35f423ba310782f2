#include "nvml/optional_fields.h"

#include <algorithm>
#include <functional>

#include "nvml/field_values.h"

namespace dray::nvml {
namespace {

std::vector<FieldQuery> optional_queries() {
  using enum gpu::Field;
  std::vector<FieldQuery> queries{
      {EccMode, field::ecc_mode},
      {PendingEccMode, field::pending_ecc_mode},
      {NvlinkFlitErrors, field::nvlink_flit_errors},
      {NvlinkDataErrors, field::nvlink_data_errors},
      {NvlinkReplayErrors, field::nvlink_replay_errors},
      {NvlinkRecoveryErrors, field::nvlink_recovery_errors},
      {SyncBoostViolation, field::sync_boost_violation},
      {BoardLimitViolation, field::board_limit_violation},
      {LowUtilizationViolation, field::low_utilization_violation},
      {ReliabilityViolation, field::reliability_violation},
      {ApplicationClocksViolation, field::application_clocks_violation},
      {BaseClocksViolation, field::base_clocks_violation},
      {NvlinkEccErrors, field::nvlink_ecc_errors},
      {NvlinkReplays, field::nvlink_replays},
      {NvlinkRecoveries, field::nvlink_recoveries},
      {NvlinkCrcErrors, field::nvlink_crc_errors},
      {C2cLinks, field::c2c_links},
      {C2cLinkStatus, field::c2c_link_status},
      {C2cMaxBandwidth, field::c2c_max_bandwidth},
      {PcieCorrectableErrors, field::pcie_correctable_errors},
      {InstantPower, field::instant_power, 0, 1000},
      {NvlinkSentPackets, field::nvlink_sent_packets, all_links},
      {NvlinkSentBytes, field::nvlink_sent_bytes, all_links},
      {NvlinkReceivedPackets, field::nvlink_received_packets, all_links},
      {NvlinkReceivedBytes, field::nvlink_received_bytes, all_links},
      {NvlinkMalformedPackets, field::nvlink_malformed_packets, all_links},
      {NvlinkBufferOverruns, field::nvlink_buffer_overruns, all_links},
      {NvlinkReceiveErrors, field::nvlink_receive_errors, all_links},
      {NvlinkRemoteErrors, field::nvlink_remote_errors, all_links},
      {NvlinkGeneralErrors, field::nvlink_general_errors, all_links},
      {NvlinkIntegrityErrors, field::nvlink_integrity_errors, all_links},
      {NvlinkDiscards, field::nvlink_discards, all_links},
      {NvlinkSuccessfulRecoveries, field::nvlink_successful_recoveries, all_links},
      {NvlinkFailedRecoveries, field::nvlink_failed_recoveries, all_links},
      {NvlinkRecoveryEvents, field::nvlink_recovery_events, all_links},
      {NvlinkEffectiveErrors, field::nvlink_effective_errors, all_links},
      {NvlinkSymbolErrors, field::nvlink_symbol_errors, all_links},
      {SoftwareThermalSlowdown, field::software_thermal_slowdown},
      {HardwareThermalSlowdown, field::hardware_thermal_slowdown},
      {PowerBrakeSlowdown, field::power_brake_slowdown},
  };
  const auto add_parts = [&](gpu::Field whole, std::span<const unsigned> ids) {
    for (std::size_t part = 0; part < ids.size(); ++part) queries.push_back({part_of(whole, part), ids[part]});
  };
  add_parts(CorrectedEcc, field::corrected_ecc_in);
  add_parts(UncorrectedEcc, field::uncorrected_ecc_in);
  add_parts(CorrectedEccEver, field::corrected_ecc_ever_in);
  add_parts(UncorrectedEccEver, field::uncorrected_ecc_ever_in);
  add_parts(NvlinkFlitErrors, field::nvlink_flit_errors_of);
  add_parts(NvlinkDataErrors, field::nvlink_data_errors_of);
  add_parts(NvlinkReplayErrors, field::nvlink_replay_errors_of);
  add_parts(NvlinkRecoveryErrors, field::nvlink_recovery_errors_of);
  return queries;
}

/// By NVML's number for the brand.
constexpr std::array brand_names{"Unknown",
                                 "Quadro",
                                 "Tesla",
                                 "NVS",
                                 "Grid",
                                 "GeForce",
                                 "Titan",
                                 "NVIDIA Virtual Applications",
                                 "NVIDIA Virtual PC",
                                 "NVIDIA Virtual Compute Server",
                                 "NVIDIA RTX Virtual Workstation",
                                 "NVIDIA vGaming",
                                 "Quadro RTX",
                                 "NVIDIA RTX",
                                 "NVIDIA",
                                 "GeForce RTX",
                                 "Titan RTX"};

class OptionalReader {
 public:
  OptionalReader(const Library& library, const Sampling& sampling, Device device, gpu::Card& card)
      : library_(library), sampling_(sampling), device_(device), card_(card) {}

  void add_field_values() {
    std::vector<FieldQuery> queries = optional_queries();
    std::erase_if(queries, [&](const FieldQuery& query) { return !sampling_.wants_any(query.field); });
    read_field_values(library_, device_, queries, card_.readings);
  }

  void add_clocks() {
    using enum gpu::Field;
    add(VideoClock, number(library_.clock, device_, video_clock));
    add(MaxSmClock, number(library_.max_clock, device_, sm_clock));
    add(MaxMemoryClock, number(library_.max_clock, device_, memory_clock));
    add(MaxVideoClock, number(library_.max_clock, device_, video_clock));
    add(ApplicationSmClock, number(library_.application_clock, device_, graphics_clock));
    add(ApplicationMemoryClock, number(library_.application_clock, device_, memory_clock));
    add(AutoBoost, [&] {
      unsigned now = 0;
      unsigned by_default = 0;
      return if_success(library_.auto_boost(device_, &now, &by_default), now);
    });
    add(PerformanceState, [&] {
      const std::optional<double> state = number(library_.performance_state, device_)();
      return state == unknown_performance_state ? std::nullopt : state;
    });
  }

  void add_limits() {
    using enum gpu::Field;
    add(MaxTemperature, number(library_.temperature_threshold, device_, gpu_threshold));
    add(MaxMemoryTemperature, number(library_.temperature_threshold, device_, memory_threshold));
    add(SlowdownTemperature, number(library_.temperature_threshold, device_, slowdown_threshold));
    add(ShutdownTemperature, number(library_.temperature_threshold, device_, shutdown_threshold));
    add(gpu::Field::TemperatureMargin, [&] {
      nvml::TemperatureMargin margin{};
      return if_success(library_.temperature_margin(device_, &margin), margin.degrees);
    });
    add(DefaultPowerLimit, number(library_.default_power_limit, device_), 1000);
    unsigned least = 0;
    unsigned most = 0;
    add(MinPowerLimit, [&] { return if_success(library_.power_limit_range(device_, &least, &most), least); }, 1000);
    add(MaxPowerLimit, [&] { return if_success(library_.power_limit_range(device_, &least, &most), most); }, 1000);
  }

  void add_spare_rows() {
    SpareRowHistogram histogram{};
    for (std::size_t part = 0; part < histogram.banks.size(); ++part) {
      add(part_of(gpu::Field::BanksWithSpareRows, part),
          [&] { return if_success(library_.spare_rows(device_, &histogram), histogram.banks.at(part)); });
    }
  }

  void add_links() {
    using enum gpu::Field;
    add(PcieGeneration, number(library_.pcie_generation, device_));
    add(MaxPcieGeneration, number(library_.max_pcie_generation, device_));
    add(PcieSendRate, number(library_.pcie_throughput, device_, pcie_sent_counter));
    add(PcieReceiveRate, number(library_.pcie_throughput, device_, pcie_received_counter));
    unsigned cards = 0;
    if (!sampling_.wants_any(PeerStatus) || library_.count(&cards) != Status::Success) return;
    for (unsigned index = 0; index < std::min(cards, gpu::most_parts); ++index) {
      Device peer = nullptr;
      if (index == card_.index || library_.device(index, &peer) != Status::Success) continue;
      if (const auto status = number(library_.peer_status, device_, peer, nvlink_capability)())
        card_.readings[part_of(PeerStatus, index)] = *status;
    }
  }

  void add_modes() {
    using enum gpu::Field;
    add(CardCount, number(library_.count));
    add(ComputeMode, number(library_.compute_mode, device_));
    add(VirtualizationMode, number(library_.virtualization_mode, device_));
    add(ConfidentialMode, [&] {
      ConfidentialState state{};
      return if_success(library_.confidential_state(&state), state.mode);
    });
    add(CudaVersion, [&] {
      int version = 0;
      return if_success(library_.cuda_version(&version), version);
    });
    add(ComputeCapability, [&] {
      int major = 0;
      int minor = 0;
      const Status status = library_.compute_capability(device_, &major, &minor);
      return if_success(status, (major * 65536) + minor);
    });
  }

  void add_texts() {
    using enum gpu::TextField;
    add_text(OemInforom, library_.inforom, oem_inforom);
    add_text(EccInforom, library_.inforom, ecc_inforom);
    add_text(PowerInforom, library_.inforom, power_inforom);
    add_text(InforomImage, library_.inforom_image);
    if (unsigned brand = 0; sampling_.wants_any(Brand) && library_.brand(device_, &brand) == Status::Success)
      card_.texts[Brand] = brand_names.at(brand < brand_names.size() ? brand : 0);
  }

 private:
  using Query = std::function<std::optional<double>()>;

  /// `value` is a reference, so that it is read after the call that gives `status` has filled it.
  static std::optional<double> if_success(Status status, const auto& value) {
    return status == Status::Success ? std::optional<double>(value) : std::nullopt;
  }

  /// The query for an NVML function that writes one number through its last parameter.
  static Query number(auto function, auto... arguments) {
    return [=] {
      unsigned value = 0;
      return if_success(function(arguments..., &value), value);
    };
  }

  void add(gpu::Field field, const Query& query, double divisor = 1) {
    if (!sampling_.wants_any(field)) return;
    if (const auto value = query()) card_.readings[field] = *value / divisor;
  }

  void add_text(gpu::TextField field, auto function, auto... arguments) {
    TextBuffer buffer{};
    if (sampling_.wants_any(field) &&
        function(device_, arguments..., buffer.data(), static_cast<unsigned>(buffer.size())) == Status::Success)
      card_.texts[field].assign(buffer.begin(), std::ranges::find(buffer, '\0'));
  }

  const Library& library_;
  const Sampling& sampling_;
  Device device_;
  gpu::Card& card_;
};

}  // namespace

void add_optional_fields(const Library& library, const Sampling& sampling, Device device, gpu::Card& card) {
  OptionalReader reader(library, sampling, device, card);
  reader.add_field_values();
  reader.add_clocks();
  reader.add_limits();
  reader.add_spare_rows();
  reader.add_links();
  reader.add_modes();
  reader.add_texts();
}

}  // namespace dray::nvml
