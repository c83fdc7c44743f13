#include "net/owner_check.h"

#include <arpa/inet.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "core/base/error.h"

namespace cuboid {
namespace {

// The messages of sock_diag(7) about one socket.
struct SocketQuestion {
  nlmsghdr header;
  inet_diag_req_v2 socket;
};
struct SocketAnswer {
  nlmsghdr header;
  inet_diag_msg socket;
};

bool ParseHost(int family, const Address& address, void* out) {
  const char* loopback = family == AF_INET6 ? "::1" : "127.0.0.1";
  const std::string host = address.host == "localhost" ? loopback : address.bare_host();
  return inet_pton(family, host.c_str(), out) == 1;
}

}  // namespace

OwnerCheck::OwnerCheck()
    : netlink_(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG)) {
  if (netlink_ >= 0) return;
  throw Error(ErrorCode::kUnavailable,
              "this system does not tell which user a connection comes from: " +
                  std::generic_category().message(errno),
              "give --token-file, or admit all users of this machine with --insecure");
}

OwnerCheck::~OwnerCheck() { close(netlink_); }

bool OwnerCheck::Admits(const Address& peer, const Address& local) const {
  const uint8_t family = peer.host.starts_with('[') ? AF_INET6 : AF_INET;
  SocketQuestion question{
      .header = {.nlmsg_len = sizeof(SocketQuestion),
                 .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                 .nlmsg_flags = NLM_F_REQUEST},
      .socket = {.sdiag_family = family,
                 .sdiag_protocol = IPPROTO_TCP,
                 .id = {.idiag_sport = htons(peer.port),
                        .idiag_dport = htons(local.port),
                        .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}}}};
  if (!ParseHost(family, peer, &question.socket.id.idiag_src) ||
      !ParseHost(family, local, &question.socket.id.idiag_dst))
    return false;

  SocketAnswer answer{};
  const std::scoped_lock lock(mutex_);
  // The kernel has answered by the time that the question is sent.
  if (send(netlink_, &question, sizeof question, 0) < 0 ||
      recv(netlink_, &answer, sizeof answer, MSG_DONTWAIT) != sizeof answer)
    return false;
  // A socket that has been closed has no inode, and passes for root's. In the place of one that is
  // gone, the kernel gives a listener on its port.
  return answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY && answer.socket.idiag_inode != 0 &&
         answer.socket.idiag_state != TCP_LISTEN && answer.socket.idiag_uid == geteuid();
}

void OwnerCheck::SetEndpoint(const Address& address) {
  const std::scoped_lock lock(mutex_);
  endpoint_ = address;
}

bool OwnerCheck::AdmitsToEndpoint(const Address& peer) const {
  std::unique_lock lock(mutex_);
  const Address local = endpoint_;
  lock.unlock();
  return Admits(peer, local);
}

}  // namespace cuboid
