#pragma once

#include <random>
#include <string>
#include <vector>

#include "unit/controller/fake_api_server.h"

namespace dray::test {

/// Four nodes with two GPUs each on DRA and one with two behind a device plugin, and all that admins, drivers, agents,
/// kubelets and workloads do to them, at random.
class RandomCluster {
 public:
  explicit RandomCluster(unsigned seed);

  /// Makes one change on the server, and says what it was.
  std::string change_something();

  /// From 0 to count - 1.
  [[nodiscard]] std::size_t pick(std::size_t count) { return random_() % count; }
  [[nodiscard]] bool one_in(std::size_t count) { return pick(count) == 0; }

  FakeApiServer server;

 private:
  [[nodiscard]] std::string any_node();
  [[nodiscard]] api::DeviceSelector any_selector();
  /// Gives an object of dray's a new spec, or creates it.
  template <class Resource>
  void apply(Resource resource);

  std::string put_taint();
  std::string put_patch();
  std::string put_upgrade();
  std::string put_budget();
  std::string start_pods();
  std::string reject_pod();
  std::string run_kubelets();
  std::string run_agent();
  std::string publish_slice();
  std::string edit_node();
  std::string order_node();
  std::string delete_object();

  void publish(const std::string& node, std::size_t devices);
  void start_driver(const std::string& node, const std::string& revision);

  std::mt19937 random_;
  int serial_ = 0;
};

}  // namespace dray::test
