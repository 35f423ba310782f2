// The agent's only file that includes CLI11, which is slow to compile.

#include "agent/options.h"

#include <CLI/CLI.hpp>
#include <re2/re2.h>

#include "agent/exporter_files.h"
#include "agent/ignored_flags.h"
#include "base/flag_reader.h"
#include "base/lookup.h"
#include "base/text.h"
#include "os/environment.h"

namespace dray::agent {
namespace {

using namespace std::chrono_literals;

Result<unsigned> parse_number(std::string_view text) {
  const auto number = parse_integer(trim(text));
  if (!number || !std::in_range<unsigned>(*number))
    return fail(Fault::BadInput, "\"{}\" is not a number from 0 up", text);
  return static_cast<unsigned>(*number);
}

/// A bare number counts milliseconds, as dcgm-exporter has it.
Result<Duration> parse_period(std::string_view text) {
  const Duration period = DRAY_TRY(parse_duration(parse_integer(text) ? fmt::format("{}ms", text) : std::string(text)));
  if (period < 10ms || period > 24h) return fail(Fault::BadInput, "use a period from 10ms to 24h");
  return period;
}

Result<std::size_t> parse_scrape_limit(std::string_view text) {
  const unsigned number = DRAY_TRY(parse_number(text));
  if (number == 0) return fail(Fault::BadInput, "allow at least 1");
  return number;
}

Result<gpu::ExporterVersion> parse_exporter_version(std::string_view text) {
  if (trim(text) == "4.8") return gpu::ExporterVersion::V48;
  if (trim(text) == "4.9") return gpu::ExporterVersion::V49;
  return fail(Fault::BadInput, "\"{}\" is not one of 4.8, 4.9", text);
}

Result<api::Effect> parse_action(std::string_view text) {
  const std::string action = to_lower(text);
  if (action == "observe") return api::Effect::None;
  if (action == "cordon") return api::Effect::NoSchedule;
  if (action == "drain") return api::Effect::NoExecute;
  if (const auto effect = api::parse_effect(text)) return effect;
  return fail(Fault::BadInput, "\"{}\" is not one of observe, cordon, drain", text);
}

Result<std::set<gpu::ErrorCode>> parse_xids(std::string_view text) {
  std::set<gpu::ErrorCode> xids;
  for (const std::string_view each : split(text, ',')) {
    if (trim(each).empty()) continue;
    const unsigned number = DRAY_TRY(parse_number(each));
    xids.insert({gpu::ErrorScheme::Xid, number});
  }
  return xids;
}

Result<std::string> parse_metric_prefix(const std::string& text) {
  return RE2::FullMatch(text, "([a-zA-Z_][a-zA-Z0-9_]*)?")
             ? Result<std::string>(text)
             : fail(Fault::BadInput, "\"{}\" cannot start a metric's name; use letters, digits and _", text);
}

Result<std::string> parse_label_name(const std::string& text) {
  return text == "Hostname" || text == "hostname" ? Result<std::string>(text)
                                                  : fail(Fault::BadInput, "use Hostname or hostname");
}

/// Splits a command at blanks. Quotes keep a word together, and nothing else has a meaning.
Result<std::vector<std::string>> parse_command(std::string_view text) {
  std::vector<std::string> words;
  bool is_in_word = false;
  char quote = 0;
  for (const char c : text) {
    const bool is_separator = quote == 0 && (c == ' ' || c == '\t' || c == '\n');
    if (!is_separator && !is_in_word) words.emplace_back();
    is_in_word = !is_separator;
    if (quote == 0 && (c == '"' || c == '\'')) {
      quote = c;
    } else if (c == quote) {
      quote = 0;
    } else if (is_in_word) {
      words.back() += c;
    }
  }
  if (quote != 0) return fail(Fault::BadInput, "the quote {} is not closed", quote);
  return words;
}

Result<> check_repair_flags(const Options& options) {
  const RepairOptions& repair = options.repair;
  const std::array ways{!repair.reboot_command.empty(), repair.reboots_by_signal, !repair.reboot_sentinel.empty()};
  if (repair.allows_reboot && std::ranges::count(ways, true) != 1)
    return fail(Fault::BadInput,
                "--allow-reboot needs exactly one of --reboot-command, --reboot-signal and --reboot-sentinel");
  if (repair.nvidia_smi.empty()) return fail(Fault::BadInput, "--nvidia-smi: name a file");
  return {};
}

class Parser {
 public:
  Parser() {
    app_.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
    app_.set_version_flag("-v,--version", "dray-agent " DRAY_VERSION);
    app_.footer(
        "dcgm-exporter's other flags and variables are accepted, with a warning if they cannot be honoured.\n\n"
        "Examples:\n  dray-agent -a 127.0.0.1:9400 -c 5s\n  dray-agent --kubernetes --health-action drain\n"
        "  dray-agent --kubelet-restart-guard --nvml=false");
    server_flags();
    metric_flags();
    kubernetes_flags();
    health_flags();
    repair_flags();
    plugin_flags();
    for (const IgnoredFlag& ignored : ignored_flags) accept_ignored(ignored);
  }

