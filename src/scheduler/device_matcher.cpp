#include "scheduler/device_matcher.h"

#include <algorithm>
#include <ranges>

#include "base/lookup.h"
#include "base/text.h"
#include "scheduler/compared_texts.h"
#include "scheduler/snapshot.h"

namespace dray::scheduler {
namespace {

/// Enough for all the partitions of one node.
constexpr std::size_t most_devices_of_rare_text = 256;
constexpr std::size_t most_forms_kept = 64;
constexpr std::string_view blank_text = "(blank)";

bool is_candidate(DeviceMatch match) { return is_selected(match) || match == DeviceMatch::SelectorError; }

Result<fleet::Expression> compiled(const fleet::Fleet& fleet, const api::CelSelector& selector) {
  return fleet.expressions().get(selector.expression, fleet::Expression::Dialect::Lenient);
}

}  // namespace

class DeviceMatcher::Test {
 public:
  Test(const fleet::Fleet& fleet, const std::string& device_class, const std::vector<api::CelSelector>& selectors)
      : fleet_(fleet), by_class_{.device_class = device_class}, by_selectors_{.selectors = selectors} {}

  [[nodiscard]] DeviceMatch on(const DeviceInfo& device) const {
    const Result<bool> in_class = device.passes(fleet_, by_class_);
    if (in_class != true) return in_class ? DeviceMatch::NotInClass : DeviceMatch::SelectorError;
    const Result<bool> selected = device.passes(fleet_, by_selectors_);
    if (selected != true) return selected ? DeviceMatch::NotSelected : DeviceMatch::SelectorError;
    return DeviceMatch::Matches;
  }

 private:
  const fleet::Fleet& fleet_;
  api::DeviceFilter by_class_;
  api::DeviceFilter by_selectors_;
};

DeviceMatches DeviceMatcher::match(const api::DeviceRequest& request) {
  if (auto matches = match_by_form(request)) return *std::move(matches);
  return match_each({fleet_, request.device_class, request.selectors});
}

bool DeviceMatcher::has_candidate_among(const api::DeviceRequest& request, std::span<const std::size_t> indexes) {
  if (const auto matches = match_by_form(request)) {
    return std::ranges::any_of(matches->candidates, [&](const DeviceInfo* device) {
      return std::ranges::binary_search(indexes, device->index);
    });
  }
  const Test test(fleet_, request.device_class, request.selectors);
  return std::ranges::any_of(indexes, [&](std::size_t index) { return is_candidate(test.on(devices_[index])); });
}

std::optional<DeviceMatches> DeviceMatcher::match_by_form(const api::DeviceRequest& request) {
  Form form = form_of(request);
  if (form.selectors == request.selectors || !devices_having(blank_text).empty()) return std::nullopt;
  DeviceMatches matches = matches_of(request.device_class, form);
  // Errors that come from the form's using up its budget are not the request's.
  const auto is_unusable = [&](const api::CelSelector& selector) {
    const Result<fleet::Expression> expression = compiled(fleet_, selector);
    return !expression || expression->has_used_up_budget();
  };
  if (std::ranges::any_of(form.selectors, is_unusable)) return std::nullopt;

  const Test test(fleet_, request.device_class, request.selectors);
  for (const DeviceInfo* device : form.exceptions) matches.by_index[device->index] = test.on(*device);
  std::ranges::sort(form.exceptions);
  std::vector<const DeviceInfo*> candidates;
  std::ranges::merge(matches.candidates, form.exceptions, std::back_inserter(candidates));
  candidates.erase(std::ranges::unique(candidates).begin(), candidates.end());
  std::erase_if(candidates, [&](const DeviceInfo* device) { return !is_candidate(matches.by_index[device->index]); });
  matches.candidates = std::move(candidates);
  return matches;
}

DeviceMatcher::Form DeviceMatcher::form_of(const api::DeviceRequest& request) {
  Form form{.selectors = request.selectors};
  for (api::CelSelector& selector : form.selectors) {
    if (!compiled(fleet_, selector)) continue;
    const std::vector<ComparedText> texts = compared_texts_in(selector.expression);
    for (const ComparedText& text : std::views::reverse(texts)) {
      const std::span<const DeviceInfo* const> devices = devices_having(text.value);
      if (devices.size() > most_devices_of_rare_text) continue;
      selector.expression.replace(text.offset, text.length, fmt::format("'{}'", blank_text));
      form.exceptions.insert(form.exceptions.end(), devices.begin(), devices.end());
    }
  }
  return form;
}

const DeviceMatches& DeviceMatcher::matches_of(const std::string& device_class, const Form& form) {
  std::string key = device_class;
  for (const api::CelSelector& each : form.selectors)
    key += fmt::format(" {} {}", each.expression.size(), each.expression);
  if (const DeviceMatches* known = find_in(matches_by_form_, key)) return *known;
  if (matches_by_form_.size() == most_forms_kept) matches_by_form_.clear();
  return matches_by_form_[key] = match_each({fleet_, device_class, form.selectors});
}

DeviceMatches DeviceMatcher::match_each(const Test& test) const {
  DeviceMatches matches;
  matches.by_index.reserve(devices_.size());
  for (const DeviceInfo& device : devices_) {
    const DeviceMatch match = matches.by_index.emplace_back(test.on(device));
    if (is_candidate(match)) matches.candidates.push_back(&device);
    if (match != DeviceMatch::NotInClass) ++matches.in_class;
  }
  return matches;
}

std::span<const DeviceInfo* const> DeviceMatcher::devices_having(std::string_view text) {
  if (!devices_by_text_) {
    DevicesByText& index = devices_by_text_.emplace();
    for (const DeviceInfo& device : devices_) {
      for (const auto& [name, attribute] : *device.spec->attributes) {
        const auto* value = std::get_if<SharedString>(&attribute);
        if (!value) continue;
        std::vector<const DeviceInfo*>& devices = index[*value];
        if (devices.size() <= most_devices_of_rare_text) devices.push_back(&device);
      }
    }
  }
  const auto* devices = find_in(*devices_by_text_, text);
  return devices ? *devices : std::span<const DeviceInfo* const>();
}

}  // namespace dray::scheduler
