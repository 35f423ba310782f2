#pragma once

#include <atomic>
#include <string_view>
#include <thread>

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
  [[nodiscard]] int refused() const { return refused_; }

 private:
  void accept_all(const std::stop_token& stop);
  void pass_on(int client, int server, const std::stop_token& stop);
  [[nodiscard]] bool refuses(int client, std::string_view data);

  int upstream_port_;
  int listener_;
  int port_ = 0;
  std::atomic<int> cuts_ = 0;
  std::atomic<int> stalls_ = 0;
  std::atomic<int> refusal_ = 0;
  std::atomic<int> requests_ = 0;
  std::atomic<int> refused_ = 0;
  std::jthread acceptor_;
};

}  // namespace dray::test
