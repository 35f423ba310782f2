// The only file that includes CLI11, which is slow to compile.

#include "cli/options.h"

#include <CLI/CLI.hpp>

#include "base/flag_reader.h"
#include "base/text.h"
#include "cli/flag_values.h"
#include "cli/help.h"
#include "fleet/facet.h"

namespace dray::cli {
namespace {

using namespace std::chrono_literals;

/// Declares flags that write straight into an Options, and keeps the first value that cannot be read.
class Parser {
 public:
  explicit Parser(const kube::Environment& environment) : environment_(environment) {
    app_.footer(std::string(program_footer));
    app_.require_subcommand(0, 1);
    app_.fallthrough();
    app_.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    app_.set_version_flag("--version", "dray " DRAY_VERSION);
    connection_flags();
    reading_commands();
    writing_commands();
    controller_flags(command(Command::Controller));
    arguments(command(Command::Completion), "SHELL", "bash, zsh or fish");
    command(Command::Version);
  }

  [[nodiscard]] std::vector<Flag> flags_of(std::optional<Command> which) const {
    std::vector<const CLI::Option*> declared = app_.get_options();
    if (which)
      std::ranges::copy(std::as_const(*app_.get_subcommand(std::string(help_for(*which).name))).get_options(),
                        std::back_inserter(declared));
    std::vector<Flag> flags;
    for (const CLI::Option* option : declared) {
      if (option->get_lnames().empty()) continue;
      flags.push_back({.name = "--" + option->get_lnames().front(),
                       .short_name = option->get_snames().empty() ? "" : "-" + option->get_snames().front(),
                       .help = option->get_description(),
                       .takes_value = option->get_items_expected_min() > 0});
    }
    return flags;
  }

  Result<std::optional<Options>> parse(const std::vector<std::string>& arguments) && {
    try {
      app_.parse(reversed_for_cli11(arguments));
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return std::nullopt;
    } catch (const CLI::ParseError& error) {
      return fail(Fault::BadInput, "{} (see: dray {}--help)", error.what(), chosen_.empty() ? "" : chosen_ + " ");
    }
    if (chosen_.empty()) return fail(Fault::BadInput, "no command; dray --help lists them");
    for (const CLI::Option* option : app_.get_subcommand(chosen_)->get_options()) {
      if (option->count() > 0 && !option->get_lnames().empty())
        options_.given.insert("--" + option->get_lnames().front());
    }
    DRAY_TRY(std::move(problem_));
    DRAY_TRY(complete(options_, environment_));
    return std::move(options_);
  }

 private:
  /// CLI11 reads "--flag=" as a flag that takes the next word, and "-o=x" as the value "=x".
  static std::vector<std::string> reversed_for_cli11(const std::vector<std::string>& arguments) {
    std::vector<std::string> words;
    for (const std::string& word : arguments) {
      const auto equals = word.find('=');
      if (word.starts_with('-') && equals != std::string::npos && (equals == 2 || equals + 1 == word.size())) {
        words.push_back(word.substr(0, equals));
        words.push_back(word.substr(equals + 1));
      } else {
        words.push_back(word);
      }
    }
    if (!words.empty() && words.front() == "help") {
      words.erase(words.begin());
      words.emplace_back("--help");
    }
    return {words.rbegin(), words.rend()};
  }

  CLI::App& command(Command which) {
    const CommandHelp& help = help_for(which);
    CLI::App& added = *app_.add_subcommand(std::string(help.name), std::string(help.summary));
    added.footer(fmt::format("Examples:{}\n\nFor the flags that every command takes, see: dray --help", help.examples));
    added.preparse_callback([this, which](std::size_t) {
      options_.command = which;
      chosen_ = help_for(which).name;
      if (which != Command::Drain) options_.timeout = 1min;
    });
    if (!help.formats.empty()) {
      value(added, "-o,--output", "FORMAT",
            "One of: " + join(help.formats, ", ", [](Format format) { return name_of(format); }),
            into(options_.format, [&help](std::string_view text) { return parse_format(text, help.formats); }));
    }
    return added;
  }

  CLI::Option& value(CLI::App& app, const std::string& names, const std::string& type, const std::string& help,
                     FlagReader read) {
    const CLI::callback_t each = reading_each(names, std::move(read), problem_);
    return *app.add_option(names, each, help)->type_name(type);
  }

  static FlagReader appending_to(std::vector<std::string>& list) {
    return [&list](const std::string& text) -> Result<> {
      list.push_back(DRAY_TRY(non_empty(text)));
      return {};
    };
  }

  static void flag(CLI::App& app, const std::string& names, bool& field, const std::string& help) {
    app.add_flag(names, field, help)->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
  }

