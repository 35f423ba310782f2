#include "gpu/health_taint.h"

#include "base/lookup.h"
#include "base/text.h"

namespace dray::gpu {
namespace {

std::string_view card_of(const api::DeviceTaint& taint) {
  return taint.spec.selector.ids.size() == 1 ? std::string_view(taint.spec.selector.ids.front()) : "";
}

api::DeviceTaint new_taint(const std::string& uuid, const api::Meta& node) {
  api::DeviceTaint taint{
      .meta = api::own_meta("unhealthy-" + uuid.substr(0, 12), node.name + "/" + uuid),
      .spec = {.selector = {.ids = {uuid}, .node = node.name}, .taint = {.key = std::string(api::keys::unhealthy)}}};
  taint.meta.labels.emplace(api::keys::agent_node, digest(node.name));
  taint.meta.annotations.emplace(api::keys::requested_by, "dray-agent on " + node.name);
  taint.meta.owners = {{.api_version = "v1", .kind = "Node", .name = node.name, .uid = node.uid}};
  return taint;
}

/// Leaves alone whatever a person may have added, such as a harsher effect or an override of the limit.
api::DeviceTaint describing(api::DeviceTaint taint, const HealthRecord& record, Ailment ailment, api::Effect effect) {
  taint.spec.taint.value = ailment.code();
  taint.spec.taint.effect = std::max(taint.spec.taint.effect, effect);
  taint.spec.reason = ailment.text();
  ailment.tainted_for.clear();
  const HealthRecord essence{.ailment = std::move(ailment), .strikes = record.strikes, .boot_id = record.boot_id};
  taint.meta.annotations[std::string(api::keys::health)] = encode({{std::string(card_of(taint)), essence}});
  return taint;
}

}  // namespace

std::string taints_of_agent(std::string_view node) { return fmt::format("{}={}", api::keys::agent_node, digest(node)); }

bool is_about_node(const api::DeviceTaint& taint, std::string_view node) {
  return taint.spec.selector.node == node || find_by(taint.meta.owners, node, &api::Owner::name);
}

void adopt(HealthRecords& records, std::span<const api::DeviceTaint> taints) {
  for (const api::DeviceTaint& taint : taints) {
    for (auto& [uuid, stored] : decode_health(taint.meta.annotation(api::keys::health)).value_or(HealthRecords{})) {
      HealthRecord& record = records.try_emplace(uuid, stored).first->second;
      const bool knows_better =
          record.ailment && stored.ailment && whole_seconds(record.ailment->since) <= stored.ailment->since;
      if (knows_better || !stored.ailment) continue;
      note_boot(stored, record.boot_id);
      record.ailment = std::move(stored.ailment);
      record.strikes = std::move(stored.strikes);
    }
  }
}

std::vector<plan::Write> plan_health_taints(HealthRecords& records, std::span<const api::DeviceTaint> taints,
                                            const api::Meta& node, api::Effect effect) {
  std::vector<plan::Write> writes;
  for (auto& [uuid, record] : records) {
    const api::DeviceTaint* stored = find_by(taints, uuid, card_of);
    if (!stored && record.ailment && record.ailment->tainted_for == node.uid) {
      record.ailment.reset();
      record.strikes.clear();
    }
    if (!record.ailment) {
      if (stored) writes.emplace_back(plan::Remove{api::Kind::DeviceTaint, stored->meta});
    } else if (stored) {
      record.ailment->tainted_for = stored->meta.owners.empty() ? node.uid : stored->meta.owners.front().uid;
      api::DeviceTaint wanted = describing(*stored, record, *record.ailment, effect);
      if (wanted.spec != stored->spec || wanted.meta.annotations != stored->meta.annotations)
        writes.emplace_back(plan::Amend{*stored, std::move(wanted)});
    } else if (effect != api::Effect::None) {
      writes.emplace_back(plan::Put{describing(new_taint(uuid, node), record, *record.ailment, effect)});
    }
  }
  return writes;
}

}  // namespace dray::gpu
