#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "net/endpoint.h"
#include "server/session/database.h"

// What a coordinator serves. The database must outlive the endpoint.
namespace cuboid {

// A client in the server's own process, whose files are read in place.
enum class OwnShell : uint8_t {
  kNone,
  kPresent,
  kScriptOnTemporaryDatabase,  // which is told once that what it stores will be gone
};

// The public API.
std::shared_ptr<grpc::Service> MakeClientService(Database& database, const Credentials& credentials,
                                                 OwnShell own_shell);
// Where workers join.
std::shared_ptr<grpc::Service> MakeMembershipService(Database& database,
                                                     const Credentials& credentials);

// What it serves in place of both while it stands by. `leader` gives an address, or "".
std::vector<std::shared_ptr<grpc::Service>> MakeStandbyServices(
    const Credentials& credentials, const std::function<std::string()>& leader);

}  // namespace cuboid
