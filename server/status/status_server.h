#pragma once

#include <string>

#include "server/status/gallery.h"
#include "server/status/gate.h"
#include "server/status/http_server.h"

namespace cuboid {

// Serves a database's status page at / and its metrics at /metrics. It changes nothing.
class StatusServer {
 public:
  // The database must outlive it. Throws an `Error` if it cannot listen.
  StatusServer(Database& database, const Address& address, const Credentials& credentials);
  StatusServer(const StatusServer&) = delete;
  StatusServer& operator=(const StatusServer&) = delete;
  // It waits for the requests, and they may wait for a worker.
  ~StatusServer() { gallery_.Close(); }

  const std::string& url() const { return http_.url(); }

 private:
  HttpResponse Answer(const HttpRequest& request);
  HttpResponse Route(const HttpRequest& request);

  Database& database_;
  Gate gate_;
  Gallery gallery_;
  HttpServer http_;
};

}  // namespace cuboid
