#include <thread>

#include "base/lookup.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/input/completers.h"
#include "cli/input/flag_values.h"
#include "cli/input/format_flag.h"
#include "cli/output/console.h"
#include "cli/top/prometheus.h"
#include "cli/top/usage_output.h"
#include "cli/top/usage_reader.h"
#include "fleet/target.h"

namespace dray::cli::top_command {
namespace {

using namespace std::chrono_literals;
using explain::UsageGrouping;
using explain::UsageOrder;

std::optional<UsageGrouping> grouping_named(std::string_view word) {
  std::string name = to_lower(trim(word));
  if (name == "ns") return UsageGrouping::Namespace;
  if (name == "no") return UsageGrouping::Node;
  if (name == "po") return UsageGrouping::Pod;
  if (name.ends_with('s')) name.pop_back();
  return name == "gpu" ? UsageGrouping::Card : enum_named<UsageGrouping>(explain::usage_grouping_names, name);
}

Result<UsageGrouping> parse_grouping(std::string_view text) {
  if (const auto grouping = grouping_named(text)) return *grouping;
  return fail(Fault::BadInput, "\"{}\" is not one of {}", text, join(explain::usage_grouping_names, ", "));
}

/// A key may be cut short, as the table's headings are.
Result<UsageOrder> parse_order(std::string_view text) {
  const std::string start = equals_ignoring_case(text, "utilisation") ? "util" : to_lower(trim(text));
  for (const std::string_view name : explain::usage_order_names) {
    if (const auto order = enum_named<UsageOrder>(explain::usage_order_names, name);
        order && start.size() > 2 && name.starts_with(start))
      return *order;
  }
  return fail(Fault::BadInput, "\"{}\" is not one of {}", text, join(explain::usage_order_names, ", "));
}

Result<Duration> parse_short_period(std::string_view text) {
  const Duration period = DRAY_TRY(parse_duration(text));
  if (period < 100ms) return fail(Fault::BadInput, "use 100ms or more");
  return period;
}

struct Arguments {
  std::vector<std::string> words;
  std::optional<UsageGrouping> by;
  UsageOrder order = UsageOrder::Name;
  ListStyle style;
  std::optional<api::LabelSelector> node_labels;
  UsageSource source;
  bool watch = false;
  Duration interval = 5s;
  FlagHandle interval_flag;

  void declare(FlagSet& flags) {
    declare_format(flags, style.format, list_formats, "Leave out the table's first line");
    flags.arguments("TARGET",
                    "An ID or its prefix, POOL/DEVICE, pod/[NAMESPACE/]NAME or node/NAME. As in kubectl, a first word "
                    "pods, nodes or namespaces stands for --by",
                    words, complete_targets);
    flags.value("--by", "KEY", "One row for each card (the default), pod, namespace or node", into(by, parse_grouping))
        .completed_by([](const CompletionRequest&) { return completions_from(explain::usage_grouping_names); });
    flags
        .value("--sort-by", "KEY", "The greatest first: " + join(explain::usage_order_names, ", "),
               into(order, parse_order))
        .completed_by([](const CompletionRequest&) { return completions_from(explain::usage_order_names); });
    flags.value("-l,--selector", "LABELS", "Only GPUs on nodes with these labels", into(node_labels, parse_selector));
    flags.toggle("-w,--watch", "Go on, and show the readings anew", watch);
    interval_flag = flags.value("--interval", "DURATION", "With --watch, the time between readings (5s)",
                                into(interval, parse_short_period));
    flags.value("--timeout", "DURATION", "How long each agent may take to answer (3s)",
                into(source.agent_timeout, parse_short_period));
    flags.value("--prometheus", "URL", "Ask this Prometheus instead of the agents; dcgm-exporter's metrics do too",
                into(source.prometheus, parse_prometheus_url));
  }
};

struct Request {
  UsageGrouping grouping;
  std::vector<std::string> targets;
};

/// As in kubectl, `top nodes n1 n2` means the nodes n1 and n2, and `top pods a` the pod a.
Result<Request> request_of(const Arguments& arguments) {
  std::vector<std::string> targets = arguments.words;
  if (!targets.empty()) DRAY_TRY(fleet::check({.targets = targets}));
  for (const std::string& target : targets) {
    if (const auto parts = split(target, '/');
        parts.size() == 2 && grouping_named(parts.front()) == UsageGrouping::Namespace)
      return fail(Fault::BadInput, "for one namespace, write: -n {}", parts.back());
  }
  const auto named = targets.empty() ? std::nullopt : grouping_named(targets.front());
  if (!named) return Request{arguments.by.value_or(UsageGrouping::Card), std::move(targets)};
  if (arguments.by && arguments.by != named)
    return fail(Fault::BadInput, "give either \"{}\" or --by", targets.front());
  targets.erase(targets.begin());
  for (std::string& target : targets) {
    if (target.contains('/') || named == UsageGrouping::Card) continue;
    if (named == UsageGrouping::Namespace)
      return fail(Fault::BadInput, "for one namespace, write: dray top namespaces -n {}", target);
    target.insert(0, named == UsageGrouping::Node ? "node/" : "pod/");
  }
  return Request{*named, std::move(targets)};
}

Result<> show(Result<FleetUsage> read, const UsageFilter& filter, const UsageView& view,
              std::optional<std::size_t> height) {
  const FleetUsage usage = DRAY_TRY(std::move(read));
  auto rows =
      explain::usage_rows(usage.cards, view.grouping, [&](const api::ObjectRef& pod) { return filter.wants(pod); });
  explain::sort_usage_rows(rows, view.order);
  print_usage(usage, rows, view, height);
  if (usage.cards.empty() && !usage.silent_nodes.empty())
    return fail(Fault::Unavailable, "there are no readings to show");
  return {};
}

Result<> run(const Arguments& arguments, const GlobalFlags& global) {
  if (!arguments.watch) DRAY_TRY(arguments.interval_flag.refuse("needs --watch"));
  const auto [grouping, targets] = DRAY_TRY(request_of(arguments));
  const UsageView view{grouping, arguments.order, arguments.style};
  UsageFilter filter(targets, arguments.node_labels, global.ns);
  UsageReader reader(arguments.source, global, filter);
  if (!arguments.watch) return show(reader.read(), filter, view, std::nullopt);

  const bool is_table = view.style.format == Format::Table || view.style.is_wide();
  for (bool is_first = true; !output_is_closed(); is_first = false) {
    const auto start = os::Steady::now();
    Result<FleetUsage> read = reader.read();
    if (is_first && !read) return std::unexpected(read.error());
    const std::optional<std::size_t> height = is_table ? clear_screen() : std::nullopt;
    if (!is_first && is_table && !height) print_line("");
    if (!is_first && view.style.format == Format::Yaml) print_line("---");
    // What has worked once may work again, as when an agent restarts.
    if (const Result<> shown = show(std::move(read), filter, view, height); !shown)
      print_note("warning: " + shown.error().message);
    std::this_thread::sleep_until(start + arguments.interval);
  }
  return {};
}

constexpr std::string_view examples = R"(
  dray top
  dray top node/n1 -w
  dray top pods --sort-by idle
  dray top --by namespace -o json
  dray top nodes --prometheus http://localhost:9090)";

}  // namespace

const Command definition{.name = "top",
                         .summary = "Show what GPUs are doing: utilisation, memory, power, temperature and health",
                         .examples = examples,
                         .declare = bind_arguments<Arguments, run>};

}  // namespace dray::cli::top_command
