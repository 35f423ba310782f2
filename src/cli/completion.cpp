// Shell completion. The scripts, and kubectl for a plugin, call `dray __complete WORD...` and get cobra's format: a
// line for each candidate, with a tab before its description, and then ":4", or ":0" to have the shell offer files.

#include <algorithm>
#include <ranges>

#include "base/lookup.h"
#include "base/text.h"
#include "cli/assets.h"
#include "cli/cluster.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/help.h"
#include "fleet/facet.h"

namespace dray::cli {
namespace {

using api::Kind;

/// By candidate, its description.
using Candidates = api::Named<std::string>;

template <class Range>
Candidates plain(const Range& words) {
  Candidates candidates;
  for (const auto& word : words) candidates.emplace(word, "");
  return candidates;
}

/// A command line up to the word that is being typed.
class Line {
 public:
  explicit Line(std::span<const std::string> words) : flags_(flags_of(std::nullopt)) {
    for (const std::string& word : words) {
      if (pending_) {
        keep(*pending_, word);
        pending_.reset();
      } else if (word.starts_with('-')) {
        add_flag(word);
      } else if (command_) {
        has_argument_ = true;
      } else {
        command_ = command_named(word);
        flags_ = flags_of(command_);
      }
    }
  }

  /// Nothing for a file's name.
  [[nodiscard]] std::optional<Candidates> candidates_for(const std::string& word) const {
    if (pending_) return values_of(*pending_);
    if (const auto equals = word.find('='); word.starts_with('-') && equals != std::string::npos) {
      const Flag* flag = flag_named(word.substr(0, equals));
      const auto values = flag ? values_of(flag->name) : Candidates{};
      if (!values) return std::nullopt;
      Candidates joined;
      for (const auto& [value, about] : *values) joined.emplace(word.substr(0, equals + 1) + value, about);
      return joined;
    }
    Candidates candidates;
    if (word.starts_with('-')) {
      for (const Flag& flag : flags_) candidates.emplace(flag.name, flag.help);
    } else if (command_) {
      candidates = arguments(*command_, word);
    } else {
      for (const CommandHelp& help : all_help()) candidates.emplace(help.name, help.summary);
    }
    return candidates;
  }

 private:
  [[nodiscard]] const Flag* flag_named(std::string_view name) const {
    return find_by(flags_, true, [&](const Flag& flag) { return flag.name == name || flag.short_name == name; });
  }

  void add_flag(const std::string& word) {
    const auto equals = word.find('=');
    const Flag* flag = flag_named(word.substr(0, equals));
    if (!flag || !flag->takes_value) return;
    if (equals == std::string::npos) {
      pending_ = flag->name;
    } else {
      keep(flag->name, word.substr(equals + 1));
    }
  }

  /// Only what says where to look.
  void keep(const std::string& flag, std::string value) {
    constexpr std::array<std::string_view, 7> relevant{"--kubeconfig", "--context", "--as",          "--as-group",
                                                       "--namespace",  "--from",    "--id-attribute"};
    if (value.starts_with("~/")) value.replace(0, 1, kube::Environment::of_process()["HOME"]);
    if (contains(relevant, flag) && value != "-") source_.insert(source_.end(), {flag, value});
  }

  /// Empty if it cannot be read.
  [[nodiscard]] Survey look_at(std::initializer_list<Kind> kinds) const {
    const auto options = parse_options(source_, kube::Environment::of_process()).value_or(std::nullopt);
    Survey nothing{.fleet = fleet::Fleet()};
    return options ? survey(*options, {kinds}).value_or(std::move(nothing)) : std::move(nothing);
  }

