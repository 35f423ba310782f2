#pragma once

// Helpers for gRPC over Unix sockets. Only source files include this header, since gRPC is slow to compile.

#include <filesystem>

#include <grpcpp/client_context.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include "base/result.h"
#include "base/time.h"

namespace dray::kubelet {

/// A stub with a connection of its own, so that the back-off after an earlier failure cannot delay its calls.
template <class Service>
[[nodiscard]] auto connect(const std::filesystem::path& socket) {
  constexpr int largest_reply = 64 << 20;
  grpc::ChannelArguments arguments;
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  arguments.SetString(GRPC_ARG_DEFAULT_AUTHORITY, "localhost");
  arguments.SetMaxReceiveMessageSize(largest_reply);
  return Service::NewStub(
      grpc::CreateCustomChannel("unix:" + socket.native(), grpc::InsecureChannelCredentials(), arguments));
}

/// Null if the socket cannot be made.
[[nodiscard]] inline std::unique_ptr<grpc::Server> listen_on(const std::filesystem::path& socket,
                                                             grpc::Service& service) {
  return grpc::ServerBuilder()
      .AddListeningPort("unix:" + socket.native(), grpc::InsecureServerCredentials())
      .RegisterService(&service)
      .BuildAndStart();
}

struct Call : grpc::ClientContext {
  explicit Call(Duration timeout) { set_deadline(std::chrono::system_clock::now() + timeout); }
};

[[nodiscard]] inline Result<> result_of(const grpc::Status& status, const std::filesystem::path& socket) {
  if (status.ok()) return {};
  const bool is_unanswered = status.error_code() == grpc::UNAVAILABLE || status.error_code() == grpc::DEADLINE_EXCEEDED;
  return fail(is_unanswered ? Fault::Unavailable : Fault::Rejected, "{}: {}", socket.native(), status.error_message());
}

}  // namespace dray::kubelet
