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
      .meta = api::managed_meta("unhealthy-" + uuid.substr(0, 12), node.name + "/" + uuid),
      .spec = {.selector = {.ids = {uuid}, .node = node.name}, .taint = {.key = std::string(api::keys::unhealthy)}}};
  taint.meta.labels.emplace(api::keys::agent_node, digest(node.name));
  taint.meta.annotations.emplace(api::keys::requested_by, "dray-agent on " + node.name);
  taint.meta.owners = {{.api_version = "v1", .kind = "Node", .name = node.name, .uid = node.uid}};
  return taint;
}

/// The taint, updated to describe a fault. It keeps whatever a person may have added, such as a harsher effect or an
/// override of the limit.
api::DeviceTaint with_fault(api::DeviceTaint taint, const HealthRecord& record, GpuFault fault, api::Effect effect) {
  taint.spec.taint.value = fault.code();
  taint.spec.taint.effect = std::max(taint.spec.taint.effect, effect);
  taint.spec.reason = fault.text();
  fault.taint_node_uid.clear();
  HealthRecord annotated{.fault = std::move(fault),
                         .strikes = record.strikes,
                         .past = {.vendor = record.past.vendor, .amd_identity = record.past.amd_identity},
                         .boot_id = record.boot_id};
  // An AMD card's ID names only its slot.
  if (record.past.vendor == Vendor::Amd) annotated.past.facts.serial = record.past.facts.serial;
  taint.meta.annotations[api::keys::health] = encode({{std::string(card_of(taint)), annotated}});
  return taint;
}

/// A fault that has been remedied does not replace one that has been found since, which may never be reported again.
void take_over_fault(HealthRecord& record, const GpuFault& stored, std::vector<Time> strikes) {
  if (stored.is_remedied && record.fault && !record.fault->is_remedied) {
    record.fault->is_chronic |= stored.is_chronic;
    if (strikes.size() > record.strikes.size()) record.strikes = std::move(strikes);
    return;
  }
  record.fault = stored;
  record.strikes = std::move(strikes);
}

}  // namespace

std::string agent_taint_selector(std::string_view node) {
  return fmt::format("{}={}", api::keys::agent_node, digest(node));
}

bool is_about_node(const api::DeviceTaint& taint, std::string_view node) {
  return taint.spec.selector.node == node || find_by(taint.meta.owners, node, &api::Owner::name);
}

void restore_faults(HealthRecords& records, std::span<const api::DeviceTaint> taints) {
  for (const api::DeviceTaint& taint : taints) {
    for (auto& [uuid, stored] : decode_health(taint.meta.annotation(api::keys::health)).value_or(HealthRecords{})) {
      HealthRecord& record = records.try_emplace(uuid, stored).first->second;
      const bool is_up_to_date =
          record.fault && stored.fault && whole_seconds(record.fault->since) <= stored.fault->since;
      if (is_up_to_date || !stored.fault || are_different_cards(record.past.amd_identity, stored.past.amd_identity))
        continue;
      observe_boot(stored, record.boot_id);
      if (!record.ecc_errors) record.awaits_ecc_baseline |= stored.awaits_ecc_baseline;
      take_over_fault(record, *stored.fault, std::move(stored.strikes));
    }
  }
}

std::vector<api::Write> plan_health_taints(HealthRecords& records, std::span<const api::DeviceTaint> taints,
                                           const api::Meta& node, api::Effect effect) {
  std::vector<api::Write> writes;
  for (auto& [uuid, record] : records) {
    const api::DeviceTaint* stored = find_by(taints, uuid, card_of);
    if (!stored && record.fault && record.fault->taint_node_uid == node.uid) observe_dismissal(record);
    if (!record.fault) {
      if (stored) writes.emplace_back(api::Remove{api::Kind::DeviceTaint, stored->meta});
    } else if (stored) {
      record.fault->taint_node_uid = stored->meta.owners.empty() ? node.uid : stored->meta.owners.front().uid;
      api::DeviceTaint wanted = with_fault(*stored, record, *record.fault, effect);
      if (wanted.spec != stored->spec || wanted.meta.annotations != stored->meta.annotations)
        writes.emplace_back(api::MergePatch{*stored, std::move(wanted)});
    } else if (effect != api::Effect::None) {
      writes.emplace_back(api::Put{with_fault(new_taint(uuid, node), record, *record.fault, effect)});
    }
  }
  return writes;
}

}  // namespace dray::gpu
