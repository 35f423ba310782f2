#include "cli/flag_values.h"

#include <algorithm>
#include <charconv>

#include "base/encoding.h"
#include "base/lookup.h"
#include "base/text.h"
#include "cli/node_options.h"

namespace dray::cli {
namespace {

using namespace std::chrono_literals;

Result<plan::Removal> parse_removal(std::string_view text) {
  text.remove_suffix(1);
  plan::Removal removal{.key = std::string(text.substr(0, text.find_first_of("=:")))};
  DRAY_TRY(api::check_key(removal.key));
  if (text.contains(':')) removal.effect = DRAY_TRY(api::parse_effect(text.substr(text.rfind(':') + 1)));
  return removal;
}

/// The last word of `dray taint` is the taint.
Result<> take_taint(Options& options) {
  auto& words = options.query.targets;
  if (words.empty() || trim(words.back()).empty()) {
    return fail(Fault::BadInput, "no taint; write: dray taint TARGET KEY[=VALUE]:EFFECT, or KEY- to remove one");
  }
  const std::string word(trim(words.back()));
  words.pop_back();
  if (word.ends_with('-')) {
    options.removal = DRAY_TRY(parse_removal(word));
  } else {
    options.wish.taint = DRAY_TRY(api::parse_taint(word));
  }
  return {};
}

/// The words of `dray patch` that are changes, not targets. No target has a "=" or ends in "-".
Result<> take_changes(Options& options) {
  plan::PatchWish& wish = options.patch;
  for (const std::string& word : std::exchange(options.query.targets, {})) {
    if (word.contains('=')) {
      wish.set.push_back(DRAY_TRY(plan::Assignment::parse(word)));
    } else if (word.ends_with('-') && word.contains('/')) {
      wish.unset.push_back(word.substr(0, word.size() - 1));
    } else {
      options.query.targets.push_back(word);
    }
  }
  for (const auto* names : {&wish.unset, &wish.hide}) {
    for (const std::string& name : *names) DRAY_TRY(api::check_entry_name(name));
  }
  if (wish.set.empty() && wish.unset.empty() && wish.hide.empty()) {
    return fail(Fault::BadInput, "no change; write: dray patch TARGET DOMAIN/NAME=VALUE, or DOMAIN/NAME- to undo one");
  }
  return {};
}

Result<> check_watch(const Options& options) {
  if (options.watch && !options.from.empty()) return fail(Fault::BadInput, "--watch needs a cluster, not --from");
  if (options.watch && !options.facet.empty())
    return fail(Fault::BadInput, "--watch prints changes as they come, so it cannot --sort-by");
  return {};
}

/// KIND/NAME, KIND/NAMESPACE/NAME, or KIND and NAME apart.
Result<> take_workload(Options& options) {
  using enum api::Kind;
  const api::Named<api::Kind> kinds{{"po", Pod},
                                    {"pod", Pod},
                                    {"claim", Claim},
                                    {"resourceclaim", Claim},
                                    {"template", ClaimTemplate},
                                    {"resourceclaimtemplate", ClaimTemplate}};
  const std::string text = to_lower(join(options.query.targets, "/", trim));
  const auto parts = split(text, '/');
  const std::string_view word = parts.front().substr(0, parts.front().find('.'));
  const api::Kind* kind = find_in(kinds, word.ends_with('s') ? word.substr(0, word.size() - 1) : word);
  if (!kind || parts.size() < 2 || parts.size() > 3 || contains(parts, "")) {
    return fail(Fault::BadInput, "say what to explain: pod/NAME, claim/NAME or template/NAME");
  }
  options.subject = {*kind, {.ns = std::string(parts.size() == 3 ? parts[1] : ""), .name = std::string(parts.back())}};
  if (parts.size() == 3) options.ns = options.subject.ref.ns;
  return {};
}

Result<> take_node(Options& options) {
  if (options.query.targets.empty()) return {};
  options.subject.ref.name = fleet::node_named(join(options.query.targets, "/")).value_or("");
  if (options.subject.ref.name.empty())
    return fail(Fault::BadInput, "give one node/NAME, or nothing for the whole cluster");
  return {};
}

Result<> take_shell(Options& options) {
  const auto shell = enum_named<Shell>(shell_names, to_lower(join(options.query.targets, " ")));
  if (!shell) return fail(Fault::BadInput, "name one shell: {}", join(shell_names, ", "));
  options.shell = *shell;
  return {};
}

}  // namespace

Result<std::string> non_empty(const std::string& text) {
  if (trim(text).empty()) return fail(Fault::BadInput, "the value is empty; is a shell variable unset?");
  return std::string(trim(text));
}

Result<Format> parse_format(std::string_view text, std::span<const Format> offered) {
  const auto format = enum_named<Format>(format_names, to_lower(text));
  if (format && (format == Format::Default || contains(offered, *format))) return *format;
  return fail(Fault::BadInput, "unknown format \"{}\"; use one of: {}", text,
              join(offered, ", ", [](Format each) { return name_of(each); }));
}

Result<DryRun> parse_dry_run(std::string_view text) {
  constexpr std::array<std::string_view, 3> names{"none", "client", "server"};
  if (text.empty() || text == "true" || text == "{}") return DryRun::Client;
  if (const auto mode = enum_named<DryRun>(names, to_lower(text))) return *mode;
  return fail(Fault::BadInput, "unknown mode \"{}\"; use client, server or none", text);
}

Result<api::LabelSelector> parse_node_labels(const std::string& text) {
  DRAY_TRY(non_empty(text));
  return api::parse_label_selector(text);
}

Result<std::string> parse_reason(const std::string& text) {
  if (text.size() > plan::longest_reason) return fail(Fault::BadInput, "longer than {} bytes", plan::longest_reason);
  if (!is_utf8(text)) return fail(Fault::BadInput, "not valid UTF-8");
  return text;
}

Result<std::optional<Duration>> parse_timeout(std::string_view text) {
  const Duration timeout = DRAY_TRY(parse_duration(text));
  if (timeout == 0s) return std::nullopt;
  return std::min<Duration>(timeout, std::chrono::years(1));
}

Result<Duration> parse_request_timeout(std::string_view text) {
  return DRAY_TRY(parse_timeout(text)).value_or(std::chrono::years(1));
}

Result<Duration> parse_lease_duration(std::string_view text) {
  const Duration duration = DRAY_TRY(parse_duration(text));
  if (duration < 2s || duration > 1h) return fail(Fault::BadInput, "use a duration from 2s to 1h");
  return duration;
}

Result<Time> parse_expiry(std::string_view text) {
  const Duration duration = DRAY_TRY(parse_duration(text));
  if (duration < 1s) return fail(Fault::BadInput, "use at least 1s");
  return std::chrono::ceil<std::chrono::seconds>(kube::now() + duration);
}

Result<double> parse_rate(std::string_view text) {
  double rate = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), rate);
  if (error == std::errc{} && end == text.data() + text.size() && rate >= 0.01 && rate <= 1e6) return rate;
  return fail(Fault::BadInput, "\"{}\" is not a number from 0.01 to 1000000", text);
}

