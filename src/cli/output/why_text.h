#pragma once

// The text of `dray why`. Unless `wide` is set, long lists are cut short.

#include "explain/why/overview.h"

namespace dray::cli {

void print_explanation(const explain::Explanation& explanation, bool wide);
void print_explanation(const explain::WorkloadExplanation& workload, bool wide);
void print_explanation(const explain::Overview& overview, bool wide);

}  // namespace dray::cli
