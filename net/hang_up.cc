#include "net/hang_up.h"

#include <netinet/in.h>
#include <sys/socket.h>

#include <filesystem>
#include <system_error>

#include "core/base/text.h"

namespace cuboid {

void HangUpConnectionsTo(int port) {
  std::error_code failure;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", failure)) {
    const int descriptor = ParseNumber<int>(entry.path().filename().string()).value_or(-1);
    sockaddr_in6 local{};  // an IPv4 address has its family and its port in the same places
    socklen_t size = sizeof(local);
    if (getsockname(descriptor, reinterpret_cast<sockaddr*>(&local), &size) != 0) continue;
    const bool is_ip = local.sin6_family == AF_INET || local.sin6_family == AF_INET6;
    if (is_ip && ntohs(local.sin6_port) == port) shutdown(descriptor, SHUT_RDWR);
  }
}

}  // namespace cuboid
