#pragma once

// The parts that DeviceTaints, DriverUpgrades and nodes' orders have in common.

#include "api/encoding/field.h"
#include "api/labels.h"
#include "api/upgrade.h"

namespace dray::api {

/// The rules are several fields of `parent`.
[[nodiscard]] NodeDrainRules read_drain_rules(const Field& parent);
void add_drain_rules(json::object& parent, const NodeDrainRules& rules);

/// The inverse of `read_label_selector`.
[[nodiscard]] json::object label_selector_json(const LabelSelector& selector);

/// Nothing if the field is absent.
[[nodiscard]] std::optional<Duration> read_duration(const Field& field);

}  // namespace dray::api
