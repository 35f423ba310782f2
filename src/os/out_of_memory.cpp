#include "os/out_of_memory.h"

#include <cstdio>
#include <cstdlib>
#include <new>
#include <tuple>

namespace dray::os {

void exit_when_out_of_memory() {
  // The handler must neither allocate nor unwind.
  std::set_new_handler([] {
    std::ignore = std::fputs("error: out of memory; raise the limit, or run dray on a machine with more\n", stderr);
    std::_Exit(1);
  });
}

}  // namespace dray::os
