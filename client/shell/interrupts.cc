#include "client/shell/interrupts.h"

#include <cerrno>
#include <utility>

namespace cuboid::client {
namespace {

// Never destroyed, because a handler on another thread may outlast any owner.
const StopFlag& Signalled() {
  static const StopFlag& flag = *new StopFlag();
  return flag;
}

void HandleInterrupt(int /*signal*/) {
  const int saved_errno = errno;
  Signalled().Raise();
  errno = saved_errno;
}

struct sigaction Install(int signal, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  struct sigaction previous{};
  sigaction(signal, &action, &previous);
  return previous;
}

}  // namespace

Interrupts::Interrupts(std::function<void()> on_interrupt) {
  Signalled().Lower();
  watcher_ = std::jthread([this, on_interrupt = std::move(on_interrupt)] {
    while (finished_.WaitUnlessRaised(Signalled())) {
      Signalled().Lower();
      on_interrupt();
    }
  });
  previous_interrupt_ = Install(SIGINT, HandleInterrupt);
  previous_pipe_ = Install(SIGPIPE, SIG_IGN);
}

Interrupts::~Interrupts() {
  sigaction(SIGINT, &previous_interrupt_, nullptr);
  sigaction(SIGPIPE, &previous_pipe_, nullptr);
  finished_.Raise();
}

}  // namespace cuboid::client
