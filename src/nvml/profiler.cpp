#include "nvml/profiler.h"

#include <cmath>
#include <span>

#include "base/lookup.h"

namespace dray::nvml {
namespace {

struct GpmField {
  gpu::Field field;
  unsigned id;
  double scale;
};

constexpr double percent = 0.01;
constexpr double mebibyte = 1U << 20U;

/// Every driver that has GPM has these.
constexpr auto basic_gpm_fields = std::to_array<GpmField>({
    {gpu::Field::GraphicsActive, gpm::graphics, percent},
    {gpu::Field::SmActive, gpm::sm, percent},
    {gpu::Field::SmOccupancy, gpm::occupancy, percent},
    {gpu::Field::TensorActive, gpm::tensor, percent},
    {gpu::Field::DramActive, gpm::dram, percent},
    {gpu::Field::Fp64Active, gpm::fp64, percent},
    {gpu::Field::Fp32Active, gpm::fp32, percent},
    {gpu::Field::Fp16Active, gpm::fp16, percent},
    {gpu::Field::PcieSent, gpm::pcie_sent, mebibyte},
    {gpu::Field::PcieReceived, gpm::pcie_received, mebibyte},
});

std::vector<GpmField> optional_gpm_fields(const Sampling& sampling) {
  using enum gpu::Field;
  std::vector<GpmField> fields{
      {IntegerActive, gpm::integer, percent},   {DfmaActive, gpm::dfma, percent},
      {HmmaActive, gpm::hmma, percent},         {ImmaActive, gpm::imma, percent},
      {NvlinkSent, gpm::nvlink_sent, mebibyte}, {NvlinkReceived, gpm::nvlink_received, mebibyte}};
  const auto add_parts = [&](gpu::Field whole, unsigned parts, auto id_of, double scale) {
    for (unsigned part = 0; part < parts; ++part) fields.push_back({part_of(whole, part), id_of(part), scale});
  };
  add_parts(DecoderActive, 8, gpm::decoder, percent);
  add_parts(JpegActive, 8, gpm::jpeg, percent);
  add_parts(OpticalFlowActive, 2, gpm::optical_flow, percent);
  add_parts(NvlinkSent, most_nvlinks, gpm::sent_on, mebibyte);
  add_parts(NvlinkReceived, most_nvlinks, gpm::received_on, mebibyte);
  std::erase_if(fields, [&](const GpmField& each) { return !sampling.wants_any(each.field); });
  return fields;
}

void add_gpm_metrics(const Library& library, GpmQuery& query, std::span<const GpmField> fields,
                     gpu::Readings& readings) {
  query.count = 0;
  for (const GpmField& each : fields) query.metrics.at(query.count++) = {.id = each.id, .status = Status::NotSupported};
  if (library.gpm_metrics(&query) != Status::Success) return;
  for (std::size_t index = 0; index < fields.size(); ++index) {
    const GpmMetric& metric = query.metrics.at(index);
    if (metric.status == Status::Success && std::isfinite(metric.value))
      readings[fields[index].field] = metric.value * fields[index].scale;
  }
}

}  // namespace

void Profiler::update(const Library& library, const Sampling& sampling, Device device, gpu::Card& card) {
  const auto earlier_samples = std::exchange(samples_, {});
  if (GpmSupport support{}; library.gpm_support(device, &support) != Status::Success || support.is_supported == 0)
    return;
  const std::vector<GpmField> optional_fields = optional_gpm_fields(sampling);
  const auto query = std::make_unique<GpmQuery>();
  const auto take = [&](const std::string& uuid, gpu::Readings& readings, auto fill) {
    GpmSample handle = nullptr;
    if (library.gpm_allocate(&handle) != Status::Success) return;
    OwnedSample sample(handle, {&library});
    if (fill(handle) != Status::Success) return;
    if (const OwnedSample* earlier = find_in(earlier_samples, uuid)) {
      query->earlier = earlier->get();
      query->later = handle;
      add_gpm_metrics(library, *query, basic_gpm_fields, readings);
      // One at a time, since a driver may refuse a whole query for one metric that it does not know.
      for (const GpmField& each : optional_fields) add_gpm_metrics(library, *query, {&each, 1}, readings);
    }
    samples_.emplace(uuid, std::move(sample));
  };
  take(card.uuid, card.readings, [&](GpmSample sample) { return library.gpm_sample(device, sample); });
  for (gpu::Instance& instance : card.instances) {
    if (instance.uuids.empty()) continue;
    take(instance.uuids.front(), instance.readings,
         [&](GpmSample sample) { return library.gpm_mig_sample(device, instance.id, sample); });
  }
}

}  // namespace dray::nvml
