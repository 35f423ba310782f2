#include "explain/why.h"

#include "base/lookup.h"
#include "base/text.h"
#include "explain/needs.h"
#include "explain/replay.h"
#include "explain/shortage.h"

namespace dray::explain {
namespace {

using api::Kind;

/// With this many nodes that fit, the scheduler may stop looking before it has met the one on which it would abort.
constexpr std::size_t enough_feasible_nodes = 100;

/// Decides where the needs of a pod that has no node, or of a claim, can be met.
class Inquiry {
 public:
  Inquiry(const Supply& supply, const Needs& needs, const api::Pod* pod, Explanation& explanation)
      : supply_(supply),
        needs_(needs),
        slots_(slots_for(needs.open, supply)),
        filter_(supply.fleet(), pod, needs.allocated, needs.open),
        out_(explanation) {
    for (const api::Node* node : nodes()) {
      sites_.push_back(Site::at(*node, supply, slots_));
      const auto objections = filter_.objections_to(*node);
      if (objections.empty()) {
        usable_.push_back(sites_.back());
      } else if (std::ranges::all_of(objections, [](const Obstacle& each) { return each.cause == Cause::Pinned; })) {
        tried_in_vain_.push_back(sites_.back());
      }
      for (const Obstacle& objection : objections) out_.unusable_nodes[objection.message].push_back(node->meta.name);
    }
  }

  void run() {
    for (const Slot& slot : slots_) {
      for (const Want& want : slot) out_.funnels.push_back(funnel_of(want, supply_, usable_));
    }
    weigh_nodes();
    if (out_.answer == Answer::Fits) return;
    out_.nodes.clear();
    out_.devices.clear();
    find_obstacles();
  }

 private:
  /// Without Node objects, the nodes that slices name stand in.
  std::vector<const api::Node*> nodes() {
    if (supply_.fleet().nodes().empty()) {
      for (const Offer& offer : supply_.offers()) {
        const std::string& name = offer.device->node.empty() ? offer.slice->spec.node : offer.device->node;
        if (!name.empty()) stand_ins_[name].meta.name = name;
      }
      if (stand_ins_.empty()) stand_ins_[""].meta.name = "<any>";
    }
    std::vector<const api::Node*> all;
    for (const auto& [name, node] : stand_ins_.empty() ? supply_.fleet().nodes() : stand_ins_) all.push_back(&node);
    std::ranges::sort(all, natural_less, [](const api::Node* node) { return std::string_view(node->meta.name); });
    return all;
  }

  void weigh_nodes() {
    Effort effort;
    std::size_t may_fit = 0;
    bool may_abort = false;
    bool aborts = false;
    std::string doubt;
    const auto note_trouble = [&](const Prospect& prospect) {
      may_abort |= prospect.may(Fit::Aborts);
      aborts |= prospect.surely(Fit::Aborts);
      if (doubt.empty()) doubt = prospect.doubt;
      if (prospect.trouble && !find_by(troubles_, prospect.trouble->cause, &Obstacle::cause))
        troubles_.push_back(*prospect.trouble);
    };
    for (const Site& site : tried_in_vain_) {
      if (const Prospect prospect = predict(site, effort); prospect.may(Fit::Aborts)) note_trouble(prospect);
    }
    for (const Site& site : usable_) {
      const Prospect prospect = predict(site, effort);
      note_trouble(prospect);
      may_fit += prospect.may(Fit::Yes) ? 1 : 0;
      if (!prospect.surely(Fit::Yes)) continue;
      if (out_.nodes.empty())
        std::ranges::transform(prospect.picks, std::back_inserter(out_.devices), [](Pick p) { return p.offer->key; });
      out_.nodes.push_back(site.node->meta.name);
    }
    answer(may_fit, may_abort, aborts, doubt);
  }

  void answer(std::size_t may_fit, bool may_abort, bool aborts, const std::string& doubt) {
    if (may_fit == 0 || (aborts && may_fit < enough_feasible_nodes)) {
      out_.answer = Answer::DoesNotFit;
      out_.summary = may_fit == 0 ? "no node can take it"
                                  : "the scheduler gives up on it, although there are devices that would do";
    } else if (!out_.nodes.empty() && !may_abort) {
      out_.answer = Answer::Fits;
      out_.summary = fmt::format("devices are not the obstacle: it fits on {}", counted(out_.nodes.size(), "node"));
    } else {
      out_.summary =
          "dray cannot tell: " +
          (doubt.empty() ? "the scheduler may meet an error on one node before it has found enough others" : doubt);
    }
  }

