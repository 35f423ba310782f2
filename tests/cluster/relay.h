#pragma once

#include <atomic>
#include <string>
#include <string_view>
#include <thread>

#include "cluster/control_plane.h"

namespace dray::test {

/// Passes plain HTTP from one loopback port to another, badly when told to.
class Relay {
 public:
  explicit Relay(int upstream_port);
  Relay(const Relay&) = delete;
  Relay& operator=(const Relay&) = delete;
  ~Relay();

  [[nodiscard]] int port() const { return port_; }

  /// Closes every connection that is open now.
  void cut() { ++cuts_; }
  /// The watches that are open now stay open, and deliver nothing more.
  void stall_watches() { ++stalls_; }
  /// Answers every other request with this status; 0 for none.
  void refuse_with(int status) { refusal_ = status; }
  /// Answers so many of the next requests with a TCP reset.
  void reset_next(int requests) { resets_ = requests; }
  /// Answers /version itself, with this minor version.
  void claim_version(int minor) { minor_ = minor; }
  [[nodiscard]] int refused() const { return refused_; }

 private:
  void accept_all(const std::stop_token& stop);
  void pass_on(int client, int server, const std::stop_token& stop);
  [[nodiscard]] bool refuses(int client, std::string_view data);
  [[nodiscard]] bool resets(int client);
  [[nodiscard]] bool answers_version(int client, std::string_view data) const;

  int upstream_port_;
  int listener_;
  int port_ = 0;
  std::atomic<int> cuts_ = 0;
  std::atomic<int> stalls_ = 0;
  std::atomic<int> refusal_ = 0;
  std::atomic<int> resets_ = 0;
  std::atomic<int> minor_ = 0;
  std::atomic<int> requests_ = 0;
  std::atomic<int> refused_ = 0;
  std::jthread acceptor_;
};

/// A control plane's API server behind a Relay, as its admin.
class RelayedServer {
 public:
  explicit RelayedServer(const ControlPlane& plane);

  [[nodiscard]] Relay& relay() { return relay_; }
  [[nodiscard]] std::string url() const { return "http://127.0.0.1:" + std::to_string(relay_.port()); }

 private:
  Process proxy_;
  Relay relay_;
};

}  // namespace dray::test
