#pragma once

#include <cstddef>
#include <map>
#include <ranges>
#include <set>
#include <string>
#include <vector>

#include "api/object.h"
#include "fleet/allocation_index.h"
#include "fleet/budget_index.h"
#include "fleet/expression.h"
#include "fleet/gang.h"
#include "fleet/pool.h"
#include "fleet/taint_index.h"

namespace dray::fleet {

/// The ID attributes by driver. A driver that is not listed has those of the vendor table.
using IdScheme = api::Named<IdAttributes>;

/// What a batch of updates touched, so that only that needs to be decided again.
struct Changes {
  std::set<api::PoolKey> pools;  ///< Their devices, slices or node.
  std::set<api::PoolKey> usage;  ///< The claims on their devices, or those claims' pods.
  std::set<std::string> taints;  ///< A DeviceTaint, or a rule made for it.
  std::set<std::string> patches;
  std::set<std::string> nodes;
  /// Nodes whose own slices or NodeInventory have changed, or whose kubelet has started.
  std::set<std::string> inventories;
  /// Nodes whose device plugins' pools may have changed: through the Node, its pods or its PluginReport.
  std::set<std::string> plugin_nodes;
  std::set<std::string> repairs;
  /// By the node's name.
  std::set<std::string> health_reports;
  std::set<std::string> histories;
  /// Pods that kubelet has rejected.
  std::set<api::ObjectRef> rejected;
  bool budgets = false;
  bool upgrades = false;
  /// A Job, a pod that has no node or is in a gang, or a volume claim: what decides who may be evicted, or may come.
  bool workloads = false;
  /// An object has become unreadable, or is no longer so.
  bool unreadable = false;
};

/// Whether the fleet has any use for an object. Most pods use no device.
[[nodiscard]] bool is_relevant(const api::Object& object);

/// Like `is_relevant`, for upgrades, which also follow DaemonSets' pods, and all pods that can finish or have a runtime
/// class.
[[nodiscard]] bool is_relevant_to_upgrades(const api::Object& object);

/// Frees the parts of a pod or a Job that only `dray why` reads.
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
  /// Adds a card that no pool has and that a NodeInventory remembers, as a DeviceTaint with its ID would.
  void recall(const std::string& id);

  /// The pools of DRA drivers and of device plugins.
  [[nodiscard]] const std::map<api::PoolKey, Pool>& pools() const { return pools_; }
  [[nodiscard]] auto dra_pools() const {
    return std::views::filter(pools_, [](const auto& entry) { return !entry.first.is_device_plugin(); });
  }
  [[nodiscard]] std::size_t device_count() const { return device_count_; }
  /// How many cards there are of each model: in pools, absent ones included, and behind device plugins.
  [[nodiscard]] const api::CardCounts& card_counts() const { return card_counts_; }
  [[nodiscard]] const api::Named<api::Node>& nodes() const { return nodes_; }
  [[nodiscard]] const api::Named<api::DeviceTaint>& taints() const { return taints_; }
  [[nodiscard]] const api::Named<api::Patch>& patches() const { return patches_; }
  [[nodiscard]] const api::Named<api::DeviceClass>& classes() const { return classes_; }
  [[nodiscard]] const std::map<api::ObjectRef, api::ClaimTemplate>& claim_templates() const { return claim_templates_; }
  [[nodiscard]] const std::map<api::ObjectRef, api::DaemonSet>& daemon_sets() const { return daemon_sets_; }
  [[nodiscard]] const std::map<api::ObjectRef, api::Revision>& revisions() const { return revisions_; }
  [[nodiscard]] const api::Named<api::Upgrade>& upgrades() const { return upgrades_; }
  [[nodiscard]] const api::Named<api::Repair>& repairs() const { return repairs_; }
  [[nodiscard]] const api::Named<api::HealthReport>& health_reports() const { return health_reports_; }
  [[nodiscard]] const api::Named<api::CardHistory>& histories() const { return histories_; }
  [[nodiscard]] const api::Named<api::Inventory>& inventories() const { return inventories_; }
  [[nodiscard]] const api::Named<PluginReportPtr>& plugin_reports() const { return plugin_reports_; }
  /// Null if the node has none.
  [[nodiscard]] const api::PluginReport* plugin_report_of(const std::string& node) const;
  [[nodiscard]] const Expressions& expressions() const { return expressions_; }
  [[nodiscard]] const api::Named<api::Rule>& rules() const { return rules_; }
  [[nodiscard]] const std::map<api::ObjectRef, api::Claim>& claims() const { return claims_; }
  [[nodiscard]] const std::map<api::ObjectRef, api::Pod>& pods() const { return pods_; }

