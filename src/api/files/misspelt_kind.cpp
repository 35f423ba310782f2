#include "api/files/misspelt_kind.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "base/lookup.h"
#include "base/spelling.h"
#include "base/text.h"

namespace dray::api {
namespace {

/// Kubernetes had this kind until 1.30. It is two letters from ResourceClaim.
constexpr std::string_view retired_resource_class = "ResourceClass";

/// Whether two words are a few typos apart. PersistentVolume is no typo for PersistentVolumeClaim.
bool is_typo_for(std::string_view typed, std::string_view right) {
  constexpr std::size_t most_extra_letters = 2;
  return std::max(typed.size(), right.size()) - std::min(typed.size(), right.size()) <= most_extra_letters &&
         !similar_words(typed, {std::string(right)}).empty();
}

/// Whether someone who means an object of group `right` might write this apiVersion.
bool may_stand_for_group(std::string_view api_version, std::string_view right) {
  if (!api_version.contains('/')) return true;
  const std::string_view group = api_version.substr(0, api_version.find('/'));
  constexpr std::array device_groups{dra_group, dray_group};
  return group == right || (contains(device_groups, group) && contains(device_groups, right)) ||
         (right.contains('.') && is_typo_for(group, right)) || (right == dray_group && group.starts_with("dray."));
}

}  // namespace

std::optional<Kind> kind_mistyped_as(std::string_view api_version, std::string_view name) {
  if (name == retired_resource_class) return std::nullopt;
  std::optional<Kind> nearest;
  for (auto index = std::to_underlying(Kind::Node); index < std::to_underlying(Kind::Event); ++index) {
    const auto kind = static_cast<Kind>(index);
    const KindInfo& known = info(kind);
    if (!may_stand_for_group(api_version, known.group)) continue;
    if (equals_ignoring_case(name, known.name) || equals_ignoring_case(name, known.plural)) return kind;
    if (!nearest && is_typo_for(name, known.name)) nearest = kind;
  }
  return nearest;
}

}  // namespace dray::api