  [[nodiscard]] std::optional<Candidates> values_of(const std::string& flag) const {
    if (flag == "--from" || flag == "--kubeconfig" || flag == "--filename") return std::nullopt;
    if (flag == "--state") return plain(fleet::state_names);
    if (flag == "--by" || flag == "--sort-by") return plain(fleet::Facet::keys(look_at({Kind::Slice}).fleet));
    Candidates values;
    if (flag == "--output" && command_) {
      for (const Format format : help_for(*command_).formats) values.emplace(name_of(format), "");
    } else if (flag == "--class") {
      const Survey known = look_at({Kind::DeviceClass});
      for (const auto& [name, each] : known.fleet.classes()) values.emplace(name, "");
    } else if (flag == "--driver") {
      const Survey known = look_at({Kind::Slice});
      for (const auto& [key, pool] : known.fleet.pools()) values.emplace(key.driver, "");
    } else if (flag == "--namespace") {
      const Survey known = look_at({Kind::Claim});
      for (const auto& [ref, claim] : known.fleet.claims()) values.emplace(ref.ns, "");
    }
    return values;
  }

  [[nodiscard]] Candidates arguments(Command command, const std::string& word) const {
    switch (help_for(command).arguments) {
      case Arguments::None:
        return {};
      case Arguments::Shell:
        return plain(shell_names);
      case Arguments::Upgrade:
        return has_argument_ ? upgrades() : plain(upgrade_action_names);
      case Arguments::Workload:
        return workloads(std::ranges::count(word, '/') > 1);
      case Arguments::Node:
        return devices("node/");
      case Arguments::Targets:
        return devices(word);
    }
    std::unreachable();
  }

  /// IDs come only once a word has been begun, since they would crowd out the names.
  [[nodiscard]] Candidates devices(const std::string& word) const {
    Candidates targets;
    const Survey known = look_at({Kind::Slice});
    for (const auto& [key, pool] : known.fleet.pools()) {
      for (const fleet::Device& device : pool.devices) {
        if (!device.node.empty()) targets.emplace("node/" + device.node, "");
        if (word == "node/") continue;
        targets.emplace(word.starts_with(key.driver) ? device.key.text() : device.key.short_text(),
                        fleet::model_of(device));
        if (!word.empty() && !device.id.empty()) targets.emplace(device.id, device.key.short_text());
      }
    }
    return targets;
  }

  [[nodiscard]] Candidates upgrades() const {
    const Survey known = look_at({Kind::Upgrade});
    return plain(known.fleet.upgrades() | std::views::keys);
  }

  [[nodiscard]] Candidates workloads(bool with_namespace) const {
    Candidates names;
    const Survey known = look_at({Kind::Pod, Kind::Claim, Kind::ClaimTemplate});
    const auto add = [&](std::string_view prefix, const auto& objects) {
      for (const auto& [ref, object] : objects) {
        const bool is_offered = with_namespace || known.ns.empty() || ref.ns == known.ns;
        if (is_offered) names.emplace(fmt::format("{}/{}", prefix, with_namespace ? ref.text() : ref.name), "");
      }
    };
    add("pod", known.fleet.pods());
    add("claim", known.fleet.claims());
    add("template", known.fleet.claim_templates());
    return names;
  }

  std::vector<Flag> flags_;
  std::optional<Command> command_;
  bool has_argument_ = false;
  /// The flag whose value comes next.
  std::optional<std::string> pending_;
  std::vector<std::string> source_{"get", "--request-timeout", "5s"};
};

}  // namespace

Result<> completion(const Options& options) {
  const std::array scripts{assets::completion_bash, assets::completion_zsh, assets::completion_fish};
  print_document(scripts.at(std::to_underlying(options.shell)));
  return {};
}

void complete_word(std::span<const std::string> words) {
  const std::string word = words.empty() ? "" : words.back();
  const auto candidates = Line(words.first(words.empty() ? 0 : words.size() - 1)).candidates_for(word);
  std::string out;
  for (const auto& [candidate, about] : candidates.value_or(Candidates{})) {
    if (starts_with_ignoring_case(candidate, word))
      out += printable(candidate) + (about.empty() ? "" : "\t" + printable(about)) + "\n";
  }
  print_document(out + (candidates ? ":4\n" : ":0\n"));
}

}  // namespace dray::cli
