#pragma once

// nvmlDeviceGetFieldValues, which gives many numbers in one call.

#include <span>
#include <vector>

#include "gpu/field.h"
#include "nvml/library.h"

namespace dray::nvml {

struct FieldQuery {
  gpu::Field field;
  unsigned id;
  /// For a field of NVLink: a link, or `all_links`.
  unsigned scope = 0;
  double divisor = 1;
};

/// Adds the fields that the card has to `readings`. Returns the status of each query.
std::vector<Status> read_field_values(const Library& library, Device device, std::span<const FieldQuery> queries,
                                      gpu::Readings& readings);

}  // namespace dray::nvml
