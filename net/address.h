#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cuboid {

struct Address {
  std::string host;  // an IPv6 one in brackets
  int port = 0;

  // HOST:PORT.
  static std::optional<Address> Parse(std::string_view text);
  // One or more, with commas between them.
  static std::optional<std::vector<Address>> ParseList(std::string_view text);

  std::string text() const { return host + ":" + std::to_string(port); }
  // Without an IPv6 address's brackets.
  std::string bare_host() const {
    return host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
  }
  bool is_loopback() const;
  bool is_wildcard() const { return host == "0.0.0.0" || host == "[::]"; }
};

}  // namespace cuboid
