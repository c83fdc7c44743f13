#pragma once

#include <optional>
#include <string>
#include <vector>

#include "net/address.h"
#include "net/credentials.h"
#include "server/status/http_server.h"

namespace cuboid {

// Decides who may read over HTTP. Where there are tokens, it takes any of them, as a bearer token
// or as the password of Basic authentication. Where there are none, it takes the owner's requests
// that name this machine: a web site could otherwise point its own name here, and read through a
// visitor's browser.
class Gate {
 public:
  Gate(const Address& address, Credentials credentials);

  // Empty if the request may pass. Thread-safe.
  std::optional<HttpResponse> Refusal(const HttpRequest& request) const;

 private:
  bool ShowsToken(const std::string& authorization) const;
  bool NamesThisMachine(const std::string& host) const;

  Credentials credentials_;
  Credentials as_received_;
  std::vector<std::string> own_names_;  // in lower case
};

}  // namespace cuboid