  [[nodiscard]] const std::map<api::ObjectRef, api::Job>& jobs() const { return jobs_; }
  [[nodiscard]] const std::map<api::ObjectRef, api::VolumeClaim>& volume_claims() const { return volume_claims_; }
  [[nodiscard]] const std::map<api::ObjectRef, api::Workload>& deployments() const { return deployments_; }
  [[nodiscard]] const std::map<api::ObjectRef, api::Workload>& stateful_sets() const { return stateful_sets_; }
  [[nodiscard]] const std::map<api::ObjectRef, api::Quota>& quotas() const { return quotas_; }
  /// The Warning events about one object, the latest first.
  [[nodiscard]] std::vector<const api::Warning*> warnings_about(api::Kind kind, const api::Meta& object) const;
  /// When the node's kubelet last started, by the node's clock; nothing if no event says so.
  [[nodiscard]] std::optional<Time> kubelet_start_on(const std::string& node) const;
  /// Null if there is no such slice.
  [[nodiscard]] const api::Slice* slice_named(const std::string& name) const;
  /// The objects that could not be decoded. They are in no other store, but must not be taken for deleted.
  [[nodiscard]] const std::map<api::ObjectId, api::Unreadable>& unreadable() const { return unreadable_; }
  /// Whether the server would not list a kind, so that the lack of such objects proves nothing.
  [[nodiscard]] bool is_forbidden(api::Kind kind) const { return forbidden_.contains(kind); }
  void note_forbidden(api::Kind kind) { forbidden_.insert(kind); }
  [[nodiscard]] const AllocationIndex& allocations_by_device() const { return allocations_by_device_; }
  [[nodiscard]] std::vector<const api::Claim*> claims_on(const api::DeviceKey& device) const;
  /// The allocations that occupy the device, which leaves out admin access.
  [[nodiscard]] std::vector<const api::Allocation*> allocations_of(const api::DeviceKey& device) const;
  [[nodiscard]] std::vector<api::DeviceKey> claimed_in(const api::PoolKey& pool) const;
  /// The pods that name this claim, whether or not it is reserved for them.
  [[nodiscard]] std::vector<const api::Pod*> pods_naming(const api::ObjectRef& claim) const;
  /// The pods on a node or, for an empty name, the pods that have no node yet.
  [[nodiscard]] std::vector<const api::Pod*> pods_on(const std::string& node) const;
  /// The node's unfinished pods that ask a device plugin for GPUs, or have a variable that may name one.
  [[nodiscard]] std::vector<const api::Pod*> non_dra_gpu_pods_on(const std::string& node) const;
  /// Whether a DeviceTaint's status lists the pod as one that is to be evicted.
  [[nodiscard]] bool is_to_be_evicted(const api::Pod& pod) const;
  [[nodiscard]] std::vector<const api::Pod*> pods_in(const Gang& gang) const;
  /// The unreadable objects that may hide one of this node's devices, or a use or a taint of one.
  [[nodiscard]] std::vector<const api::Unreadable*> unreadable_on(const std::string& node) const;
  /// The node's own DRA pools.
  [[nodiscard]] std::vector<const Pool*> pools_of(const std::string& node) const;
  [[nodiscard]] std::vector<const Pool*> plugin_pools_of(const std::string& node) const;
  /// The node's own DRA pools, and those that belong to no one node.
  [[nodiscard]] std::vector<const Pool*> pools_near(const std::string& node) const;
  [[nodiscard]] std::vector<const api::Budget*> budgets_of(const api::Pod& pod) const;
  /// The DeviceTaints that select anything in the pool, and perhaps a few more.
  [[nodiscard]] std::vector<const api::DeviceTaint*> taints_near(const Pool& pool) const;
  [[nodiscard]] std::vector<const api::Rule*> rules_made_for(const std::string& taint) const;
  /// The DeviceTaintRules, dray's or not, that name this pool or no pool.
  [[nodiscard]] std::vector<const api::Rule*> rules_near(const api::PoolKey& pool) const;

 private:
  enum class Link : bool { Remove, Add };

