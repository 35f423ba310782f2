#pragma once

// A model of how kubelet keeps track of the plugins of one resource.

#include <algorithm>
#include <optional>
#include <vector>

#include "kubelet/device_plugin.h"

namespace dray::test {

/// Up to 1.34 at least, kubelet knows only the plugin that registered last. Newer ones know each by its socket.
enum class Tracking : std::uint8_t { ByResource, BySocket };
enum class Peer : std::uint8_t { Plugin, Proxy };

class ModelKubelet {
 public:
  explicit ModelKubelet(Tracking tracking) : tracking_(tracking) {}

  /// Each registration opens a stream, and gets kubelet's calls.
  void accept(Peer peer) {
    streams_.push_back(peer);
    knows_last_stream_ = true;
    endpoint_ = peer;
  }

  void fail_registration() { knows_last_stream_ = false; }

  void receive(Peer peer, const kubelet::DeviceIds& list) {
    if (!has_stream(peer)) return;
    healthy_ = checkpoint_ = list;
    is_checkpoint_rewritten_ = true;
  }

  /// Returns the other peer if kubelet ends one of its streams in turn.
  std::optional<Peer> end_streams(Peer peer) {
    if (!has_stream(peer)) return std::nullopt;
    const Peer last = streams_.back();
    std::erase(streams_, peer);
    if (tracking_ == Tracking::BySocket) {
      endpoint_ = streams_.empty() ? std::nullopt : std::optional(streams_.back());
      if (!endpoint_) healthy_.clear();
      return std::nullopt;
    }
    if (!knows_last_stream_) return std::nullopt;
    knows_last_stream_ = false;
    endpoint_.reset();
    healthy_.clear();
    if (last == peer) return std::nullopt;
    streams_.pop_back();
    return last;
  }

  /// The path of the proxy's registration now leads to the plugin.
  void redirect_to_plugin() { endpoint_ = Peer::Plugin; }

  void restart() {
    ++generation_;
    streams_.clear();
    endpoint_.reset();
    healthy_.clear();
    is_checkpoint_rewritten_ = false;
  }

  [[nodiscard]] int generation() const { return generation_; }
  [[nodiscard]] bool has_stream(Peer peer) const { return std::ranges::count(streams_, peer) > 0; }
  /// Whom kubelet calls for a new pod.
  [[nodiscard]] bool calls(Peer peer) const { return endpoint_ == peer; }
  [[nodiscard]] const kubelet::DeviceIds& healthy() const { return healthy_; }
  [[nodiscard]] const kubelet::DeviceIds& checkpoint() const { return checkpoint_; }
  [[nodiscard]] bool is_checkpoint_rewritten() const { return is_checkpoint_rewritten_; }

 private:
  Tracking tracking_;
  int generation_ = 0;
  /// Oldest first.
  std::vector<Peer> streams_;
  /// Whether the end of any stream disconnects the last one. Only a kubelet that tracks by resource does that.
  bool knows_last_stream_ = false;
  std::optional<Peer> endpoint_;
  kubelet::DeviceIds healthy_;
  kubelet::DeviceIds checkpoint_;
  bool is_checkpoint_rewritten_ = false;
};

}  // namespace dray::test
