#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/labels.h"
#include "base/result.h"
#include "fleet/fleet.h"

namespace dray::fleet {

/// Devices as a person names them on the command line.
struct Query {
  /// Hardware IDs or their prefixes, serials, NODE/PCI-ADDRESS, [DRIVER/]POOL/DEVICE, pod/NAMESPACE/NAME or node/NAME.
  std::vector<std::string> targets;
  std::string driver;
  std::optional<api::LabelSelector> node_labels;
  std::string device_class;
  std::vector<api::CelSelector> expressions;
  bool all = false;
  /// Select as a taint does: each device stands for its whole card, and a full ID is accepted even if no card has it
  /// now.
  bool whole_cards = false;

  [[nodiscard]] bool empty() const {
    return targets.empty() && driver.empty() && !node_labels && device_class.empty() && expressions.empty() && !all;
  }
  [[nodiscard]] api::DeviceFilter filter() const {
    return {.driver = driver, .device_class = device_class, .selectors = expressions};
  }
};

struct Resolution {
  /// Selectors that will go on meaning these devices: by hardware ID wherever there is one.
  std::vector<api::DeviceSelector> selectors;
  /// The devices, each once and in natural order.
  std::vector<Device> devices;
  /// An error for each device on which the class or an expression fails. Such a device is not among `devices`.
  std::vector<std::string> errors;
};

/// A Resolution whose devices point into the fleet.
struct Matches {
  std::vector<api::DeviceSelector> selectors;
  std::vector<const Device*> devices;
  std::vector<std::string> errors;
};

/// NAME, for a target of the form node/NAME.
[[nodiscard]] std::optional<std::string> node_named(std::string_view target);

/// Refuses a query that is empty, or has an empty target.
[[nodiscard]] Result<> check(const Query& query);

/// An empty, unmatched or ambiguous target is an error. A query of filters alone may match nothing.
[[nodiscard]] Result<Resolution> resolve(const Fleet& fleet, const Query& query);
[[nodiscard]] Result<Matches> match(const Fleet& fleet, const Query& query);

}  // namespace dray::fleet
