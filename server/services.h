#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "net/endpoint.h"
#include "server/database.h"

// What a coordinator serves. The database must outlive the endpoint.
namespace cuboid {

// The public API. If it is `embedded`, the client in its own process has its files read in place.
std::shared_ptr<grpc::Service> MakeClientService(Database& database, const Credentials& credentials,
                                                 bool embedded);
// Where workers join.
std::shared_ptr<grpc::Service> MakeMembershipService(Database& database,
                                                     const Credentials& credentials);

// What it serves in place of both while it stands by. `leader` gives an address, or "".
std::vector<std::shared_ptr<grpc::Service>> MakeStandbyServices(
    const Credentials& credentials, const std::function<std::string()>& leader);

}  // namespace cuboid
