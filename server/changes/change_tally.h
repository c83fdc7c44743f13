#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "server/session/client_port.h"

namespace cuboid {

// The cells that a top-level statement has changed, so that a loop reports them once.
class ChangeTally {
 public:
  // As in "inserted" 3 cells "into V".
  void Add(std::string_view verb, const std::string& place, int64_t cells);
  // A notice for each verb and place, in the order that they first came.
  void Report(ClientPort& client) const;

 private:
  struct Entry {
    std::string verb, place;
    int64_t cells = 0;
  };

  std::vector<Entry> entries_;
};

}  // namespace cuboid