  Result<std::optional<Options>> parse(const std::vector<std::string>& arguments) && {
    try {
      app_.parse(reversed_for_cli11(arguments));
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return std::nullopt;
    } catch (const CLI::ParseError& error) {
      return fail(Fault::BadInput, "{} (see: dray-agent --help)", error.what());
    }
    DRAY_TRY(std::move(problem_));
    DRAY_TRY(check_repair_flags(options_));
    if ((options_.repair.allows_reset || options_.repair.allows_reboot) &&
        !(options_.uses_kubernetes && (options_.uses_nvml || options_.uses_amdgpu)))
      options_.warnings.emplace_back(
          "--allow-reset and --allow-reboot have no effect without --kubernetes and a way to read GPUs");
    DRAY_TRY(apply_config_file());
    DRAY_TRY(choose_counters());
    if (options_.node.empty()) options_.node = os::host_name();
    const auto environment = os::Environment::of_process();
    options_.pod = {environment["POD_NAMESPACE"], environment["POD_NAME"]};
    options_.pod_uid = environment["POD_UID"];
    if (options_.nvml_libraries.empty()) options_.nvml_libraries = {"libnvidia-ml.so.1"};
    if (has_pod_labels_) {
      options_.metrics.copies_pod_label = [patterns = label_patterns_](const std::string& key) {
        return patterns.empty() ||
               std::ranges::any_of(patterns, [&](const auto& each) { return RE2::PartialMatch(key, *each); });
      };
    }
    return std::move(options_);
  }

 private:
  /// Go's flags may have one dash or two whatever their length, and "=" after a short one. CLI11's may not.
  [[nodiscard]] std::vector<std::string> reversed_for_cli11(const std::vector<std::string>& arguments) const {
    std::vector<std::string> words;
    for (const std::string& word : arguments) {
      const std::string name = word.substr(0, word.find('='));
      const CLI::Option* option = name.starts_with('-') ? app_.get_option_no_throw(name) : nullptr;
      if (!option && name.starts_with('-')) option = app_.get_option_no_throw("-" + name);
      if (option && word.size() == name.size() + 1) {
        if (option->get_items_expected_min() > 0) words.insert(words.end(), {"--" + option->get_lnames().front(), ""});
      } else {
        words.push_back(option ? "--" + option->get_lnames().front() + word.substr(name.size()) : word);
      }
    }
    return {words.rbegin(), words.rend()};
  }

  CLI::Option& value(const std::string& names, const std::string& variable, const std::string& type,
                     const std::string& help, FlagReader read) {
    const CLI::callback_t each = flag_callback(names, std::move(read), problem_);
    return *app_.add_option(names, each, help)->type_name(type)->envname(variable)->group(group_);
  }

  void list(const std::string& name, const std::string& variable, const std::string& type, const std::string& help,
            FlagReader read) {
    value(name, variable, type, help + "; may be repeated", std::move(read))
        .multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  }

  void flag(const std::string& names, const std::string& variable, bool& field, const std::string& help) {
    app_.add_flag(names, field, help)->envname(variable)->group(group_);
  }

  template <class Field>
  static FlagReader as_given(Field& field) {
    return into(field, [](const std::string& text) { return Result<std::string>(text); });
  }

  void accept_ignored(const IgnoredFlag& ignored) {
    const auto warn = [this, &ignored](const std::string& text) -> Result<> {
      if (!ignored.reason.empty() && text != ignored.neutral)
        options_.warnings.push_back(fmt::format("{} ({}) is not honoured: {}", split(ignored.names, ',').back(),
                                                ignored.variable, ignored.reason));
      return {};
    };
    if (ignored.neutral == "false") {
      const auto count = [warn](std::int64_t times) { std::ignore = warn(times > 0 ? "true" : "false"); };
      app_.add_flag_function(ignored.names, count)->envname(ignored.variable)->group("");
    } else {
      value(ignored.names, ignored.variable, "", "", warn).group("");
    }
  }

