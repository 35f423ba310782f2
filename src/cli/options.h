#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "controller/controller.h"
#include "fleet/target.h"
#include "fleet/view.h"
#include "kube/client.h"
#include "plan/amending.h"
#include "plan/marking.h"

namespace dray::cli {

enum class Command : std::uint8_t {
  Get,
  Describe,
  Who,
  Dump,
  Cordon,
  Drain,
  Uncordon,
  Taint,
  Patch,
  Check,
  Cleanup,
  Controller,
  Version
};
enum class Format : std::uint8_t { Default, Wide, Json, Yaml, Name };
enum class DryRun : std::uint8_t { None, Client, Server };

/// A command line, checked. Each command reads the parts that its flags can set.
struct Options {
  Command command = Command::Version;

  kube::ConfigFlags config;
  kube::ClientOptions client;
  fleet::IdScheme ids;
  kube::LeaseSettings lease;
  /// Files, folders or "-" to read instead of a cluster.
  std::vector<std::string> from;
  /// Show only the users in this namespace.
  std::optional<std::string> ns;

  fleet::Query query;
  std::set<fleet::State> states;
  Format format = Format::Default;
  bool headers = true;

  plan::Wish wish;
  std::optional<plan::Removal> removal;
  plan::PatchWish patch;
  /// What to check.
  std::vector<std::string> files;
  DryRun dry_run = DryRun::None;
  /// Nothing to wait for ever.
  std::optional<Duration> timeout;
  bool confirmed = false;

  bool leader_elect = true;
  /// Its IDs and election follow from the flags above.
  controller::Settings controller;
};

/// Nothing if the command line only asked for help, which has been printed.
[[nodiscard]] Result<std::optional<Options>> parse_options(const std::vector<std::string>& arguments,
                                                           const kube::Environment& environment);

}  // namespace dray::cli
