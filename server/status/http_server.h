#pragma once

#include <functional>
#include <future>
#include <map>
#include <memory>
#include <string>

#include "net/address.h"
#include "net/credentials.h"

namespace httplib {
class Server;
}  // namespace httplib

namespace cuboid {

struct HttpRequest {
  std::string method;
  std::string path;
  std::multimap<std::string, std::string> parameters;
  std::string host;           // the header, or empty
  std::string authorization;  // likewise
  Address peer, local;        // the ends of its connection

  // Empty if there is none.
  std::string Parameter(const std::string& name) const;
};

struct HttpResponse {
  int status = 200;
  std::string body;
  std::string type = "text/plain; charset=utf-8";
  std::multimap<std::string, std::string> headers;
};

// Answers requests without bodies on a bounded number of threads, over TLS if the credentials say
// so. It checks no token.
class HttpServer {
 public:
  // It is called on several threads at once.
  using Handler = std::function<HttpResponse(const HttpRequest&)>;

  // Throws an `Error` if it cannot listen.
  HttpServer(Address address, const Credentials& credentials, Handler handler);
  HttpServer(const HttpServer&) = delete;
  HttpServer& operator=(const HttpServer&) = delete;
  // Hangs up on every client, and waits for the handlers however long they take.
  ~HttpServer();

  // With the port that was chosen for port 0.
  const std::string& url() const { return url_; }

  // What a header that was sent with this text holds in an `HttpRequest`: %41 has become A.
  static std::string AsReceived(const std::string& header);

 private:
  std::unique_ptr<httplib::Server> server_;
  int port_ = 0;
  std::string url_;
  std::future<void> listening_;
};

}  // namespace cuboid
