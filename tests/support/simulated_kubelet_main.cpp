// The simulated kubelet and agents as a program, for the demo: simulated-kubelet KUBECONFIG

#include <iostream>
#include <thread>

#include "support/simulated_agent.h"
#include "support/simulated_kubelet.h"

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: simulated-kubelet KUBECONFIG\n";
    return 2;
  }
  const auto config = dray::kube::load_config({.kubeconfig = argv[1]}, {});
  if (!config) {
    std::cerr << config.error().message << '\n';
    return 2;
  }
  const std::jthread agents([&](const std::stop_token& stop) { dray::test::simulate_agents(*config, stop); });
  dray::test::simulate_kubelet(*config, {});
}