  /// In Go, a timeout of 0 means none. The server's time stays bounded, so the default then holds.
  void timeout(const std::string& name, const std::string& variable, const std::string& help, Duration& field) {
    value(name, variable, "DURATION", help, [this, name, &field](const std::string& text) -> Result<> {
      if (parse_duration(text) != Duration{}) return into(field, parse_period)(text);
      options_.warnings.push_back(
          fmt::format("{} cannot be turned off, and stays at {}", name, format_duration(field)));
      return {};
    });
  }

  void server_flags() {
    group_ = "Server";
    telemetry::ServerOptions& server = options_.server;
    value("-a,--address", "DCGM_EXPORTER_LISTEN", "HOST:PORT", "Where to serve /metrics and /health (:9400)",
          into(server.address, telemetry::ListenAddress::parse));
    value("--web-config-file", "DCGM_EXPORTER_WEB_CONFIG_FILE", "FILE",
          "TLS and passwords, in the format of Prometheus' exporter-toolkit", as_given(server.web_config_file));
    timeout("--web-read-timeout", "DCGM_EXPORTER_WEB_READ_TIMEOUT",
            "How long a client may take to send a request (10s)", server.read_timeout);
    timeout("--web-write-timeout", "DCGM_EXPORTER_WEB_WRITE_TIMEOUT",
            "How long a client may take to receive the reply (30s)", server.write_timeout);
    value("--max-concurrent-scrapes", "DCGM_EXPORTER_MAX_CONCURRENT_SCRAPES", "NUMBER",
          "How many pages are sent at a time; further scrapes wait (16)",
          into(server.max_concurrent_scrapes, parse_scrape_limit));
    value("--config-file", "DCGM_EXPORTER_CONFIG_FILE", "FILE", "", as_given(config_file_)).group("");
  }

  void metric_flags() {
    group_ = "Metrics";
    MetricsOptions& metrics = options_.metrics;
    value("-c,--collect-interval", "DCGM_EXPORTER_INTERVAL", "MS", "Time between samples; 5s works too (30000)",
          into(options_.interval, parse_period));
    value("-f,--collectors", "DCGM_EXPORTER_COLLECTORS", "FILE", "dcgm-exporter's counters CSV (its default set)",
          as_given(counters_file_));
    value("--default-counters", "", "4.8|4.9",
          "Without a counters file, use the names and units of this dcgm-exporter (4.8)",
          into(exporter_version_, parse_exporter_version));
    value("-d,--devices", "DCGM_EXPORTER_DEVICES_STR", "f|g[:0,2-3]|i",
          "Cards (g), MIG instances (i), both (g+i), or whichever a card has (f)",
          [this](const std::string& text) { return choose_devices(text); });
    value("-x,--xid-count-window-size", "DCGM_EXPORTER_XID_COUNT_WINDOW_SIZE", "MS",
          "The period that DCGM_EXP_XID_ERRORS_COUNT covers (300000)", into(metrics.xid_window, parse_period));
    value("--clock-events-count-window-size", "DCGM_EXPORTER_CLOCK_EVENTS_COUNT_WINDOW_SIZE", "MS",
          "The period that DCGM_EXP_CLOCK_EVENTS_COUNT covers (300000)",
          into(options_.sampling.clock_event_window, parse_period));
    value("--node-name", "NODE_NAME", "NAME", "This node, in Kubernetes and in the labels (the host name)",
          as_given(options_.node));
    value("--hostname-label", "", "NAME", "Hostname, or hostname as dcgm-exporter has it after 4.8.2",
          into(metrics.hostname_label, parse_label_name));
    app_.add_flag_function(
            "-n,--no-hostname", [&metrics](std::int64_t times) { metrics.has_hostname = times <= 0; },
            "Leave out the host name label")
        ->envname("DCGM_EXPORTER_NO_HOSTNAME")
        ->group(group_);
    flag("-o,--use-old-namespace", "DCGM_EXPORTER_USE_OLD_NAMESPACE", metrics.uses_old_labels,
         "Use the labels uuid, pod_name, pod_namespace and container_name");
    flag("--replace-blanks-in-model-name,--rbmn", "DCGM_EXPORTER_REPLACE_BLANKS_IN_MODEL_NAME", metrics.replaces_blanks,
         "Write dashes for the blanks in modelName");
    flag("--nvml", "", options_.uses_nvml, "Read NVIDIA's GPUs through NVML (true)");
    list("--nvml-library", "", "FILE", "Where to look for NVML (libnvidia-ml.so.1)",
         [this](const std::string& text) -> Result<> {
           options_.nvml_libraries.push_back(text);
           return {};
         });
    flag("--amdgpu", "", options_.uses_amdgpu, "Read AMD GPUs from sysfs, on a node that has any (true)");
    value("--amd-metric-prefix", "", "TEXT", "What the names of AMD's metrics start with (amd_)",
          into(metrics.amd_prefix, parse_metric_prefix));
    value("--idle-delay", "", "DURATION", "How long a held GPU must do nothing before it is reported as idle (10m)",
          into(options_.idle_delay, parse_period));
    value("--proc-dir", "", "DIR", "The host's /proc (/proc)", as_given(options_.proc));
    value("--sys-dir", "", "DIR", "The host's /sys (/sys)", as_given(options_.sys));
    value("--state-dir", "", "DIR", "Where to keep state across restarts (/var/lib/dray)",
          as_given(options_.state_dir));
  }