  /// The copy's allocation index still points into the original, so `copy` rebuilds it.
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
  void index(const api::Warning& warning, Link link);
  void index(const api::KubeletStart& start, Link link);
  void index(const PluginReportPtr& report, Link /*link*/) { changes_.plugin_nodes.insert(report->meta.name); }
  void index(const api::Repair& repair, Link /*link*/) { changes_.repairs.insert(repair.meta.name); }
  void index(const api::HealthReport& report, Link /*link*/) { changes_.health_reports.insert(report.meta.name); }
  void index(const api::CardHistory& history, Link /*link*/) { changes_.histories.insert(history.meta.name); }
  void index(const api::Job& /*job*/, Link /*link*/) { changes_.workloads = true; }
  void index(const api::VolumeClaim& /*claim*/, Link /*link*/) { changes_.workloads = true; }
  void index(const api::Upgrade& /*upgrade*/, Link /*link*/) { changes_.upgrades = true; }
  void index(const api::Unreadable& /*object*/, Link /*link*/) { changes_.unreadable = true; }
  static void index(const auto& /*unindexed*/, Link /*link*/) {}

  template <class Store, class Value>
  void store(Store& objects, const typename Store::key_type& key, Value value);
  template <class Store>
  void erase(Store& objects, const typename Store::key_type& key);

  void count_cards(const api::CardModel& model, std::size_t count, Link link);
  /// Looks in the NodeInventories for the cards that DeviceTaints name and that no pool has. Returns their pools.
  [[nodiscard]] std::set<api::PoolKey> add_absent_cards();
  void add_absent_card_from(const api::Inventory& inventory, const std::string& id, const std::string& taint,
                            std::set<api::PoolKey>& pools);
  [[nodiscard]] bool has_card(const std::string& id, const api::PoolKey& likely_pool) const;
  [[nodiscard]] PoolSources sources_of(const api::PoolKey& key) const;
  void rebuild(const api::PoolKey& key, std::span<const api::Patch* const> patches);
  void rebuild_plugin_pools(const std::string& node);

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
  api::Named<api::Repair> repairs_;
  api::Named<api::HealthReport> health_reports_;
  api::Named<api::CardHistory> histories_;
  api::Named<api::Inventory> inventories_;
  api::Named<PluginReportPtr> plugin_reports_;
  std::map<api::ObjectRef, api::Job> jobs_;
  std::map<api::ObjectRef, api::VolumeClaim> volume_claims_;
  std::map<api::ObjectRef, api::Workload> deployments_;
  std::map<api::ObjectRef, api::Workload> stateful_sets_;
  std::map<api::ObjectRef, api::Quota> quotas_;
  std::map<api::ObjectRef, api::Warning> warnings_;
  std::map<api::ObjectRef, api::KubeletStart> kubelet_starts_;
  std::map<api::ObjectId, api::Unreadable> unreadable_;
  std::set<api::Kind> forbidden_;

  std::map<api::PoolKey, Pool> pools_;
  std::size_t device_count_ = 0;
  api::CardCounts card_counts_;
  /// By DeviceTaint: the absent cards that only a NodeInventory knows, until the taint's status lists them.
  api::Named<std::vector<api::DeviceIdentity>> absent_cards_by_taint_;
  std::map<api::PoolKey, std::set<std::string>> slices_by_pool_;
  std::map<api::PoolKey, std::set<std::string>> taints_by_listed_pool_;
  std::map<std::string, std::set<api::PoolKey>> pools_by_node_;
  std::map<std::string, std::set<api::PoolKey>> plugin_pools_by_node_;
  /// The DeviceTaints whose status lists a device behind a plugin, by that device's node.
  std::map<std::string, std::set<std::string>> taints_by_plugin_node_;
  AllocationIndex allocations_by_device_;
  BudgetIndex budget_index_;
  TaintIndex taint_index_;
  std::map<std::string, std::set<api::ObjectRef>> pods_by_node_;
  /// Most claims have one pod, for which a std::set would take twice the memory.
  std::map<api::ObjectRef, boost::container::flat_set<api::ObjectRef>> pods_by_claim_;
  std::map<std::string, std::set<api::ObjectRef>> non_dra_gpu_pods_by_node_;
  /// By a pod's UID: the DeviceTaints whose status lists the pod as one to evict.
  std::map<std::string, std::set<std::string>> taints_evicting_;
  std::map<Gang, std::set<api::ObjectRef>> pods_by_gang_;
  std::map<api::ObjectId, std::set<api::ObjectRef>> warnings_by_object_;
  std::map<std::string, std::set<api::ObjectRef>> kubelet_starts_by_node_;
  std::map<std::string, std::set<std::string>> rules_by_taint_;
  std::map<std::string, std::set<std::string>> rules_by_pool_name_;
  Expressions expressions_;
  Changes changes_;
};

}  // namespace dray::fleet
