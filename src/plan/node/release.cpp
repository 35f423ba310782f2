#include "plan/node/release.h"

#include "base/lookup.h"
#include "plan/node/edits.h"

namespace dray::plan {
namespace {

template <class Owner>
bool is_at_work(const api::Named<Owner>& owners, const api::NodeOperationRecord& record) {
  const Owner* owner = find_in(owners, record.owner);
  return owner && api::same_uid(owner->meta.uid, record.uid) && !owner->spec.aborted &&
         !owner->status.is(api::conditions::complete);
}

}  // namespace

std::vector<api::Write> plan_release(const fleet::Fleet& fleet, const api::Node& node) {
  const auto record = api::operation_record_of(node.meta);
  if (!record || record->owner.empty() || fleet.is_forbidden(record->owner_kind()) ||
      fleet.unreadable().contains({record->owner_kind(), {.name = record->owner}}))
    return {};
  if (record->repair ? is_at_work(fleet.repairs(), *record) : is_at_work(fleet.upgrades(), *record)) return {};
  api::Node released = node;
  release(released);
  return writes_for(node, std::move(released));
}

}  // namespace dray::plan
