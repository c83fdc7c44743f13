#include "app/startup.h"

#include <sys/resource.h>

#include <iostream>

#include "core/base/error.h"
#include "core/base/log.h"
#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid {

std::unique_ptr<TemporaryFolder> TemporaryUnlessGiven(Options& options) {
  if (options.data) return nullptr;
  auto folder = std::make_unique<TemporaryFolder>();
  options.data = folder->path();
  options.temporary = true;
  return folder;
}

void RaiseDescriptorLimit() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  constexpr rlim_t kFewest = 64;
  if (limit.rlim_max >= kFewest) return;
  throw Error(ErrorCode::kLimit,
              Format("this process may open only {} files, and needs {}", limit.rlim_max, kFewest),
              "raise the hard limit, which ulimit -Hn shows");
}

void Announce(const Endpoint& endpoint) {
  std::cerr << "listening on " + endpoint.address()->text() + "\n";
}

void LogGpus(WorkerLink& worker) {
  const WorkerStatus status = worker.Status([] {});
  Log(LogLevel::kInfo,
      Format("worker {}'s GPUs: {}", status.identity.worker, status.gpus.Describe()));
}

void Report(const Error& error) {
  std::cerr << "error: " << Printable(error.what()) << '\n';
  if (!error.hint().empty()) std::cerr << "hint: " << error.hint() << '\n';
}

}  // namespace cuboid
