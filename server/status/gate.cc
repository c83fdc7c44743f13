#include "server/status/gate.h"

#include <absl/strings/escaping.h>
#include <arpa/inet.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <utility>

#include "core/base/string_format.h"
#include "core/base/text.h"
#include "net/owner_check.h"

namespace cuboid {
namespace {

std::string MachineName() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  return gethostname(name.data(), name.size() - 1) == 0 ? name.data() : "localhost";
}

bool IsNumeric(const std::string& host) {
  in6_addr ignored{};
  if (host.starts_with('[') && host.ends_with(']'))
    return inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &ignored) == 1;
  return inet_pton(AF_INET, host.c_str(), &ignored) == 1;
}

}  // namespace

Gate::Gate(const Address& address, Credentials credentials)
    : credentials_(std::move(credentials)),
      as_received_(credentials_),
      own_names_{"localhost", Lowercase(address.host), Lowercase(MachineName())} {
  for (std::vector<std::string>* tokens : {&as_received_.tokens, &as_received_.read_tokens}) {
    for (std::string& token : *tokens) {
      if (std::string received = HttpServer::AsReceived(token); !received.empty())
        token = std::move(received);
    }
  }
}

std::optional<HttpResponse> Gate::Refusal(const HttpRequest& request) const {
  if (credentials_.owner_only && !credentials_.owner_only->Admits(request.peer, request.local))
    return HttpResponse{403, Format("this server refuses: {}\n", kOwnerOnly)};
  if (credentials_.tokens.empty()) {
    if (NamesThisMachine(request.host)) return std::nullopt;
    return HttpResponse{403,
                        "a server without tokens answers only to an IP address, localhost, the "
                        "machine's name or the name given to --http\n"};
  }
  if (ShowsToken(request.authorization)) return std::nullopt;
  return HttpResponse{
      .status = 401,
      .body = "this server wants a token: as a bearer token, or as the password of any user\n",
      .headers = {{"WWW-Authenticate", R"(Basic realm="Cuboid: the password is a token")"}}};
}

bool Gate::ShowsToken(const std::string& authorization) const {
  const size_t space = authorization.find(' ');
  const size_t start = authorization.find_first_not_of(' ', space);
  if (start == std::string::npos) return false;
  const std::string scheme = Lowercase(authorization.substr(0, space));
  const std::string proof = authorization.substr(start);
  if (scheme == "bearer") return as_received_.AccessOf(proof) != Access::kNone;
  std::string user_and_password;
  if (scheme != "basic" || !absl::Base64Unescape(proof, &user_and_password)) return false;
  const size_t colon = user_and_password.find(':');
  return colon != std::string::npos &&
         credentials_.AccessOf(user_and_password.substr(colon + 1)) != Access::kNone;
}

bool Gate::NamesThisMachine(const std::string& host) const {
  const std::optional<Address> with_port = Address::Parse(host);
  const std::string name = Lowercase(with_port ? with_port->host : host);
  return IsNumeric(name) || std::ranges::find(own_names_, name) != own_names_.end();
}

}  // namespace cuboid