  void find_obstacles() {
    Effort effort;
    const auto add = [&](const std::vector<Obstacle>& found) {
      for (const Obstacle& obstacle : found) {
        if (!find_by(out_.obstacles, obstacle.cause, &Obstacle::cause)) out_.obstacles.push_back(obstacle);
      }
    };
    out_.obstacles = shortages(slots_, supply_, sites_, effort);
    const bool is_short = !out_.obstacles.empty();
    add(troubles_);
    if (is_short) return;

    out_.nearest_miss = nearest_miss(sites_, filter_, effort);
    add(binding_constraints(usable_, {}, effort));
    if (out_.answer == Answer::Unknown) return;
    if (!out_.nearest_miss && out_.obstacles.empty())
      add(binding_constraints(sites_, {.taints = true, .users = true}, effort));
    if (!out_.nearest_miss && out_.obstacles.empty()) {
      add({sites_.empty() ? Obstacle{Cause::Node, "there are no nodes", "add one"} : no_common_node(slots_, sites_)});
    }
    for (const api::Claim* claim : needs_.allocated) {
      if (claim->node.empty() && !claim->nodes) continue;
      out_.obstacles.push_back({Cause::Pinned,
                                fmt::format("claim {} is already allocated, which ties the pod to {}", claim->meta.name,
                                            claim->nodes ? "the nodes that reach its devices" : claim->node),
                                "make room there, or give the pod a claim of its own through a template"});
    }
    const auto is_about_node = [](const Obstacle& obstacle) { return obstacle.cause == Cause::Node; };
    if (out_.obstacles.empty() && out_.nearest_miss &&
        std::ranges::all_of(out_.nearest_miss->obstacles, is_about_node)) {
      out_.summary =
          slots_.empty()
              ? "devices are not the obstacle: it cannot use any node"
              : fmt::format("devices are not the obstacle: those on {} would do, but it cannot use that node",
                            out_.nearest_miss->node);
    }
  }

