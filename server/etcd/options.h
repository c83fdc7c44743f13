#pragma once

#include <string>
#include <vector>

#include "net/address.h"
#include "net/credentials.h"

namespace cuboid::etcd {

struct Options {
  std::vector<Address> members;
  std::string prefix = "/cuboid";  // of all of one database's keys
  Credentials credentials;         // without tokens
};

}  // namespace cuboid::etcd
