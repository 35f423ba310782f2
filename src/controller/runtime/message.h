#pragma once

#include <functional>
#include <variant>

#include "api/object.h"
#include "kube/watch.h"
#include "os/mailbox.h"

namespace dray::controller {

/// Work that another thread hands back to the thread that owns the fleet.
using Completion = std::function<void()>;
using Message = std::variant<api::Update, kube::WatchHealth, Completion>;

/// The only way to reach the controllers' state from another thread.
using Mailbox = os::Mailbox<Message>;

}  // namespace dray::controller
