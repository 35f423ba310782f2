#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "api/object.h"
#include "fleet/expression.h"
#include "fleet/holdings.h"
#include "fleet/pool.h"

namespace dray::fleet {

/// By driver; a driver that is not listed has the defaults.
using IdScheme = api::Named<IdAttributes>;

/// What a batch of updates touched, so that only that needs to be decided again.
struct Changes {
  std::set<api::PoolKey> pools;  ///< Their devices, slices or node.
  std::set<api::PoolKey> usage;  ///< The claims on their devices, or those claims' pods.
  std::set<std::string> taints;  ///< A DeviceTaint, or a rule made for it.
  std::set<std::string> patches;
  std::set<std::string> nodes;
  /// Nodes whose own slices, or whose NodeInventory, have changed.
  std::set<std::string> inventories;
  /// Pods that kubelet has rejected.
  std::set<api::ObjectRef> rejected;
  bool budgets = false;
};

/// Whether the fleet has any use for an object. Most pods use no device.
[[nodiscard]] bool is_relevant(const api::Object& object);

/// The same for upgrades, which also follow DaemonSets' pods, jobs, and pods that may reach a GPU unasked.
[[nodiscard]] bool is_relevant_to_upgrades(const api::Object& object);

/// Frees what only `why` has a use for.
void drop_scheduling_details(api::Object& object);

/// The devices of a cluster, joined with everything that refers to them.
/// Pointers and references into it are valid until the next `apply`.
class Fleet {
 public:
  explicit Fleet(IdScheme ids = {}) : ids_(std::move(ids)) {}
  Fleet(Fleet&&) = default;
  Fleet& operator=(Fleet&&) = default;
  Fleet& operator=(const Fleet&) = delete;
  ~Fleet() = default;

  [[nodiscard]] Fleet copy() const;

  /// Takes time in proportion to what the updates touch, not to the size of the fleet.
  Changes apply(std::vector<api::Update> updates);

  /// Takes in an object as the next `apply` would, which must follow before anything is read.
  void stage(api::Object object);

  [[nodiscard]] const std::map<api::PoolKey, Pool>& pools() const { return pools_; }
  [[nodiscard]] std::size_t device_count() const { return device_count_; }
  [[nodiscard]] const api::Named<api::Node>& nodes() const { return nodes_; }
  [[nodiscard]] const api::Named<api::DeviceTaint>& taints() const { return taints_; }
  [[nodiscard]] const api::Named<api::Patch>& patches() const { return patches_; }
  [[nodiscard]] const api::Named<api::DeviceClass>& classes() const { return classes_; }
  [[nodiscard]] const std::map<api::ObjectRef, api::ClaimTemplate>& claim_templates() const { return claim_templates_; }
  [[nodiscard]] const std::map<api::ObjectRef, api::DaemonSet>& daemon_sets() const { return daemon_sets_; }
  [[nodiscard]] const std::map<api::ObjectRef, api::Revision>& revisions() const { return revisions_; }
  [[nodiscard]] const api::Named<api::Upgrade>& upgrades() const { return upgrades_; }
  [[nodiscard]] const api::Named<api::Inventory>& inventories() const { return inventories_; }
  [[nodiscard]] const Expressions& expressions() const { return expressions_; }
  [[nodiscard]] const api::Named<api::Rule>& rules() const { return rules_; }
  [[nodiscard]] const std::map<api::ObjectRef, api::Claim>& claims() const { return claims_; }
  [[nodiscard]] const std::map<api::ObjectRef, api::Pod>& pods() const { return pods_; }

