#include "cli/input/read_flags.h"

#include "base/flag_reader.h"
#include "base/lookup.h"
#include "base/text.h"
#include "cli/input/completers.h"
#include "cli/input/flag_values.h"
#include "fleet/expression.h"
#include "fleet/group_key.h"

namespace dray::cli {
namespace {

Result<> add_expression(std::vector<api::CelSelector>& expressions, const std::string& text) {
  const std::string source = DRAY_TRY(non_empty(text));
  DRAY_TRY(fleet::Expression::compile(source));
  expressions.push_back({source});
  return {};
}

Result<> add_states(std::set<fleet::State>& states, std::string_view text) {
  for (const std::string_view word : split(text, ',')) {
    const std::string_view* name = find_by(fleet::state_names, to_lower(trim(word)), to_lower);
    const auto state = name ? enum_named<fleet::State>(fleet::state_names, *name) : std::nullopt;
    if (!state) return fail(Fault::BadInput, "unknown state \"{}\"; use {}", word, join(fleet::state_names, ", "));
    states.insert(*state);
  }
  return {};
}

}  // namespace

void declare_input_files(FlagSet& flags, std::vector<std::string>& paths) {
  flags.value("--from", "PATH", "Read a dump, a folder or - instead of a cluster; may be repeated", appending_to(paths))
      .completed_by(complete_files)
      .read_during_completion();
  flags.set_input_files(paths);
}

void declare_states(FlagSet& flags, std::set<fleet::State>& states) {
  flags
      .value("--state", "STATE,...", "Only devices in these states: " + join(fleet::state_names, ", "),
             [&states](const std::string& text) { return add_states(states, text); })
      .completed_by([](const CompletionRequest&) { return completions_from(fleet::state_names); });
}

std::string group_key_choices() {
  return join(fleet::GroupKey::names, ", ") + ", an attribute, a capacity or a node label";
}

void QueryFlags::declare(FlagSet& flags, std::string positional_name) {
  flags.arguments(
      std::move(positional_name),
      "An ID or its prefix, a serial, NODE/PCI-ADDRESS, [DRIVER/]POOL/DEVICE, pod/[NAMESPACE/]NAME or node/NAME",
      query.targets, complete_targets);
  driver_flag =
      flags
          .value("--driver", "NAME", "Only the devices of this DRA driver, or of a resource such as nvidia.com/gpu",
                 into(query.driver, non_empty))
          .completed_by(complete_drivers);
  filter_flags = flags.group([&] {
    flags.value("--class", "NAME", "Only devices of this DeviceClass", into(query.device_class, non_empty))
        .completed_by(complete_device_classes);
    flags.value("--cel", "EXPRESSION", "Only devices for which this CEL selector holds; may be repeated",
                [this](const std::string& text) { return add_expression(query.expressions, text); });
    flags.value("-l,--selector", "LABELS", "Only devices on nodes with these labels",
                into(query.node_labels, parse_selector));
  });
}

void QueryFlags::declare_all(FlagSet& flags) {
  flags.toggle("--all", "Every device in the cluster, instead of a target", query.all);
}

Result<> check_targets_or_all(const fleet::Query& query) {
  if (query.all && !query.targets.empty()) return fail(Fault::BadInput, "give either a target or --all");
  return {};
}

void ListFlags::declare(FlagSet& flags, std::span<const Format::Type> formats) {
  declare_format(flags, style.format, formats, "Leave out the table's first line");
  devices.declare(flags);
  declare_input_files(flags, from);
}

}  // namespace dray::cli