  void connection_flags() {
    Options& o = options_;
    value(app_, "--kubeconfig", "FILE", "Use this kubeconfig instead of KUBECONFIG or ~/.kube/config",
          into(o.config.kubeconfig, non_empty));
    value(app_, "--context", "NAME", "Use this kubeconfig context", into(o.config.context, non_empty));
    value(app_, "--as", "USER", "Impersonate this user", into(o.config.as_user, non_empty));
    value(app_, "--as-group", "GROUP", "Impersonate this group; may be repeated", appending_to(o.config.as_groups));
    value(app_, "-n,--namespace", "NAME", "Where to find a pod or a claim; elsewhere, list only its pods as users",
          into(o.ns, non_empty));
    app_.add_flag_callback("-A,--all-namespaces", [&o] { o.ns.reset(); }, "List users in all namespaces (the default)");
    value(app_, "--request-timeout", "DURATION", "Give up on one request after this long (30s)",
          into(o.client.timeout, parse_request_timeout));
    value(app_, "--kube-api-qps", "NUMBER", "Requests a second, at most (50)", into(o.client.qps, parse_rate));
    value(app_, "--kube-api-burst", "NUMBER", "Requests at once, at most (100)", into(o.client.burst, parse_burst));
    value(app_, "--id-attribute", "DRIVER=ID[,PARENT]",
          "The attributes with a driver's hardware IDs (uuid,parentUUID); may be repeated",
          [&o](const std::string& text) { return add_id_attributes(o.ids, text); });
    value(app_, "--leader-elect-namespace", "NAME", "Where the controller's lease is (kube-system)",
          into(o.lease.lease.ns, non_empty));
  }

  /// `complete` makes sense of them, if they are not targets.
  CLI::App& arguments(CLI::App& app, const std::string& name, const std::string& help) {
    app.add_option(name, options_.query.targets, help)->type_name("");
    return app;
  }

  CLI::App& targeted(Command which, const std::string& positional = "TARGET") {
    CLI::App& app = command(which);
    fleet::Query& query = options_.query;
    arguments(app, positional, "A hardware ID or its prefix, POOL/DEVICE, DRIVER/POOL/DEVICE or node/NAME");
    value(app, "--driver", "NAME", "Only this driver's devices", into(query.driver, non_empty));
    value(app, "--class", "NAME", "Only devices of this DeviceClass", into(query.device_class, non_empty));
    value(app, "--cel", "EXPRESSION", "Only devices for which this CEL selector holds; may be repeated",
          [&query](const std::string& text) { return add_expression(query.expressions, text); });
    value(app, "-l,--selector", "LABELS", "Only devices on nodes with these labels",
          into(query.node_labels, parse_node_labels));
    return app;
  }

  CLI::App& from_flag(CLI::App& app) {
    value(app, "--from", "PATH", "Read a dump, a folder or - instead of a cluster; may be repeated",
          appending_to(options_.from));
    return app;
  }

  CLI::App& listing(Command which) {
    CLI::App& app = from_flag(targeted(which));
    app.add_flag_callback("--no-headers", [this] { options_.headers = false; }, "Leave out the table's first line");
    return app;
  }

  CLI::App& state_flag(CLI::App& app) {
    value(app, "--state", "STATE,...", "Only devices in these states: " + join(fleet::state_names, ", "),
          [this](const std::string& text) { return add_states(options_.states, text); });
    return app;
  }

  void reading_commands() {
    const std::string facets = join(fleet::Facet::names, ", ") + ", or an attribute or a capacity";
    CLI::App& get = state_flag(listing(Command::Get));
    flag(get, "-w,--watch", options_.watch, "Go on, and print each device again when it changes");
    value(get, "--sort-by", "KEY", "Sort by " + facets, into(options_.facet, non_empty));
    listing(Command::Describe);
    listing(Command::Who);
    value(listing(Command::Summary), "--by", "KEY", "Group by " + facets, into(options_.facet, non_empty));
    state_flag(from_flag(targeted(Command::Map)));
    from_flag(arguments(command(Command::Why), "SUBJECT", "pod/NAME, claim/NAME or template/NAME"));
    from_flag(arguments(command(Command::Doctor), "NODE", "node/NAME, to leave out the findings on other nodes"));
    command(Command::Dump);
  }

