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
  Summary,
  Map,
  Why,
  Doctor,
  Dump,
  Cordon,
  Drain,
  Uncordon,
  Taint,
  Patch,
  Upgrade,
  Check,
  Cleanup,
  Controller,
  Completion,
  Version
};
enum class Format : std::uint8_t { Default, Wide, Json, Yaml, Name, Html };
inline constexpr std::array<std::string_view, 6> format_names{"table", "wide", "json", "yaml", "name", "html"};

[[nodiscard]] inline std::string_view name_of(Format format) { return format_names.at(std::to_underlying(format)); }
[[nodiscard]] constexpr bool is_document(Format format) { return format == Format::Json || format == Format::Yaml; }

enum class Shell : std::uint8_t { Bash, Zsh, Fish };
inline constexpr std::array<std::string_view, 3> shell_names{"bash", "zsh", "fish"};

enum class UpgradeAction : std::uint8_t { Start, Status, Pause, Resume, Abort };
inline constexpr std::array<std::string_view, 5> upgrade_action_names{"start", "status", "pause", "resume", "abort"};

/// For cordon, drain and uncordon of node/NAME.
struct NodeOptions {
  std::vector<std::string> names;
  api::NodeDrainRules rules;
  api::LabelSelector pod_selector;
  /// Do nothing unless this kernel module is loaded here.
  std::string module;
  /// The node is that of NODE_NAME, so this runs in its driver's pod.
  bool is_own = false;
  /// The environment has turned the drain off.
  bool is_disabled = false;
};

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
  bool watch = false;
  /// To group or sort by.
  std::string facet;
  /// What to explain or examine. Its namespace may be left open.
  api::ObjectId subject{api::Kind::Node};
  Shell shell = Shell::Bash;

  plan::Wish wish;
  std::optional<plan::Removal> removal;
  plan::PatchWish patch;
  NodeOptions nodes;
  UpgradeAction action = UpgradeAction::Status;
  /// Its rules are those of `nodes`.
  api::UpgradeSpec upgrade;
  /// The long names of the command's own flags that were given.
  std::set<std::string> given;
  /// What to check.
  std::vector<std::string> files;
  DryRun dry_run = DryRun::None;
  /// Nothing to wait for ever.
  std::optional<Duration> timeout;
  bool confirmed = false;
  /// The labels of dray's own workloads, for cleanup.
  std::string workloads;

  bool leader_elect = true;
  /// Its IDs and election follow from the flags above.
  controller::Settings controller;
};

struct Flag {
  /// With their dashes.
  std::string name;
  std::string short_name;
  std::string help;
  bool takes_value = false;
};

/// Those that every command takes, and those of one command.
[[nodiscard]] std::vector<Flag> flags_of(std::optional<Command> command);

/// Nothing if the command line only asked for help, which has been printed.
[[nodiscard]] Result<std::optional<Options>> parse_options(const std::vector<std::string>& arguments,
                                                           const kube::Environment& environment);

}  // namespace dray::cli
