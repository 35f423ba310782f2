// The agent's only file that includes CLI11, which is slow to compile.

#include "agent/options.h"

#include <CLI/CLI.hpp>
#include <re2/re2.h>

#include "base/flag_reader.h"
#include "base/lookup.h"
#include "base/text.h"
#include "kube/host.h"

namespace dray::agent {
namespace {

using namespace std::chrono_literals;

constexpr const char* default_counters_file = "/etc/dcgm-exporter/default-counters.csv";

/// One of dcgm-exporter's flags that changes nothing here.
struct Idle {
  const char* names;
  const char* variable;
  /// The value that asks for nothing; "false" for a flag that takes no value.
  std::string_view neutral;
  /// Empty if what it asks for holds anyway.
  std::string_view excuse;
};

constexpr std::string_view no_dcgm = "dray reads NVML itself, without DCGM";
constexpr std::string_view no_debugging = "dray has no such aid to debugging";
constexpr auto idle_flags = std::to_array<Idle>({
    {"--kubernetes-enable-dra", "KUBERNETES_ENABLE_DRA", "false", ""},
    {"--kubernetes-gpu-id-type", "DCGM_EXPORTER_KUBERNETES_GPU_ID_TYPE", "", ""},
    {"--nvidia-resource-names", "NVIDIA_RESOURCE_NAMES", "", ""},
    {"--disable-startup-validate", "DISABLE_STARTUP_VALIDATE", "false", ""},
    {"--enable-gpu-bind-unbind-watch", "DCGM_EXPORTER_ENABLE_GPU_BIND_UNBIND_WATCH", "false",
     "GPUs are only counted anew at each sample"},
    {"--gpu-bind-unbind-poll-interval", "DCGM_EXPORTER_GPU_BIND_UNBIND_POLL_INTERVAL", "", ""},
    {"-r,--remote-hostengine-info", "DCGM_REMOTE_HOSTENGINE_INFO", "", no_dcgm},
    {"--fake-gpus", "DCGM_EXPORTER_USE_FAKE_GPUS", "false", no_dcgm},
    {"--enable-dcgm-log", "DCGM_EXPORTER_ENABLE_DCGM_LOG", "false", no_dcgm},
    {"--dcgm-log-level", "DCGM_EXPORTER_DCGM_LOG_LEVEL", "NONE", no_dcgm},
    {"-m,--configmap-data", "DCGM_EXPORTER_CONFIGMAP_DATA", "none",
     "mount the ConfigMap, and name its file with --collectors"},
    {"-s,--switch-devices", "DCGM_EXPORTER_OTHER_DEVICES_STR", "f", "there are no metrics of NVSwitches"},
    {"-p,--cpu-devices", "DCGM_EXPORTER_CPU_DEVICES_STR", "f", "there are no metrics of CPUs"},
    {"--clock-events-count-window-size", "DCGM_EXPORTER_CLOCK_EVENTS_COUNT_WINDOW_SIZE", "",
     "clock events are not counted"},
    {"--hpc-job-mapping-dir", "DCGM_HPC_JOB_MAPPING_DIR", "", "there is no hpc_job label"},
    {"--web-systemd-socket", "DCGM_EXPORTER_SYSTEMD_SOCKET", "false", "the agent listens on --address"},
    {"--log-format", "DCGM_EXPORTER_LOG_FORMAT", "text", "the log is always text"},
    {"--debug", "DCGM_EXPORTER_DEBUG", "false", no_debugging},
    {"--enable-pprof", "DCGM_EXPORTER_ENABLE_PPROF", "false", no_debugging},
    {"--dump-enabled", "DCGM_EXPORTER_DUMP_ENABLED", "false", no_debugging},
    {"--dump-compression", "DCGM_EXPORTER_DUMP_COMPRESSION", "false", no_debugging},
    {"--dump-directory", "DCGM_EXPORTER_DUMP_DIRECTORY", "", no_debugging},
    {"--dump-retention", "DCGM_EXPORTER_DUMP_RETENTION", "", no_debugging},
});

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

Result<api::Effect> parse_action(std::string_view text) {
  constexpr std::array<std::string_view, 3> actions{"observe", "cordon", "drain"};
  if (const auto effect = enum_named<api::Effect>(actions, to_lower(text))) return *effect;
  if (const auto effect = api::parse_effect(text)) return effect;
  return fail(Fault::BadInput, "\"{}\" is not one of {}", text, join(actions, ", "));
}

Result<std::set<gpu::Xid>> parse_xids(std::string_view text) {
  std::set<gpu::Xid> xids;
  for (const std::string_view each : split(text, ',')) {
    if (!trim(each).empty()) xids.insert(DRAY_TRY(parse_number(each)));
  }
  return xids;
}

Result<std::string> parse_label_name(const std::string& text) {
  return text == "Hostname" || text == "hostname" ? Result<std::string>(text)
                                                  : fail(Fault::BadInput, "use Hostname or hostname");
}

class Parser {
 public:
  Parser() {
    app_.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
    app_.set_version_flag("--version", "dray-agent " DRAY_VERSION);
    app_.footer(
        "dcgm-exporter's other flags and variables are accepted, with a warning if they cannot be honoured.\n\n"
        "Examples:\n  dray-agent -a 127.0.0.1:9400 -c 5s\n  dray-agent --kubernetes --health-action drain\n"
        "  dray-agent --kubelet-restart-guard --nvml=false");
    metric_flags();
    kubernetes_flags();
    health_flags();
    guard_flags();
    for (const Idle& idle : idle_flags) accept(idle);
    // To serve in the clear what was meant to be protected would be worse than not to start.
    value("--web-config-file", "DCGM_EXPORTER_WEB_CONFIG_FILE", "", "", [](const std::string& text) -> Result<> {
      return text.empty() ? Result<>()
                          : fail(Fault::BadInput, "the agent has no TLS or passwords; put a proxy in front of it");
    }).group("");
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
    DRAY_TRY(load_counters());
    if (o_.node.empty()) o_.node = kube::host_name();
    if (o_.libraries.empty()) o_.libraries = {"libnvidia-ml.so.1"};
    if (has_pod_labels_) {
      o_.page.copies_pod_label = [patterns = label_patterns_](const std::string& key) {
        return patterns.empty() ||
               std::ranges::any_of(patterns, [&](const auto& each) { return RE2::PartialMatch(key, *each); });
      };
    }
    return std::move(o_);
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
    const CLI::callback_t each = reading_each(names, std::move(read), problem_);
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

  void accept(const Idle& idle) {
    const auto warn = [this, &idle](const std::string& text) -> Result<> {
      if (!idle.excuse.empty() && text != idle.neutral)
        o_.warnings.push_back(
            fmt::format("{} ({}) is not honoured: {}", split(idle.names, ',').back(), idle.variable, idle.excuse));
      return {};
    };
    if (idle.neutral == "false") {
      const auto count = [warn](std::int64_t times) { std::ignore = warn(times > 0 ? "true" : "false"); };
      app_.add_flag_function(idle.names, count)->envname(idle.variable)->group("");
    } else {
      value(idle.names, idle.variable, "", "", warn).group("");
    }
  }

  void metric_flags() {
    group_ = "Metrics";
    PageOptions& page = o_.page;
    value("-a,--address", "DCGM_EXPORTER_LISTEN", "HOST:PORT", "Where to serve /metrics and /health (:9400)",
          into(o_.address, telemetry::ListenAddress::parse));
    value("-c,--collect-interval", "DCGM_EXPORTER_INTERVAL", "MS", "Between samples; 5s works too (30000)",
          into(o_.interval, parse_period));
    value("-f,--collectors", "DCGM_EXPORTER_COLLECTORS", "FILE", "dcgm-exporter's counters CSV (its default set)",
          as_given(counters_file_));
    value("-d,--devices", "DCGM_EXPORTER_DEVICES_STR", "f|g[:0,2-3]|i",
          "Cards (g), MIG instances (i), both (g+i), or whichever a card has (f)",
          [this](const std::string& text) { return choose_devices(text); });
    value("-x,--xid-count-window-size", "DCGM_EXPORTER_XID_COUNT_WINDOW_SIZE", "MS",
          "Of DCGM_EXP_XID_ERRORS_COUNT (300000)", into(page.xid_window, parse_period));
    value("--node-name", "NODE_NAME", "NAME", "This node, in Kubernetes and in the labels (the host name)",
          as_given(o_.node));
    value("--hostname-label", "", "NAME", "Hostname, or hostname as dcgm-exporter has it after 4.8.2",
          into(page.hostname_label, parse_label_name));
    app_.add_flag_function(
            "-n,--no-hostname", [&page](std::int64_t times) { page.has_hostname = times <= 0; }, "Leave that label out")
        ->envname("DCGM_EXPORTER_NO_HOSTNAME")
        ->group(group_);
    flag("-o,--use-old-namespace", "DCGM_EXPORTER_USE_OLD_NAMESPACE", page.uses_old_labels,
         "Use the labels uuid, pod_name, pod_namespace and container_name");
    flag("--replace-blanks-in-model-name,--rbmn", "DCGM_EXPORTER_REPLACE_BLANKS_IN_MODEL_NAME", page.replaces_blanks,
         "Write dashes for the blanks in modelName");
    flag("--nvml", "", o_.uses_nvml, "Read GPUs through NVML (true; =false on other vendors' nodes)");
    list("--nvml-library", "", "FILE", "Where to look for it (libnvidia-ml.so.1)",
         [this](const std::string& text) -> Result<> {
           o_.libraries.push_back(text);
           return {};
         });
    value("--proc-dir", "", "DIR", "The host's /proc (/proc)", as_given(o_.proc));
    value("--state-dir", "", "DIR", "What must outlast a restart is kept here (/var/lib/dray)", as_given(o_.state_dir));
  }

  void kubernetes_flags() {
    group_ = "Kubernetes";
    flag("-k,--kubernetes", "DCGM_EXPORTER_KUBERNETES", o_.uses_kubernetes,
         "Add pods' names to the metrics, and taint bad GPUs");
    value("--kubeconfig", "", "FILE", "Instead of KUBECONFIG, ~/.kube/config or the pod's service account",
          as_given(o_.config.kubeconfig));
    value("--context", "", "NAME", "Use this kubeconfig context", as_given(o_.config.context));
    value("--pod-resources-kubelet-socket", "DCGM_POD_RESOURCES_KUBELET_SOCKET", "FILE",
          "(/var/lib/kubelet/pod-resources/kubelet.sock)", as_given(o_.pod_resources));
    flag("--kubernetes-enable-pod-uid", "DCGM_EXPORTER_KUBERNETES_ENABLE_POD_UID", o_.page.has_pod_uid,
         "Add the label pod_uid");
    flag("--kubernetes-virtual-gpus", "KUBERNETES_VIRTUAL_GPUS", o_.page.has_replica,
         "Add the label vgpu on time-sliced GPUs");
    flag("--kubernetes-enable-pod-labels", "DCGM_EXPORTER_KUBERNETES_ENABLE_POD_LABELS", has_pod_labels_,
         "Add pods' own labels");
    list("--kubernetes-pod-label-allowlist-regex", "DCGM_EXPORTER_KUBERNETES_POD_LABEL_ALLOWLIST_REGEX", "REGEX,...",
         "Only those whose key matches", [this](const std::string& text) { return allow_labels(text); });
  }

  void health_flags() {
    group_ = "Health";
    value("--health-action", "", "ACTION", "For a bad GPU: cordon (the default), drain or observe",
          into(o_.effect, parse_action));
    value("--recovery-period", "", "DURATION", "How long it must be well before it returns (5m)",
          into(o_.health.recovery_period, parse_duration));
    value("--max-strikes", "", "NUMBER", "Faults in 24 hours after which it does not; 0 is any number (3)",
          into(o_.health.strikes, parse_number));
    value("--hang-timeout", "", "DURATION", "After which a GPU that NVML hangs on counts as lost (1m)",
          into(o_.hang_timeout, parse_period));
    value("--harmless-xids", "", "XID,...", "Further XIDs that are no fault",
          into(o_.health.harmless_xids, parse_xids));
    value("--fatal-xids", "", "XID,...", "Further XIDs that call for a reset", into(o_.health.fatal_xids, parse_xids));
    value("--kernel-log", "", "FILE", "Where else to find XIDs; empty for nowhere (/dev/kmsg)",
          as_given(o_.kernel_log));
  }

  void guard_flags() {
    group_ = "Restart guard";
    flag("--kubelet-restart-guard", "", o_.guards, "Stand in for device plugins while kubelet restarts");
    value("--guard-timeout", "", "DURATION", "How long to wait for a plugin to return (30s)",
          into(o_.guard_timeout, parse_duration));
    value("--device-plugin-dir", "", "DIR", "(/var/lib/kubelet/device-plugins)", as_given(o_.plugin_dir));
  }

  Result<> choose_devices(const std::string& text) {
    DeviceChoice& choice = o_.page.devices;
    choice = {.is_flexible = to_lower(text) == "f"};
    if (choice.is_flexible) return {};
    for (const std::string lower = to_lower(text); const std::string_view part : split(lower, '+')) {
      if (part == "i" || part.starts_with("i:")) {
        choice.instances = true;
        if (part != "i")
          o_.warnings.emplace_back("--devices: DCGM's numbers of MIG instances are not known, so all are exported");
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

  Result<> load_counters() {
    const std::string file = counters_file_.empty() ? default_counters_file : counters_file_;
    auto content = kube::read_file(file);
    // dcgm-exporter's manifests name the two files in its image, which have the same rows.
    if (failed_with(content, Fault::NotFound) &&
        (file == default_counters_file || file == "/etc/dcgm-exporter/dcp-metrics-included.csv")) {
      o_.page.counters = gpu::default_counters();
      return {};
    }
    if (!content) return fail(Fault::BadInput, "--collectors: {}", content.error().message);
    o_.page.counters = DRAY_TRY(within(file, gpu::parse_counters(*content)));
    for (const std::string& warning : o_.page.counters.warnings)
      o_.warnings.push_back(fmt::format("{}: {}", file, warning));
    return {};
  }

  Options o_;
  std::string counters_file_;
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