Result<int> parse_burst(std::string_view text) {
  if (const auto burst = parse_integer(text); burst && *burst >= 1 && *burst <= 1'000'000)
    return static_cast<int>(*burst);
  return fail(Fault::BadInput, "\"{}\" is not a whole number from 1 to 1000000", text);
}

Result<std::size_t> parse_count(std::string_view text) {
  if (const auto count = parse_integer(text); count && *count >= 0) return static_cast<std::size_t>(*count);
  return fail(Fault::BadInput, "\"{}\" is not a whole number from 0", text);
}

Result<std::int64_t> parse_priority(std::string_view text) {
  if (const auto priority = parse_integer(text); priority && std::in_range<std::int32_t>(*priority)) return *priority;
  return fail(Fault::BadInput, "\"{}\" is not a 32-bit integer", text);
}

Result<std::optional<std::chrono::seconds>> parse_grace_period(std::string_view text) {
  const auto seconds = parse_integer(text);
  if (!seconds || *seconds > longest_duration.count())
    return fail(Fault::BadInput, "\"{}\" is not a number of seconds", text);
  if (*seconds < 0) return std::nullopt;
  // To the server, 0 is a forced deletion, which frees the device while the pod may still run.
  return std::chrono::seconds(std::max<std::int64_t>(*seconds, 1));
}

Result<api::ObjectRef> parse_object_ref(std::string_view text) {
  const auto parts = split(trim(text), '/');
  if (parts.size() != 2 || contains(parts, "")) return fail(Fault::BadInput, "\"{}\" is not NAMESPACE/NAME", text);
  return api::ObjectRef{std::string(parts.front()), std::string(parts.back())};
}