  void writing_commands() {
    marking_flags(targeted(Command::Cordon));
    node_flags(eviction_flags(marking_flags(targeted(Command::Drain))));
    writing_flags(targeted(Command::Uncordon));
    CLI::App& taint = eviction_flags(marking_flags(targeted(Command::Taint, "TARGET_AND_TAINT")));
    flag(taint, "--all", options_.query.all, "Every device in the cluster, instead of a target");
    patch_flags(writing_flags(targeted(Command::Patch, "TARGET_AND_CHANGES")));
    upgrade_flags(writing_flags(arguments(command(Command::Upgrade), "ACTION_AND_NAME",
                                          "start, status, pause, resume or abort, and the upgrade's name")));
    check_flags(command(Command::Check));
    CLI::App& cleanup = writing_flags(command(Command::Cleanup));
    flag(cleanup, "-y,--yes", options_.confirmed, "Do not ask for confirmation");
    value(cleanup, "--uninstall", "LABELS",
          "First delete the Deployments and DaemonSets with these labels in the namespace: dray's own",
          into(options_.workloads, non_empty));
  }

  CLI::App& writing_flags(CLI::App& app) {
    value(app, "--dry-run", "", "Say what would happen, and write nothing; =server has the server check it too",
          into(options_.dry_run, parse_dry_run))
        .expected(0);
    value(app, "--timeout", "DURATION", "How long to wait; 0 is for ever (drain: 0, others: 1m)",
          into(options_.timeout, parse_timeout));
    return app;
  }

  CLI::App& marking_flags(CLI::App& app) {
    plan::Wish& wish = options_.wish;
    value(app, "--reason", "TEXT", "Why; shown to others, and in the events of evicted pods",
          into(wish.reason, parse_reason));
    value(app, "--expires-in", "DURATION", "Return the devices to service after this long",
          into(wish.expires_at, parse_expiry));
    flag(app, "--override-limit", wish.override_limit,
         "Go ahead even if too much of the fleet would be out of service");
    return writing_flags(app);
  }

  void consent_flags(CLI::App& app) {
    api::Consent& consent = options_.wish.eviction.consent;
    flag(app, "--force", consent.force, "Also evict pods that nothing will re-create");
    flag(app, "--delete-emptydir-data", consent.delete_empty_dir_data,
         "Also evict pods with emptyDir volumes, whose data is lost");
    flag(app, "--ignore-daemonsets", consent.ignore_daemon_sets,
         "Leave DaemonSets' pods in place, and do not wait for them");
  }

  CLI::App& eviction_flags(CLI::App& app) {
    consent_flags(app);
    value(app, "--ignore-budgets-after", "DURATION",
          "Delete the pods that a disruption budget still holds this long from now",
          into(options_.wish.eviction.ignore_budgets_after, parse_duration));
    return app;
  }

  void device_pod_flags(CLI::App& app) {
    api::NodeDrainRules& rules = options_.nodes.rules;
    value(app, "--grace-period", "SECONDS", "On a node: how long each pod gets to stop; -1 for its own time",
          into(rules.grace_period, parse_grace_period));
    value(app, "--device-resource", "PATTERN",
          "On a node: the requests that make a device pod, instead of the known GPUs; may be repeated",
          appending_to(rules.resources));
    value(app, "--runtime-class", "PATTERN",
          "On a node: the runtime classes that give access to GPUs (nvidia*); may be repeated",
          appending_to(rules.runtime_classes));
  }

  void node_flags(CLI::App& app) {
    device_pod_flags(app);
    value(app, "--pod-selector", "LABELS", "On a node: evict only the device pods with these labels",
          into(options_.nodes.pod_selector, parse_node_labels));
    value(app, "--if-module-loaded", "NAME", "On a node: do nothing unless this kernel module is loaded here",
          into(options_.nodes.module, non_empty));
  }

  void upgrade_flags(CLI::App& app) {
    api::UpgradeSpec& spec = options_.upgrade;
    flag(app, "-w,--watch", options_.watch, "For status: go on until the upgrade ends or halts");
    flag(app, "--wait", options_.watch, "For start and resume: the same");
    value(app, "--daemonset", "NAMESPACE/NAME", "The driver's DaemonSet, whose update strategy must be OnDelete",
          into(spec.daemon_set, parse_object_ref));
    value(app, "-l,--selector", "LABELS", "Only the nodes with these labels, as KEY=VALUE,...",
          into(spec.node_selector, parse_exact_labels));
    value(app, "--max-parallel", "NUMBER", "Nodes at a time; 0 is any number (1)",
          into(spec.max_parallel, parse_count));
    value(app, "--max-unavailable", "NODES", "A number or a share of the nodes that may be cordoned or not ready (25%)",
          into(spec.max_unavailable, api::NodeCount::parse));
    value(app, "--driver", "NAME,...", "Evict and validate only for these DRA drivers",
          into(options_.query.driver, non_empty));
    value(app, "--wait-for-pods", "LABELS", "Let the jobs with these labels finish before evicting",
          into(spec.wait_for_pods, non_empty));
    value(app, "--expect", "EXPRESSION", "A CEL selector that each device must meet afterwards",
          into(spec.expect, non_empty));
    value(app, "--operand-label", "PATTERN",
          "Node labels that pause operands (nvidia.com/gpu.deploy.*); may be repeated",
          appending_to(spec.operand_labels));
    value(app, "--plugin-label", "PATTERN", "Those that pause the DRA plugin, last (nvidia.com/gpu.deploy.dra-driver)",
          appending_to(spec.plugin_labels));
    value(app, "--step-timeout", "STEP=DURATION",
          "For waitForPods (24h), evict (30m), pause (5m), replace (20m) or validate (10m); may be repeated",
          [&spec](const std::string& text) { return set_step_timeout(spec.timeouts, text); });
    consent_flags(app);
    flag(app, "--ignore-other-holders", spec.ignore_other_holders,
         "Go ahead beside pods that reach a GPU without asking for one");
    device_pod_flags(app);
  }

