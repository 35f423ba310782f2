#include "cli/cluster/node_reader.h"

#include "base/lookup.h"
#include "cli/output/console.h"
#include "fleet/device_uses.h"
#include "fleet/view.h"

namespace dray::cli {
namespace {

using api::Kind;

bool is_in_a_gang(const api::Pod& pod) { return pod.phase != api::Phase::Finished && fleet::gang_of(pod); }
bool has_volume_claims(const api::Pod& pod) { return !pod.placement->volume_claims.empty(); }

}  // namespace

Result<> NodeReader::read(Depth depth) {
  DRAY_TRY(read_pods(depth));
  DRAY_TRY(depth == Depth::Thorough ? relist(Kind::Claim, {{.kind = Kind::Claim}}) : refresh_claims());
  DRAY_TRY(relist(Kind::Slice, {{.kind = Kind::Slice, .only = {.node = node_}}}));
  DRAY_TRY(relist(Kind::Budget, {{.kind = Kind::Budget}}, Need::Optional));
  DRAY_TRY(relist(Kind::Job, in_namespaces_of_pods(node_, is_in_a_gang, Kind::Job), Need::Optional));
  DRAY_TRY(relist(Kind::VolumeClaim, in_namespaces_of_pods("", has_volume_claims, Kind::VolumeClaim), Need::Optional));
  // Drains of single cards, which DeviceTaints record, may be using up the same Job's retries.
  if (depth == Depth::Thorough && !gang_members_.empty())
    DRAY_TRY(relist(Kind::DeviceTaint, {{.kind = Kind::DeviceTaint}}, Need::Optional));
  return read_nodes(depth);
}

Result<> NodeReader::relist(Kind kind, const std::vector<kube::ListRequest>& requests, Need need) {
  api::Listing listing{.kind = kind};
  for (const kube::ListRequest& request : requests) {
    auto listed = kube::list(cluster_.client(), request);
    if (need == Need::Optional && failed_with(listed, Fault::Forbidden)) {
      warn(fmt::format("this is a partial view: listing {} is forbidden", api::info(kind).plural));
      listing.is_forbidden = true;
    } else if (!failed_with(listed, Fault::NotServed)) {
      listing.objects.splice(listing.objects.end(), DRAY_TRY(std::move(listed)).objects);
    }
  }
  fleet_.apply({std::move(listing)});
  return {};
}

Result<> NodeReader::read_pods(Depth depth) {
  // In this order, a pod that is bound between the two lists is in both and not in neither.
  DRAY_TRY(relist(Kind::Pod, {{.kind = Kind::Pod, .only = {.is_unbound = true}, .keep = fleet::is_relevant},
                              {.kind = Kind::Pod, .only = {.node = node_}}}));
  if (depth == Depth::Thorough) {
    gang_members_.clear();
    for (const kube::ListRequest& request : in_namespaces_of_pods(node_, is_in_a_gang, Kind::Pod))
      gang_members_.splice(gang_members_.end(), DRAY_TRY(kube::list(cluster_.client(), request)).objects);
    gang_members_.remove_if([&](const api::Object& object) {
      const auto* pod = std::get_if<api::Pod>(&object);
      return !pod || pod->node.empty() || pod->node == node_ || !fleet::gang_of(*pod);
    });
  }
  for (const api::Object& pod : gang_members_) {
    if (!fleet_.pods().contains(api::meta_of(pod).ref())) fleet_.stage(pod);
  }
  fleet_.apply({});
  return {};
}

Result<> NodeReader::read_nodes(Depth depth) {
  if (depth == Depth::Quick) {
    for (api::Object& node :
         DRAY_TRY(kube::list(cluster_.client(), {.kind = Kind::Node, .only = {.name = node_}})).objects)
      fleet_.apply({std::move(node)});
    return {};
  }
  // The gang's other nodes may be being drained too. In a dry run, this command's own nodes do not have the annotation
  // yet, so it is added here.
  DRAY_TRY(relist(Kind::Node, {{.kind = Kind::Node, .only = {.name = gang_members_.empty() ? node_ : ""}}}));
  for (const std::string& name : drained_nodes_) {
    if (name == node_ || !fleet_.nodes().contains(name)) continue;
    api::Node node = fleet_.nodes().at(name);
    node.unschedulable = true;
    node.meta.annotations[api::keys::draining] = "true";
    fleet_.apply({std::move(node)});
  }
  return {};
}

Result<> NodeReader::refresh_claims() {
  std::set<api::ObjectRef> claims;
  for (const fleet::ClaimUse& use : fleet::users_on(fleet_, node_)) claims.insert(use.claim->meta.ref());
  for (const api::Pod* pod : fleet_.pods_on(node_)) {
    for (const api::PodClaim& use : pod->claims) {
      if (!use.name.empty()) claims.insert({pod->meta.ns, use.name});
    }
  }
  for (const api::ObjectRef& ref : claims) {
    auto listed = kube::list(cluster_.client(), {.kind = Kind::Claim, .ns = ref.ns, .only = {.name = ref.name}});
    if (failed_with(listed, Fault::NotServed)) break;
    std::list<api::Object> found = DRAY_TRY(std::move(listed)).objects;
    fleet_.apply(
        {found.empty() ? api::Update(api::ObjectId{Kind::Claim, ref}) : api::Update(std::move(found.front()))});
  }
  return {};
}

std::vector<kube::ListRequest> NodeReader::in_namespaces_of_pods(const std::string& node, bool (*test)(const api::Pod&),
                                                                 Kind kind) const {
  std::vector<kube::ListRequest> requests;
  for (const api::Pod* pod : fleet_.pods_on(node)) {
    if (test(*pod) && !find_by(requests, pod->meta.ns, &kube::ListRequest::ns))
      requests.push_back({.kind = kind, .ns = pod->meta.ns, .keep = fleet::is_relevant});
  }
  return requests;
}

}  // namespace dray::cli
