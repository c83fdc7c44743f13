#include "net/address.h"

#include <arpa/inet.h>

#include <ranges>

#include "core/base/text.h"

namespace cuboid {

std::optional<Address> Address::Parse(std::string_view text) {
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos || colon == 0) return std::nullopt;
  const auto port = ParseNumber<uint16_t>(text.substr(colon + 1));
  const std::string_view host = text.substr(0, colon);
  const bool plain_host = host.starts_with('[') || host.find_first_of(":/, ") == std::string::npos;
  if (!port || !plain_host) return std::nullopt;
  return Address{std::string(host), *port};
}

std::optional<std::vector<Address>> Address::ParseList(std::string_view text) {
  std::vector<Address> addresses;
  for (const auto part : std::views::split(text, ',')) {
    std::string_view word(part.begin(), part.end());
    while (word.starts_with(' ')) word.remove_prefix(1);
    const std::optional<Address> address = Parse(word);
    if (!address) return std::nullopt;
    addresses.push_back(*address);
  }
  if (addresses.empty()) return std::nullopt;
  return addresses;
}

bool Address::is_loopback() const {
  in_addr numeric{};
  if (inet_pton(AF_INET, host.c_str(), &numeric) == 1) {
    return ntohl(numeric.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  return host == "localhost" || host == "[::1]";
}

}  // namespace cuboid
