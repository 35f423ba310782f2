#pragma once

// The JSON and YAML output of the reading commands. Its fields are a public interface.

#include <span>

#include "cli/cluster.h"

namespace dray::cli {

void print_devices(const Survey& survey, std::span<const fleet::DeviceView> views, Format format);
void print_users(const Survey& survey, std::span<const fleet::DeviceView> views, Format format);

}  // namespace dray::cli