  const Supply& supply_;
  const Needs& needs_;
  std::vector<Slot> slots_;
  NodeFilter filter_;
  Explanation& out_;
  api::Named<api::Node> stand_ins_;
  std::vector<Site> sites_;
  std::vector<Site> usable_;
  /// The scheduler allocates on these too, and may abort there, before it heeds a claim that ties the pod elsewhere.
  std::vector<Site> tried_in_vain_;
  std::vector<Obstacle> troubles_;
};

/// Why the absence of an object of this kind proves nothing; empty if it does.
std::string blind_spot(const fleet::Fleet& fleet, const api::Provenance& provenance, Kind kind, const std::string& ns) {
  const std::string_view plural = api::info(kind).plural;
  const bool saw_some = (kind == Kind::Claim && !names_in(fleet.claims(), ns).empty()) ||
                        (kind == Kind::Pod && !names_in(fleet.pods(), ns).empty()) ||
                        (kind == Kind::ClaimTemplate && !names_in(fleet.claim_templates(), ns).empty()) ||
                        (kind == Kind::DeviceClass && !fleet.classes().empty());
  if (saw_some) return "";
  if (provenance.refused.contains(kind))
    return fmt::format("you may not be allowed to list {}{}", plural, api::info(kind).namespaced ? " in " + ns : "");
  return provenance.taken || kind != Kind::DeviceClass ? "" : fmt::format("the input holds no {}", plural);
}

/// Answers by the objects that are missing or unusable, if there are any.
bool report_missing(const fleet::Fleet& fleet, const api::Provenance& provenance, const Needs& needs,
                    Explanation& out) {
  const std::map<Cause, Kind> kinds{{Cause::MissingClaim, Kind::Claim},
                                    {Cause::MissingTemplate, Kind::ClaimTemplate},
                                    {Cause::MissingClass, Kind::DeviceClass}};
  for (const Obstacle& obstacle : needs.obstacles) {
    const std::string doubt = kinds.contains(obstacle.cause)
                                  ? blind_spot(fleet, provenance, kinds.at(obstacle.cause), out.subject.ref.ns)
                                  : "";
    if (doubt.empty()) {
      out.obstacles.push_back(obstacle);
    } else {
      out.summary = fmt::format("dray cannot tell: {}, or {}", obstacle.message, doubt);
    }
  }
  out.answer = out.obstacles.empty() ? Answer::Unknown : Answer::DoesNotFit;
  if (!out.obstacles.empty()) out.summary = "something that it refers to is missing or unusable";
  return !needs.obstacles.empty();
}

void report_allocation(const fleet::Fleet& fleet, const api::Provenance& provenance, const Needs& needs,
                       const std::string& node, Explanation& out) {
  out.answer = Answer::Allocated;
  if (!node.empty()) out.nodes = {node};
  for (const api::Claim* claim : needs.allocated) {
    for (const api::Allocation& allocation : claim->allocations) {
      out.devices.push_back(allocation.device);
      if (provenance.refused.contains(Kind::Slice) ||
          fleet.pools().at(allocation.device.pool).find(allocation.device.name)->published)
        continue;
      out.notes.push_back(
          fmt::format("no current ResourceSlice lists {} (see: dray doctor)", allocation.device.short_text()));
    }
  }
}

void report_bound(const fleet::Fleet& fleet, const api::Provenance& provenance, const api::Pod& pod, const Needs& needs,
                  Explanation& out) {
  if (pod.phase == api::Phase::Pending && report_missing(fleet, provenance, needs, out)) return;
  report_allocation(fleet, provenance, needs, pod.node, out);
  out.summary = fmt::format("it {} node {}", pod.phase == api::Phase::Finished ? "has finished on" : "is on", pod.node);
  if (pod.phase != api::Phase::Pending) return;
  if (needs.open.empty()) {
    out.notes.emplace_back(
        "scheduling is done; if it does not start, its events show whether the driver can prepare the devices");
    return;
  }
  out.answer = Answer::DoesNotFit;
  out.obstacles.push_back({Cause::ClaimUnusable,
                           fmt::format("{} is not allocated, since a pod with spec.nodeName bypasses the scheduler",
                                       needs.open.front().label),
                           "use a nodeSelector on kubernetes.io/hostname instead"});
}

/// Says what the answer rests on, and withdraws one that rests on what could not be read.
void qualify(const fleet::Fleet& fleet, const api::Provenance& provenance, const api::Pod* pod, Explanation& out) {
  const auto withdraw = [&](std::string_view why) {
    out.answer = Answer::Unknown;
    out.summary = fmt::format("dray cannot tell: {}", why);
    out.nodes.clear();
    out.devices.clear();
  };
  const bool chooses_nodes = pod && (pod->placement.affinity || !pod->placement.node_labels.empty());
  if (fleet.nodes().empty() && chooses_nodes) {
    withdraw("the pod chooses among nodes, and no Node was read");
    out.nearest_miss.reset();
    out.unusable_nodes.clear();
  } else if (fleet.nodes().empty()) {
    out.notes.emplace_back("no Node was read, so every node that has devices counts as usable");
  }
  // What could not be read can only take devices away, unless it was what kept the scheduler from an error.
  const bool is_fragile = out.answer == Answer::Fits || find_by(out.obstacles, Cause::SelectorFails, &Obstacle::cause);
  for (const Kind kind : {Kind::DeviceTaint, Kind::Rule, Kind::Pod, Kind::Node, Kind::Claim}) {
    if (!provenance.refused.contains(kind)) continue;
    if (is_fragile && kind != Kind::Pod && kind != Kind::DeviceTaint)
      withdraw(fmt::format("listing {} across the cluster is forbidden", api::info(kind).plural));
    if (kind != Kind::Claim) continue;
    out.nearest_miss.reset();
    for (Funnel& funnel : out.funnels)
      std::erase_if(funnel.stages, [](const Stage& stage) { return stage.type >= Stage::Type::Free; });
  }
  if (!provenance.server_minor)
    out.notes.push_back(fmt::format("the input does not give the server's version; assuming 1.{}", latest_minor));
}

template <class T>
Result<const T*> find_subject(const std::map<api::ObjectRef, T>& objects, const api::ObjectRef& ref,
                              std::string_view doubt) {
  if (const T* found = find_in(objects, ref)) return found;
  if (!doubt.empty()) return fail(Fault::Forbidden, "cannot see {} {}; {}", api::info(T::kind).name, ref.text(), doubt);
  const auto* namesake = find_by(objects, ref.name, [](const auto& entry) { return entry.first.name; });
  return fail(
      Fault::NotFound, "there is no {} {} in namespace {}{}", api::info(T::kind).name, ref.name, ref.ns,
      namesake ? "; there is one with: -n " + namesake->first.ns : suggestion(ref.name, names_in(objects, ref.ns)));
}

void note_waiting_pods(const fleet::Fleet& fleet, const api::Claim& claim, Explanation& out) {
  const auto pods = fleet.pods_naming(claim.meta.ref());
  out.notes.push_back(pods.empty() ? "a claim is allocated only once a pod uses it, and none does"
                                   : fmt::format("its pod may need more (see: dray why -n {} pod/{})", claim.meta.ns,
                                                 pods.front()->meta.name));
}

void examine(const fleet::Fleet& fleet, const api::Provenance& provenance, const Needs& needs, const api::Pod* pod,
             Time now, Explanation& out) {
  const auto is_hidden = [&](Kind kind) { return provenance.refused.contains(kind); };
  if (report_missing(fleet, provenance, needs, out)) return;
  if (pod && (pod->phase == api::Phase::Finished || pod->meta.deleting)) {
    out.answer = Answer::DoesNotFit;
    out.summary = "devices are not the obstacle: it has ended, or is being deleted";
  } else if (pod && !pod->placement.gates.empty()) {
    out.answer = Answer::DoesNotFit;
    out.summary = "devices are not the obstacle: it is held back";
    out.obstacles.push_back(
        {Cause::Gated,
         "the scheduler does not look at it until these gates are lifted: " + join(pod->placement.gates, ", "),
         "see the controller that set them, such as a queue"});
  } else if (is_hidden(Kind::Slice) || is_hidden(Kind::DeviceClass)) {
    out.summary = "dray cannot tell: listing resourceslices or deviceclasses is forbidden";
  } else {
    const Supply supply(fleet, provenance, now);
    Inquiry(supply, needs, pod, out).run();
    qualify(fleet, provenance, pod, out);
    for (const Need& need : needs.open) {
      if (need.requests.empty())
        out.notes.push_back(need.label + " requests no device; is a field misspelt or misplaced?");
    }
  }
}

}  // namespace

Result<Explanation> why(const fleet::Fleet& fleet, const api::Provenance& provenance, const api::ObjectId& subject,
                        Time now) {
  Explanation out{.subject = subject};
  Needs needs;
  const std::string doubt = blind_spot(fleet, provenance, subject.kind, subject.ref.ns);
  if (subject.kind == Kind::ClaimTemplate) {
    needs.add(fleet, *DRAY_TRY(find_subject(fleet.claim_templates(), subject.ref, doubt)));
    examine(fleet, provenance, needs, nullptr, now, out);
  } else if (subject.kind == Kind::Claim) {
    const api::Claim& claim = *DRAY_TRY(find_subject(fleet.claims(), subject.ref, doubt));
    needs.add(fleet, claim);
    if (claim.allocations.empty()) {
      examine(fleet, provenance, needs, nullptr, now, out);
      note_waiting_pods(fleet, claim, out);
    } else {
      report_allocation(fleet, provenance, needs, claim.node, out);
      out.summary = "it has its devices";
    }
  } else {
    const api::Pod& pod = *DRAY_TRY(find_subject(fleet.pods(), subject.ref, doubt));
    needs.add(fleet, pod);
    pod.node.empty() ? examine(fleet, provenance, needs, &pod, now, out)
                     : report_bound(fleet, provenance, pod, needs, out);
    if (pod.claims.empty() && needs.open.empty()) out.notes.emplace_back("it asks for no device through DRA");
    if (out.answer == Answer::Fits)
      out.notes.emplace_back("dray does not weigh volumes, ports, quotas, or affinity and spread between pods");
    if (const std::string& said = pod.placement.scheduler_message; !said.empty())
      out.notes.push_back("the scheduler last said: " + said);
  }
  return out;
}

}  // namespace dray::explain
