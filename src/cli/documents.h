#pragma once

// The JSON and YAML output of the reading commands. Its fields are a public interface.

#include <span>

#include <boost/json/fwd.hpp>

#include "cli/cluster.h"

namespace dray::cli {

void print_json(const boost::json::value& value, Format format);

/// Adds the kinds that the server refused, if any, to an object.
void print_report(const Survey& survey, boost::json::object report, Format format);

/// One item of `print_devices` by itself.
[[nodiscard]] std::string device_document(const Survey& survey, const fleet::DeviceView& view, Format format);

void print_devices(const Survey& survey, std::span<const fleet::DeviceView> views, Format format);
void print_users(const Survey& survey, std::span<const fleet::DeviceView> views, Format format);

}  // namespace dray::cli