  void kubernetes_flags() {
    group_ = "Kubernetes";
    flag("-k,--kubernetes", "DCGM_EXPORTER_KUBERNETES", options_.uses_kubernetes,
         "Add pods' names to the metrics, taint bad GPUs, and report those behind device plugins");
    value("--kubeconfig", "", "FILE", "Instead of KUBECONFIG, ~/.kube/config or the pod's service account",
          as_given(options_.config.kubeconfig));
    value("--context", "", "NAME", "Use this kubeconfig context", as_given(options_.config.context));
    value("--pod-resources-kubelet-socket", "DCGM_POD_RESOURCES_KUBELET_SOCKET", "FILE",
          "Kubelet's PodResources socket (/var/lib/kubelet/pod-resources/kubelet.sock)",
          as_given(options_.pod_resources));
    flag("--kubernetes-enable-pod-uid", "DCGM_EXPORTER_KUBERNETES_ENABLE_POD_UID", options_.metrics.has_pod_uid,
         "Add the label pod_uid");
    flag("--kubernetes-virtual-gpus", "KUBERNETES_VIRTUAL_GPUS", options_.metrics.has_replica,
         "Add the label vgpu on time-sliced GPUs");
    flag("--kubernetes-enable-pod-labels", "DCGM_EXPORTER_KUBERNETES_ENABLE_POD_LABELS", has_pod_labels_,
         "Add pods' own labels");
    list("--kubernetes-pod-label-allowlist-regex", "DCGM_EXPORTER_KUBERNETES_POD_LABEL_ALLOWLIST_REGEX", "REGEX,...",
         "Add only the pod labels whose key matches", [this](const std::string& text) { return allow_labels(text); });
  }

  void health_flags() {
    group_ = "Health";
    value("--health-action", "", "ACTION", "For a bad GPU: cordon (the default), drain or observe",
          into(options_.effect, parse_action));
    value("--recovery-period", "", "DURATION", "How long a GPU must be healthy before its taint is removed (5m)",
          into(options_.health.recovery_period, parse_duration));
    value("--max-strikes", "", "NUMBER", "Faults in 24 hours after which a GPU stays tainted; 0 for no limit (3)",
          into(options_.health.strikes, parse_number));
    value("--hang-timeout", "", "DURATION", "How long NVML may hang on a GPU before the GPU counts as lost (1m)",
          into(options_.hang_timeout, parse_period));
    value("--settle-time", "", "DURATION",
          "How long a GPU, an NVLink or the fabric may be away before that is a fault (2m)",
          into(options_.health.settle_time, parse_duration));
    value("--harmless-xids", "", "XID,...", "Further XIDs that are no fault",
          into(options_.health.harmless_errors, parse_xids));
    value("--fatal-xids", "", "XID,...", "Further XIDs that call for a reset",
          into(options_.health.fatal_errors, parse_xids));
    value("--kernel-log", "", "FILE", "Where else to find XIDs; empty for nowhere (/dev/kmsg)",
          as_given(options_.kernel_log));
  }

  void repair_flags() {
    group_ = "Repair";
    RepairOptions& repair = options_.repair;
    flag("--allow-reset", "", repair.allows_reset, "Reset an idle GPU when a DeviceRepair asks for that");
    flag("--allow-reboot", "", repair.allows_reboot, "Reboot this node when a DeviceRepair asks for that");
    value("--nvidia-smi", "", "FILE", "The program that resets GPUs (nvidia-smi)", as_given(repair.nvidia_smi));
    value("--driver-root", "", "DIR", "Run nvidia-smi and the verify command with this root folder",
          as_given(repair.driver_root));
    value("--reset-timeout", "", "DURATION", "How long a reset may take (5m)",
          into(repair.reset_timeout, parse_period));
    value("--verify-command", "", "COMMAND",
          "A test that a repaired GPU, named by the word {uuid}, must pass; run without a shell",
          into(repair.verify_command, parse_command));
    value("--verify-timeout", "", "DURATION",
          "How long the driver may take to come up, and the verify command to run (20m)",
          into(repair.verify_timeout, parse_period));
    value("--reboot-command", "", "COMMAND", "Reboot with this command; run without a shell",
          into(repair.reboot_command, parse_command));
    flag("--reboot-signal", "", repair.reboots_by_signal, "Reboot by sending SIGRTMIN+5 to the host's systemd");
    value("--reboot-sentinel", "", "FILE", "Reboot by creating this file for kured", as_given(repair.reboot_sentinel));
  }

