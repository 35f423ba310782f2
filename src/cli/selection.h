#pragma once

#include <string>
#include <vector>

#include "cli/cluster.h"
#include "cli/console.h"

namespace dray::cli {

/// Fails also where the server hides what the query needs.
[[nodiscard]] Result<fleet::Resolution> resolve(const Survey& survey, const fleet::Query& query);

/// Fails, naming the devices, if the class or an expression fails on any.
[[nodiscard]] Result<> check_evaluated(const std::vector<std::string>& errors);

struct Shown {
  std::vector<fleet::DeviceView> views;
  /// For the command to return once it has shown them.
  Result<> outcome;
};

/// The devices that a reading command shows, with their users narrowed to --namespace. Warns of what they leave out.
[[nodiscard]] Result<Shown> select_views(const Survey& survey, const Options& options);

/// The same, without the devices that only a claim still mentions, unless they are asked for or dray holds them.
[[nodiscard]] Result<Shown> select_fleet(const Survey& survey, const Options& options);

/// Says that there are no devices, and why if that is known.
void note_no_devices(const Survey& survey);

[[nodiscard]] Colour colour_of(fleet::State state);

/// Fails also where the server hides what it takes to know which DeviceTaints to change.
[[nodiscard]] Result<fleet::Resolution> resolve_for_writing(const Survey& survey, const fleet::Query& query);

/// DRIVER/POOL/DEVICE, a line each.
void print_names(std::span<const fleet::DeviceView> views);

/// "ml/train-0", or "claim:ml/shared" if no pod uses the claim.
[[nodiscard]] std::string name_of(const fleet::User& user);

/// "ml/train (allows 0)", for each budget that selects the user's pod.
[[nodiscard]] std::string budgets_of(const Survey& survey, const fleet::User& user);

/// "Deployment/train", "<none>" for a bare pod, or "<unknown>" if the pod was not read.
[[nodiscard]] std::string owner_of(const fleet::User& user);

/// "setup(init),main"
[[nodiscard]] std::string container_names(const fleet::User& user);

/// "n1/gpu-3 (GPU-20f3...)", or a summary for several.
[[nodiscard]] std::string name_of(std::span<const fleet::Device> devices);

}  // namespace dray::cli
