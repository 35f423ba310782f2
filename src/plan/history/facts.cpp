#include "plan/history/facts.h"

#include <algorithm>

#include "base/text.h"
#include "plan/history/bounds.h"

namespace dray::plan {

api::CardFacts updated_facts(api::CardFacts known, const api::CardFacts& reported) {
  using Facts = api::CardFacts;
  // Where the ID is a PCI address, another card may have been put into the slot.
  const std::string_view serial = truncate(reported.serial, longest_history_name);
  if (!known.serial.empty() && !serial.empty() && known.serial != serial) known = {};

  for (const auto text :
       {&Facts::model, &Facts::serial, &Facts::firmware, &Facts::driver_version, &Facts::pci_address}) {
    if (!(reported.*text).empty()) known.*text = truncate(reported.*text, longest_history_name);
  }
  for (const auto count :
       {&Facts::corrected_ecc_errors, &Facts::uncorrected_ecc_errors, &Facts::rows_remapped_for_corrected,
        &Facts::rows_remapped_for_uncorrected, &Facts::retired_pages}) {
    if (reported.*count) known.*count = reported.*count;
  }
  known.has_remap_failure = known.has_remap_failure || reported.has_remap_failure;
  for (const auto& [whole_code, count] : reported.driver_errors) {
    const std::string code(truncate(whole_code, longest_history_name));
    if (known.driver_errors.size() >= most_driver_error_codes && !known.driver_errors.contains(code)) continue;
    std::size_t& highest = known.driver_errors[code];
    highest = std::max(highest, count);
  }
  return known;
}

}  // namespace dray::plan
