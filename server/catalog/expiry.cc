#include "server/catalog/expiry.h"

#include <algorithm>
#include <chrono>
#include <exception>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/pause.h"
#include "core/base/string_format.h"
#include "server/cluster/timeout.h"

namespace cuboid {

void ServeExpiry(Membership& membership, MatrixStore& store, const std::stop_token& stop) {
  constexpr std::chrono::seconds kShortestPause(1);
  constexpr std::chrono::seconds kLongestPause(600);
  const CancellationPoint cancellation = UntilStopped(stop);
  for (auto pause = kShortestPause; Pause(pause, stop);) {
    try {
      if (store.ExpireVersions(cancellation)) membership.CollectGarbage(cancellation);
      pause = kShortestPause;
    } catch (const std::exception& error) {
      if (stop.stop_requested()) return;
      Log(LogLevel::kWarning, Format("old versions are left for later: {}", error.what()));
      pause = std::min(2 * pause, kLongestPause);
    }
  }
}

}  // namespace cuboid
