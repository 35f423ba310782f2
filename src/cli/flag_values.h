#pragma once

// What the text given to each flag means.

#include "cli/options.h"

namespace dray::cli {

/// An empty value is most likely an unset shell variable, and must never widen a command to everything.
[[nodiscard]] Result<std::string> non_empty(const std::string& text);

[[nodiscard]] Result<Format> parse_format(std::string_view text, std::span<const Format> offered);
[[nodiscard]] Result<DryRun> parse_dry_run(std::string_view text);
[[nodiscard]] Result<api::LabelSelector> parse_node_labels(const std::string& text);
[[nodiscard]] Result<std::string> parse_reason(const std::string& text);
[[nodiscard]] Result<std::optional<Duration>> parse_timeout(std::string_view text);
[[nodiscard]] Result<Duration> parse_request_timeout(std::string_view text);
[[nodiscard]] Result<Duration> parse_lease_duration(std::string_view text);
[[nodiscard]] Result<Time> parse_expiry(std::string_view text);
[[nodiscard]] Result<double> parse_rate(std::string_view text);
[[nodiscard]] Result<int> parse_burst(std::string_view text);
[[nodiscard]] Result<std::size_t> parse_count(std::string_view text);
[[nodiscard]] Result<std::int64_t> parse_priority(std::string_view text);
[[nodiscard]] Result<std::optional<std::chrono::seconds>> parse_grace_period(std::string_view text);
[[nodiscard]] Result<api::ObjectRef> parse_object_ref(std::string_view text);
[[nodiscard]] Result<api::Labels> parse_exact_labels(const std::string& text);
[[nodiscard]] Result<> set_step_timeout(api::StepTimeouts& timeouts, std::string_view text);
[[nodiscard]] Result<> add_expression(std::vector<api::CelSelector>& expressions, const std::string& text);
[[nodiscard]] Result<> add_states(std::set<fleet::State>& states, std::string_view text);
[[nodiscard]] Result<> add_id_attributes(fleet::IdScheme& scheme, std::string_view text);

/// Fills in what follows from the command and the environment, and checks the flags against each other.
[[nodiscard]] Result<> complete(Options& options, const kube::Environment& environment);

}  // namespace dray::cli
