#pragma once

namespace dray::os {

/// From now on an allocation that fails, on whichever thread, ends the program with a message and status 1.
void exit_when_out_of_memory();

}  // namespace dray::os
