#include "app/signal_watcher.h"

#include <semaphore.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <utility>

namespace cuboid {
namespace {

// A handler rather than `sigwait`: OpenBLAS starts threads before `main` could block signals.
sem_t wake;
std::atomic<int> caught = 0;

void Catch(int signal) {
  caught = signal;
  sem_post(&wake);
}

}  // namespace

SignalWatcher::SignalWatcher(std::initializer_list<int> signals, std::function<void(int)> react) {
  sem_init(&wake, 0, 0);
  sigset_t watched;
  sigemptyset(&watched);
  for (const int signal : signals) {
    sigaddset(&watched, signal);
    // Under nohup a hangup stays ignored.
    if (std::signal(signal, Catch) == SIG_IGN && signal == SIGHUP) std::signal(signal, SIG_IGN);
  }
  // The threads that start from here on leave the signals to the watcher. ThreadSanitizer would
  // put off the handler of one that waits inside a library, for as long as it waits.
  pthread_sigmask(SIG_BLOCK, &watched, nullptr);
  thread_ = std::jthread([watched, react = std::move(react)] {
    pthread_sigmask(SIG_UNBLOCK, &watched, nullptr);
    TEMP_FAILURE_RETRY(sem_wait(&wake));
    if (caught != 0) react(caught);
  });
}

SignalWatcher::~SignalWatcher() { sem_post(&wake); }

}  // namespace cuboid