  [[nodiscard]] const Holdings& holdings() const { return holdings_; }
  [[nodiscard]] std::vector<const api::Claim*> claims_on(const api::DeviceKey& device) const;
  /// Those that occupy the device, which admin access does not.
  [[nodiscard]] std::vector<const api::Allocation*> allocations_of(const api::DeviceKey& device) const;
  [[nodiscard]] std::vector<api::DeviceKey> claimed_in(const api::PoolKey& pool) const;
  /// The pods that name this claim, whether or not it is reserved for them.
  [[nodiscard]] std::vector<const api::Pod*> pods_naming(const api::ObjectRef& claim) const;
  [[nodiscard]] std::vector<const api::Pod*> pods_on(const std::string& node) const;
  [[nodiscard]] std::vector<const Pool*> pools_of(const std::string& node) const;
  /// The node's own pools, and those that belong to no one node.
  [[nodiscard]] std::vector<const Pool*> pools_near(const std::string& node) const;
  [[nodiscard]] std::vector<const api::Budget*> budgets_of(const api::Pod& pod) const;
  [[nodiscard]] std::vector<const api::Rule*> rules_made_for(const std::string& taint) const;
  /// Anyone's rules that name this pool, or no pool.
  [[nodiscard]] std::vector<const api::Rule*> rules_near(const api::PoolKey& pool) const;

 private:
  enum class Link : bool { Remove, Add };

  /// Its holdings still point into the original.
  Fleet(const Fleet&) = default;

  void drop(const api::ObjectId& id);
  /// Calls `visit` with the map that holds a kind, if one does.
  template <class Visit>
  void with_store(api::Kind kind, Visit visit);
  void replace(api::Listing listing);
  void put_patch(api::Patch patch);

  // Each enters an object into the indexes or takes it out, and notes what that touches.
  void index(const api::Node& node, Link link);
  void index(const api::Pod& pod, Link link);
  void index(const api::Budget& budget, Link link);
  void index(const SlicePtr& slice, Link link);
  void index(const api::Claim& claim, Link link);
  void index(const api::Rule& rule, Link link);
  void index(const api::DeviceTaint& taint, Link link);
  void index(const api::Patch& patch, Link link);
  void index(const api::DeviceClass& device_class, Link link);
  void index(const api::Inventory& inventory, Link link);
  static void index(const auto& /*unindexed*/, Link /*link*/) {}

  template <class Store, class Value>
  void store(Store& objects, const typename Store::key_type& key, Value value);
  template <class Store>
  void erase(Store& objects, const typename Store::key_type& key);

  [[nodiscard]] PoolSources sources_of(const api::PoolKey& key) const;
  void rebuild(const api::PoolKey& key, std::span<const api::Patch* const> patches);

  IdScheme ids_;
  api::Named<api::Node> nodes_;
  api::Named<SlicePtr> slices_;
  api::Named<api::Rule> rules_;
  api::Named<api::DeviceTaint> taints_;
  api::Named<api::Patch> patches_;
  api::Named<api::DeviceClass> classes_;
  std::map<api::ObjectRef, api::ClaimTemplate> claim_templates_;
  std::map<api::ObjectRef, api::Pod> pods_;
  std::map<api::ObjectRef, api::Claim> claims_;
  std::map<api::ObjectRef, api::Budget> budgets_;
  std::map<api::ObjectRef, api::DaemonSet> daemon_sets_;
  std::map<api::ObjectRef, api::Revision> revisions_;
  api::Named<api::Upgrade> upgrades_;
  api::Named<api::Inventory> inventories_;

  std::map<api::PoolKey, Pool> pools_;
  std::size_t device_count_ = 0;
  std::map<api::PoolKey, std::set<std::string>> slices_by_pool_;
  std::map<api::PoolKey, std::set<std::string>> taints_remembering_;
  std::map<std::string, std::set<api::PoolKey>> pools_by_node_;
  Holdings holdings_;
  std::map<std::string, std::set<api::ObjectRef>> pods_by_node_;
  std::map<api::ObjectRef, std::set<api::ObjectRef>> pods_by_claim_;
  std::map<std::string, std::set<std::string>> rules_by_taint_;
  std::map<std::string, std::set<std::string>> rules_by_pool_name_;
  Expressions expressions_;
  Changes changes_;
};

}  // namespace dray::fleet