Result<api::Labels> parse_exact_labels(const std::string& text) {
  api::Labels labels;
  for (const api::LabelRequirement& each : DRAY_TRY(parse_node_labels(text))) {
    if (each.op != api::LabelRequirement::Operator::In || each.values.size() != 1 ||
        !labels.emplace(each.key, each.values.front()).second) {
      return fail(Fault::BadInput, "an upgrade selects nodes by KEY=VALUE alone, each key once");
    }
  }
  return labels;
}

Result<> set_step_timeout(api::StepTimeouts& timeouts, std::string_view text) {
  const api::Named<std::chrono::seconds*> steps{{"waitforpods", &timeouts.wait_for_pods},
                                                {"evict", &timeouts.evict},
                                                {"pause", &timeouts.pause},
                                                {"replace", &timeouts.replace},
                                                {"validate", &timeouts.validate}};
  const auto sides = split(text, '=');
  const auto* step = find_in(steps, to_lower(sides.front()));
  if (!step || sides.size() != 2) return fail(Fault::BadInput, "\"{}\" is not STEP=DURATION, such as evict=1h", text);
  **step = std::chrono::ceil<std::chrono::seconds>(DRAY_TRY(parse_duration(sides.back())));
  if (**step < 1s) return fail(Fault::BadInput, "use at least 1s");
  return {};
}

Result<> add_expression(std::vector<api::CelSelector>& expressions, const std::string& text) {
  const std::string source = DRAY_TRY(non_empty(text));
  DRAY_TRY(fleet::Expression::compile(source));
  expressions.push_back({source});
  return {};
}

Result<> add_states(std::set<fleet::State>& states, std::string_view text) {
  for (const std::string_view word : split(text, ',')) {
    const std::string_view* name = find_by(fleet::state_names, to_lower(trim(word)), to_lower);
    if (!name) return fail(Fault::BadInput, "unknown state \"{}\"; use {}", word, join(fleet::state_names, ", "));
    states.insert(static_cast<fleet::State>(name - fleet::state_names.data()));
  }
  return {};
}

Result<> add_id_attributes(fleet::IdScheme& scheme, std::string_view text) {
  const auto sides = split(text, '=');
  const auto names = split(sides.back(), ',');
  if (sides.size() != 2 || names.size() > 2 || sides.front().empty() || contains(names, "")) {
    return fail(Fault::BadInput, "\"{}\" is not DRIVER=ID or DRIVER=ID,PARENT, such as gpu.amd.com=deviceID", text);
  }
  fleet::IdAttributes attributes{.id = std::string(names.front())};
  if (names.size() == 2) attributes.parent_id = names.back();
  scheme.emplace(sides.front(), std::move(attributes));
  return {};
}

Result<> complete(Options& options, const kube::Environment& environment) {
  const std::string configured = environment["DRAY_ID_ATTRIBUTES"];
  for (const std::string_view entry : split(configured, ' ')) {
    if (!entry.empty()) DRAY_TRY(within("DRAY_ID_ATTRIBUTES", add_id_attributes(options.ids, entry)));
  }
  if (!options.config.as_groups.empty() && options.config.as_user.empty())
    return fail(Fault::BadInput, "--as-group needs --as");

  if (options.ns && (options.command == Command::Drain || options.command == Command::Taint)) {
    return fail(Fault::BadInput, "--namespace does not apply: a taint affects the pods of every namespace");
  }

  const std::string cordoned(api::keys::cordoned);
  switch (options.command) {
    case Command::Cordon:
    case Command::Drain:
      options.wish.taint = {
          .key = cordoned,
          .effect = options.command == Command::Drain ? api::Effect::NoExecute : api::Effect::NoSchedule};
      options.wish.only_escalate = true;
      options.wish.sets_eviction = options.command == Command::Drain;
      return take_nodes(options, environment);
    case Command::Uncordon:
      options.removal = {.key = cordoned};
      return take_nodes(options, environment);
    case Command::Taint:
    case Command::Patch:
      DRAY_TRY(options.command == Command::Taint ? take_taint(options) : take_changes(options));
      if (options.query.all && !options.query.targets.empty())
        return fail(Fault::BadInput, "give either a target or --all");
      return {};
    case Command::Get:
      return check_watch(options);
    case Command::Upgrade:
      return take_upgrade(options);
    case Command::Why:
      return take_workload(options);
    case Command::Doctor:
      return take_node(options);
    case Command::Completion:
      return take_shell(options);
    default:
      return {};
  }
}

}  // namespace dray::cli