  void plugin_flags() {
    group_ = "Device plugins";
    flag("--plugin-cordons", "", options_.withholds_cards, "With -k, withhold cordoned GPUs from kubelet (true)");
    flag("--hand-back", "", options_.only_hands_back, "Return what a stopped agent has left withheld, and exit");
    flag("--kubelet-restart-guard", "", options_.guards_restarts, "Stand in for device plugins while kubelet restarts");
    value("--guard-timeout", "", "DURATION", "How long to wait for a plugin to return (30s)",
          into(options_.guard_timeout, parse_duration));
    value("--device-plugin-dir", "", "DIR",
          "Kubelet's folder of device-plugin sockets (/var/lib/kubelet/device-plugins)", as_given(options_.plugin_dir));
  }

  Result<> choose_devices(const std::string& text) {
    DeviceFilter& choice = options_.metrics.devices;
    choice = {.is_flexible = to_lower(text) == "f"};
    if (choice.is_flexible) return {};
    for (const std::string lower = to_lower(text); const std::string_view part : split(lower, '+')) {
      if (part == "i" || part.starts_with("i:")) {
        choice.instances = true;
        if (part != "i")
          options_.warnings.emplace_back(
              "--devices: DCGM's numbers of MIG instances are not known, so all are exported");
      } else if (part == "g") {
        choice.cards.emplace_back(0, ~0U);
      } else if (part.starts_with("g:")) {
        for (const std::string_view range : split(part.substr(2), ',')) {
          const unsigned first = DRAY_TRY(parse_number(range.substr(0, range.find('-'))));
          choice.cards.emplace_back(first, DRAY_TRY(parse_number(range.substr(range.find('-') + 1))));
        }
      } else {
        return fail(Fault::BadInput, "\"{}\" is not f, g, i or a list such as g:0,2-3", text);
      }
    }
    return {};
  }

  Result<> allow_labels(std::string_view text) {
    for (const std::string_view pattern : split(text, ',')) {
      if (trim(pattern).empty()) continue;
      const auto& added = label_patterns_.emplace_back(std::make_shared<RE2>(std::string(trim(pattern)), RE2::Quiet));
      if (!added->ok()) return fail(Fault::BadInput, "{}", added->error());
    }
    return {};
  }

  Result<> choose_counters() {
    gpu::Counters& counters = options_.metrics.counters;
    counters = DRAY_TRY(load_counters(counters_file_, exporter_version_));
    std::ranges::copy(counters.warnings, std::back_inserter(options_.warnings));
    options_.sampling.fields = counters.fields();
    return {};
  }

  /// As in dcgm-exporter, a flag or a variable overrules the file.
  Result<> apply_config_file() {
    if (config_file_.empty()) return {};
    const ExporterConfig config = DRAY_TRY(load_exporter_config(config_file_));
    if (config.address && app_.count("--address") == 0) options_.server.address = *config.address;
    if (options_.server.web_config_file.empty()) options_.server.web_config_file = config.web_config_file;
    if (counters_file_.empty()) counters_file_ = config.counters_file.string();
    options_.warnings.emplace_back(
        "--config-file (DCGM_EXPORTER_CONFIG_FILE) is honoured only for the address, the web configuration and "
        "the first counters file; give its other settings as flags");
    return {};
  }

  Options options_;
  std::string counters_file_;
  gpu::ExporterVersion exporter_version_ = gpu::ExporterVersion::V48;
  std::string config_file_;
  bool has_pod_labels_ = false;
  std::vector<std::shared_ptr<const RE2>> label_patterns_;
  std::string group_;
  Result<> problem_;
  CLI::App app_{"GPU metrics by pod, health that takes bad GPUs out of service, and a guard for kubelet restarts.",
                "dray-agent"};
};

}  // namespace

Result<std::optional<Options>> parse_options(const std::vector<std::string>& arguments) {
  return Parser().parse(arguments);
}

}  // namespace dray::agent
