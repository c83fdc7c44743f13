#include "net/release.h"

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid {
namespace {

std::string NameOf(const internal::Release& release) {
  if (release.version().empty()) return "Cuboid 0.1";
  return Printable(Format("Cuboid {} (protocol {})", release.version(), release.protocol()));
}

}  // namespace

internal::Release OwnRelease() {
  internal::Release release;
  release.set_version(CUBOID_VERSION);
  release.set_protocol(CUBOID_PROTOCOL);
  return release;
}

void RequireSameProtocol(const internal::Release& coordinator, const internal::Release& worker) {
  if (coordinator.version() == worker.version() && coordinator.protocol() == worker.protocol())
    return;
  throw Error(
      ErrorCode::kArgument,
      Format("the coordinator runs {}, and the worker {}", NameOf(coordinator), NameOf(worker)),
      "all processes of a cluster must run the same release");
}

}  // namespace cuboid
