#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "server/session/client_port.h"

namespace cuboid {

// The cells and rows that a top-level statement has changed, so that a loop reports them once.
class ChangeTally {
 public:
  // As in "inserted" 3 "cell"s "into V".
  void Add(std::string_view verb, int64_t count, std::string_view noun, const std::string& place);
  // A notice for each verb and place, in the order that they first came.
  void Report(ClientPort& client) const;

 private:
  struct Entry {
    std::string verb, noun, place;
    int64_t count = 0;
  };

  std::vector<Entry> entries_;
};

}  // namespace cuboid
