#include "server/status/http_server.h"

#define CPPHTTPLIB_OPENSSL_SUPPORT
#define CPPHTTPLIB_LISTEN_BACKLOG 128
#include <httplib.h>

#include <chrono>
#include <list>
#include <system_error>
#include <utility>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "net/hang_up.h"

namespace cuboid {
namespace {

using namespace std::chrono_literals;

constexpr size_t kMostConnections = 128;
constexpr size_t kMostBodyBytes = 4096;

// In httplib's own pool, connections that arrive together can wait for one that is open but idle.
class ThreadPerConnection final : public httplib::TaskQueue {
 public:
  bool enqueue(std::function<void()> serve) override {
    threads_.remove_if([](const std::future<void>& thread) {
      return thread.wait_for(0s) == std::future_status::ready;
    });
    if (threads_.size() == kMostConnections) return false;
    try {
      threads_.push_back(std::async(std::launch::async, std::move(serve)));
    } catch (const std::system_error&) {
      return false;
    }
    return true;
  }
  void shutdown() override { threads_.clear(); }

 private:
  std::list<std::future<void>> threads_;
};

std::unique_ptr<httplib::Server> MakeServer(const Credentials& credentials) {
  if (!credentials.tls) return std::make_unique<httplib::Server>();
  return std::make_unique<httplib::SSLServer>(credentials.certificate.c_str(),
                                              credentials.key.c_str());
}

Address AddressOf(const std::string& host, int port) {
  return {host.find(':') == std::string::npos ? host : "[" + host + "]", port};
}

}  // namespace

std::string HttpRequest::Parameter(const std::string& name) const {
  const auto found = parameters.find(name);
  return found == parameters.end() ? "" : found->second;
}

HttpServer::HttpServer(Address address, const Credentials& credentials, Handler handler)
    : server_(MakeServer(credentials)) {
  if (!server_->is_valid()) {
    throw Error(ErrorCode::kArgument,
                Format("cannot serve HTTPS with {} and {}", credentials.certificate.string(),
                       credentials.key.string()));
  }
  server_->new_task_queue = [] { return new ThreadPerConnection; };
  // The default, SO_REUSEPORT, would let a second server share the port.
  server_->set_socket_options([](int descriptor) {
    constexpr int kOn = 1;
    setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &kOn, sizeof(kOn));
  });
  server_->set_tcp_nodelay(true).set_payload_max_length(kMostBodyBytes);
  server_->set_pre_routing_handler(
      [handler = std::move(handler)](const httplib::Request& request, httplib::Response& response) {
        HttpResponse answer =
            handler({request.method, request.path, request.params, request.get_header_value("Host"),
                     request.get_header_value("Authorization"),
                     AddressOf(request.remote_addr, request.remote_port),
                     AddressOf(request.local_addr, request.local_port)});
        // Left unset, it becomes 200, or 206 for a request with a range.
        if (answer.status != httplib::OK_200) response.status = answer.status;
        for (const auto& [name, value] : answer.headers) response.set_header(name, value);
        response.set_content(std::move(answer.body), answer.type);
        return httplib::Server::HandlerResponse::Handled;
      });

  const std::string host = address.bare_host();
  port_ = address.port == 0                           ? server_->bind_to_any_port(host)
          : server_->bind_to_port(host, address.port) ? address.port
                                                      : -1;
  if (port_ < 0) {
    throw Error(ErrorCode::kUnavailable,
                Format("cannot serve HTTP on {}: the port is in use, or the address is not one of "
                       "this machine's",
                       address.text()));
  }
  address.port = port_;
  url_ = (credentials.tls ? "https://" : "http://") + address.text();
  listening_ = std::async(std::launch::async, [this] { server_->listen_after_bind(); });
  server_->wait_until_ready();
}

HttpServer::~HttpServer() {
  server_->stop();
  while (listening_.wait_for(20ms) != std::future_status::ready) HangUpConnectionsTo(port_);
}

std::string HttpServer::AsReceived(const std::string& header) {
  return httplib::decode_path_component(header);
}

}  // namespace cuboid
