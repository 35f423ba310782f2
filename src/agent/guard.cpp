#include "agent/guard.h"

#include <ranges>
#include <thread>

#include "agent/plugin_finder.h"
#include "agent/state_file.h"
#include "base/lookup.h"
#include "base/text.h"
#include "kube/host.h"
#include "kubelet/checkpoint.h"
#include "kubelet/pod_resources.h"
#include "telemetry/log.h"

namespace dray::agent {
namespace {

using namespace std::chrono_literals;
using kube::Steady;
using kubelet::Offer;

constexpr Duration between_glances = 40ms;
constexpr Duration between_lessons = 1s;
constexpr Duration between_steps = 200ms;
/// From a plugin's socket to its own registration and first list.
constexpr Duration time_to_register = 600ms;
/// From the end of a stream to kubelet's having dealt with that.
constexpr Duration time_to_notice = 50ms;
/// A plugin that returns just as the guard leaves is dropped with it.
constexpr Duration time_to_linger = 5s;
constexpr int most_registrations = 3;

constexpr telemetry::Gauge covered_gauge{
    "dray_guard_covered", "1 for each device-plugin resource that the guard could stand in for, and 0 for the others."};
constexpr telemetry::Gauge standing_gauge{"dray_guard_standing_in",
                                          "The resources for which the guard is registered now."};
constexpr telemetry::Counter restarts_counter{"dray_guard_kubelet_restarts_total",
                                              "Kubelet restarts that the guard has seen."};
constexpr telemetry::Counter actions_counter{"dray_guard_actions_total",
                                             "By action: stood_in, stood_aside, forwarded, handed_back or gave_up."};

/// One resource, from a restart until its plugin has it back.
struct Cover {
  Steady::time_point deadline;
  std::optional<kubelet::StandIn> stand_in;
  /// Since when the plugin has been back, or when it was last registered.
  std::optional<Steady::time_point> plugin_seen;
  int registrations = 0;
  bool is_given_up = false;
};

class Guard {
 public:
  Guard(const Options& options, const std::string& boot_id, Board& board) : options_(options), board_(board) {
    if (const auto text = kube::read_file(file_.path())) memory_ = decode_guard_memory(*text).value_or(GuardMemory{});
    // After a reboot no container runs, and nothing is known of the hardware.
    if (memory_.boot_id != boot_id || boot_id.empty()) memory_ = {.boot_id = boot_id};
    std::erase_if(memory_.owed, [&](const std::string& resource) { return !memory_.plugins.contains(resource); });
    for (const std::string& resource : memory_.owed) covers_[resource].deadline = Steady::now() + options.guard_timeout;
    board_.metrics.add(restarts_counter, {}, 0);
    board_.metrics.set(standing_gauge, {}, 0);
  }

  void run(const std::stop_token& stop) {
    Steady::time_point next_step;
    do {
      const auto kubelet = stamp_of(kubelet_socket_);
      if (kubelet && kubelet->id != memory_.kubelet) {
        if (!is_listening(kubelet_socket_)) continue;  // Not yet, or no longer.
        meet(*kubelet);
        next_step = Steady::now() + between_steps;
      } else if (kubelet && Steady::now() >= next_step) {
        step();
        next_step = Steady::now() + (covers_.empty() ? between_lessons : between_steps);
      }
    } while (kube::pause_for(between_glances, stop));
    leave();
  }

 private:
  [[nodiscard]] Result<kubelet::Checkpoint> read_checkpoint() const {
    return within(checkpoint_file_.native(), kubelet::parse_checkpoint(DRAY_TRY(kube::read_file(checkpoint_file_))));
  }

  [[nodiscard]] std::filesystem::path own_socket(std::string_view name) const {
    return options_.plugin_dir / fmt::format("{}{}.sock", guard_socket_prefix, name);
  }

  bool save() { return file_.store(encode(memory_)); }

  void record(const std::string& resource, const char* action, const std::string& words) {
    board_.metrics.add(actions_counter, {{"resource", resource}, {"action", action}});
    log::info("guard: {}: {}", resource, words);
  }

