#include "node/pod_resources_stand_in.h"

#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <pod_resources.grpc.pb.h>

namespace dray::test {
namespace {

class EmptyKubelet final : public v1::PodResourcesLister::Service {
 public:
  explicit EmptyKubelet(const std::filesystem::path& socket)
      : server_(grpc::ServerBuilder()
                    .AddListeningPort("unix:" + socket.native(), grpc::InsecureServerCredentials())
                    .RegisterService(this)
                    .BuildAndStart()) {
    if (!server_) throw std::runtime_error("cannot listen on " + socket.native());
  }
  ~EmptyKubelet() override { server_->Shutdown(std::chrono::system_clock::now()); }

  grpc::Status List(grpc::ServerContext* /*context*/, const v1::Request* /*request*/, v1::PodList* /*reply*/) override {
    return grpc::Status::OK;
  }

 private:
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

std::shared_ptr<void> serve_empty_kubelet(const std::filesystem::path& socket) {
  return std::make_shared<EmptyKubelet>(socket);
}

}  // namespace dray::test