  void patch_flags(CLI::App& app) {
    plan::PatchWish& wish = options_.patch;
    flag(app, "--all", options_.query.all, "Every device in the cluster, instead of a target");
    value(app, "--hide", "DOMAIN/NAME", "Hide one of the driver's attributes; may be repeated",
          appending_to(wish.hide));
    value(app, "--priority", "NUMBER", "Where patches conflict, the higher wins (0)",
          into(wish.priority, parse_priority));
    value(app, "--reason", "TEXT", "Why; kept in an annotation", into(wish.reason, parse_reason));
  }

  void check_flags(CLI::App& app) {
    value(app, "-f,--filename", "PATH", "The manifests: a file, a folder or -; may be repeated",
          appending_to(options_.files))
        .required();
    from_flag(app);
    value(app, "--max-unavailable", "PERCENT", "The share of all devices that may go out of service (25%)",
          into(options_.controller.limit, plan::Limit::parse));
  }

  void controller_flags(CLI::App& app) {
    Options& o = options_;
    value(app, "--max-unavailable", "PERCENT", "The share of all devices that taints may take out of service (25%)",
          into(o.controller.limit, plan::Limit::parse));
    value(app, "--metrics-address", "HOST:PORT", "Serve /metrics, /healthz and /readyz here (off by default)",
          into(o.controller.metrics_address, telemetry::ListenAddress::parse));
    value(app, "--max-overlays", "NUMBER", "With this many pools overlaid, patches for further pools wait (100)",
          into(o.controller.max_overlays, parse_count));
    flag(app, "--trust-feature-gates", o.controller.trust_feature_gates,
         "Assume that the scheduler has the API server's feature gates (true)");
    flag(app, "--use-rules", o.controller.use_rules,
         "Use DeviceTaintRules where the cluster has them (true; =false uses overlays)");
    flag(app, "--slice-watchdog", o.controller.watches_slices,
         "Remember each node's pools, and report those that are lost (true)");
    value(app, "--slice-grace", "DURATION", "How long a pool may be amiss on a Ready node before it is lost (70s)",
          into(o.controller.watchdog.grace, parse_duration));
    value(app, "--repair-driver", "DRIVER[=LABELS]",
          "Restart the plugin pod, which has these labels, of a lost pool; may be repeated",
          [&o](const std::string& text) { return o.controller.watchdog.allow_repair(text); });
    value(app, "--max-repairs", "NUMBER", "Such restarts in the whole fleet in ten minutes (5)",
          into(o.controller.watchdog.max_repairs, parse_count));
    flag(app, "--delete-rejected-pods", o.controller.deletes_rejected_pods,
         "Delete device pods that kubelet has rejected, where an owner replaces them");
    flag(app, "--leader-elect", o.leader_elect, "Act only while holding the lease (true; turn it off with =false)");
    value(app, "--leader-elect-lease-duration", "DURATION", "How long a standby waits for a dead leader (15s)",
          into(o.lease.duration, parse_lease_duration));
  }

  const kube::Environment& environment_;
  Options options_{.client = {.user_agent = "dray/" DRAY_VERSION}};
  Result<> problem_;
  std::string chosen_;
  CLI::App app_{std::string(program_summary), "dray"};
};

}  // namespace

std::vector<Flag> flags_of(std::optional<Command> command) {
  const kube::Environment none;
  return Parser(none).flags_of(command);
}

Result<std::optional<Options>> parse_options(const std::vector<std::string>& arguments,
                                             const kube::Environment& environment) {
  return Parser(environment).parse(arguments);
}

}  // namespace dray::cli