  /// A kubelet has started.
  void meet(const FileStamp& kubelet) {
    if (!std::exchange(memory_.kubelet, kubelet.id).empty()) board_.metrics.add(restarts_counter, {});
    covers_.clear();
    memory_.owed.clear();
    const auto age = std::chrono::system_clock::now() - kubelet.modified;
    const auto checkpoint = read_checkpoint();
    // The first plugin to register makes the new kubelet write it again, with only what that one has heard.
    const bool is_rewritten = stamp_of(checkpoint_file_).value_or(FileStamp{}).modified >= kubelet.modified;
    if (!memory_.plugins.empty()) checkpoint_source_.report(checkpoint);

    for (auto& [resource, plugin] : memory_.plugins) {
      const std::set<std::string>* healthy = checkpoint ? find_in(checkpoint->healthy, resource) : nullptr;
      if (healthy && !is_rewritten)
        std::erase_if(plugin.offer, [&](const auto& device) { return !healthy->contains(device.first); });
      if (!healthy || plugin.offer.empty()) {
        record(resource, "stood_aside", "standing aside, since kubelet's checkpoint shows no healthy device");
      } else if (is_rewritten && (!healthy->empty() || finder_.find(resource, memory_.plugins))) {
        record(resource, "stood_aside", "its plugin is back already");
      } else if (is_rewritten && !has_learnt_) {
        record(resource, "stood_aside", "standing aside, since nothing tells which devices were healthy last");
      } else if (age > options_.guard_timeout) {
        record(resource, "stood_aside", "standing aside, since kubelet started too long ago");
      } else {
        memory_.owed.insert(resource);
      }
    }
    // A guard that could forget its debt must not run one up.
    if (!save()) memory_.owed.clear();
    for (const std::string& resource : memory_.owed) stand_in(resource, memory_.plugins.at(resource));
  }

  void stand_in(const std::string& resource, const KnownPlugin& plugin) {
    Cover& cover = covers_[resource];
    cover.deadline = Steady::now() + options_.guard_timeout;
    const auto socket = own_socket(digest(resource));
    const auto attempt = [&]() -> Result<> {
      cover.stand_in = DRAY_TRY(kubelet::StandIn::serve(socket, plugin.options, plugin.offer));
      for (int tries = 1;; ++tries) {
        Result<> registered = kubelet::register_plugin(socket, resource, plugin.options);
        if (!failed_with(registered, Fault::Unavailable) || tries == most_registrations) return registered;
      }
    };
    if (const Result<> result = attempt(); !result) {
      cover.stand_in.reset();
      return record(resource, "stood_aside", "cannot stand in: " + result.error().message);
    }
    record(resource, "stood_in", "standing in with " + counted(plugin.offer.size(), "device"));
  }

  void step() {
    const auto offers = kubelet::list_offers(options_.pod_resources);
    // A new kubelet answers, with nothing, before it has replaced the dead one's socket. It may do so at any moment,
    // so the stamp is checked last.
    if (offers && offers->empty() && !memory_.plugins.empty() && !is_listening(kubelet_socket_)) return;
    if (stamp_of(kubelet_socket_).value_or(FileStamp{}).id != memory_.kubelet) return;
    if (covers_.empty()) kubelet_source_.report(offers);
    if (offers) learn(*offers);
    for (auto entry = covers_.begin(); entry != covers_.end();) {
      if (advance(entry->first, entry->second, offers)) {
        memory_.owed.erase(entry->first);
        entry = covers_.erase(entry);
      } else {
        ++entry;
      }
    }
    save();
    const auto stands = [](const auto& entry) { return entry.second.stand_in.has_value(); };
    board_.metrics.set(standing_gauge, {}, static_cast<double>(std::ranges::count_if(covers_, stands)));
  }

  /// Notes what to offer, and where to hand it back, should kubelet restart now.
  void learn(const api::Named<Offer>& offers) {
    has_learnt_ = true;
    api::Named<KnownPlugin>& plugins = memory_.plugins;
    std::erase_if(plugins,
                  [&](const auto& entry) { return !offers.contains(entry.first) && !covers_.contains(entry.first); });
    for (const auto& [resource, offer] : offers) {
      if (!covers_.contains(resource)) plugins[resource].offer = offer;
    }
    const auto checkpoint = offers.empty() ? kubelet::Checkpoint{} : read_checkpoint();
    if (!offers.empty()) checkpoint_source_.report(checkpoint);
    std::map<telemetry::Labels, double> covered;
    for (auto& [resource, plugin] : plugins) {
      if (!covers_.contains(resource))
        plugin = finder_.find(resource, plugins).value_or(KnownPlugin{.offer = plugin.offer});
      // Kubelet writes its checkpoint only after it has begun to offer the devices.
      const bool can_act = checkpoint && checkpoint->healthy.contains(resource);
      covered[{{"resource", resource}}] = can_act && !plugin.socket.empty() ? 1 : 0;
      if (plugin.socket.empty() && unplaced_.insert(resource).second)
        log::warn("guard: {} is not covered: no socket in {} can be told to be its plugin's", resource,
                  options_.plugin_dir.native());
    }
    std::erase_if(plugins, [](const auto& entry) { return entry.second.socket.empty(); });
    if (!save()) std::ranges::fill(covered | std::views::values, 0);
    board_.metrics.replace(covered_gauge, covered);
  }

  /// One that has crashed leaves its socket behind.
  [[nodiscard]] std::optional<KnownPlugin> living_plugin(const std::string& resource) {
    auto plugin = finder_.find(resource, memory_.plugins);
    return plugin && is_listening(options_.plugin_dir / plugin->socket) ? plugin : std::nullopt;
  }

  /// Returns whether nothing more is owed.
  bool advance(const std::string& resource, Cover& cover, const Result<api::Named<Offer>>& offers) {
    const auto now = Steady::now();
    const std::optional<KnownPlugin> plugin = living_plugin(resource);
    const Offer* offer = offers ? find_in(*offers, resource) : nullptr;
    if (!plugin) {
      cover.plugin_seen.reset();
      const bool is_over = now >= cover.deadline + time_to_linger;
      // Only kubelet's answer shows a plugin that has taken over unrecognised.
      const bool is_due = offers ? now >= cover.deadline : is_over;
      if (is_due && (cover.stand_in || offer) && !std::exchange(cover.is_given_up, true))
        give_up(resource, cover, offer);
      return is_over;
    }
    if (!cover.plugin_seen) cover.plugin_seen = now;
    if (now < *cover.plugin_seen + time_to_register) return false;

    if (cover.stand_in) {
      const Offer none;
      const Offer& otherwise = offers ? none : plugin->offer;
      cover.stand_in->forward_to(options_.plugin_dir / plugin->socket, offer ? *offer : otherwise);
      if (cover.stand_in->is_busy()) return false;
    } else if ((offer && cover.registrations > 0) || cover.registrations == most_registrations) {
      record(resource, "handed_back",
             offer ? "its plugin has it back" : "its plugin is registered, and has no healthy device");
      return true;
    }
    hand_back(resource, cover, *plugin);
    return false;
  }

  void give_up(const std::string& resource, Cover& cover, const Offer* offer) {
    const KnownPlugin& known = memory_.plugins.at(resource);
    if ((offer && *offer != known.offer) || finder_.has_candidate(resource, memory_.plugins)) {
      if (cover.stand_in) slip_away(resource, cover);
      return record(resource, "handed_back", "a plugin that the guard cannot place has it");
    }
    // After a hand-back that came to nothing, only the end of a new stream makes kubelet drop the devices.
    if (!cover.stand_in) stand_in(resource, known);
    withdraw(resource, cover);
    record(resource, "gave_up", "its plugin has not come back, so its devices are no longer offered");
  }

  /// Kubelet drops the resource.
  void withdraw(const std::string& resource, Cover& cover) {
    board_.metrics.add(actions_counter, {{"resource", resource}, {"action", "forwarded"}},
                       static_cast<double>(cover.stand_in ? cover.stand_in->forwarded() : 0));
    cover.stand_in.reset();
    std::this_thread::sleep_for(time_to_notice);
  }

  /// Kubelet keeps the resource, and the plugin its stream: NVIDIA's would miss a health event, and AMD's would exit.
  void slip_away(const std::string& resource, Cover& cover) {
    kubelet::make_kubelet_forget(own_socket("decoy"), resource);
    withdraw(resource, cover);
  }

  void hand_back(const std::string& resource, Cover& cover, const KnownPlugin& plugin) {
    if (cover.stand_in) slip_away(resource, cover);
    // A kubelet that tracks plugins by their sockets refuses a second registration, and needs none.
    handback_source_.report(kubelet::register_plugin(options_.plugin_dir / plugin.socket, resource, plugin.options));
    ++cover.registrations;
    cover.plugin_seen = Steady::now();
  }

  /// What cannot be settled now stays owed, for the next agent.
  void leave() {
    for (auto& [resource, cover] : covers_) {
      const auto plugin = cover.stand_in ? living_plugin(resource) : std::nullopt;
      if (plugin) hand_back(resource, cover, *plugin);
    }
  }

  const Options& options_;
  Board& board_;
  StateFile file_{options_.state_dir / "guard.json", {board_, "guard-file", "the guard stands aside"}};
  std::filesystem::path kubelet_socket_ = options_.plugin_dir / "kubelet.sock";
  std::filesystem::path checkpoint_file_ = options_.plugin_dir / "kubelet_internal_checkpoint";
  Source checkpoint_source_{board_, "guard-checkpoint", "the guard stands aside"};
  Source kubelet_source_{board_, "guard-kubelet", "the guard goes by what it last saw"};
  Source handback_source_{board_, "guard-registration", "trying again"};
  PluginFinder finder_{options_.plugin_dir};

  GuardMemory memory_;
  api::Named<Cover> covers_;
  /// Those that have been warned of.
  std::set<std::string> unplaced_;
  /// False while the offers are those of an earlier agent, and so of any age.
  bool has_learnt_ = false;
};

}  // namespace

void guard_restarts(const Options& options, const std::string& boot_id, Board& board, const std::stop_token& stop) {
  log::info("guard: watching {}", options.plugin_dir.native());
  Guard(options, boot_id, board).run(stop);
}

}  // namespace dray::agent
