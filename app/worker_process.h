#pragma once

#include <sys/types.h>

#include <filesystem>

#include "app/logging.h"
#include "net/endpoint.h"
#include "worker/worker.h"

namespace cuboid {

// A `cuboid worker` that this process started. It ends with this object, or with this process.
class WorkerProcess {
 public:
  // It listens on the same interfaces as the coordinator. Call it from the main thread.
  WorkerProcess(const WorkerOptions& options, const Address& coordinator,
                std::optional<LogFormat> log);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess();

  const std::filesystem::path& folder() const { return folder_; }

  // False if it ends instead, having said why.
  bool WaitUntilJoined() const;
  // Lets it shut down while others do.
  void AskToStop() const;

  // The other side, in the started process.
  static void FollowParent(pid_t parent);
  static void TellParentJoined();

 private:
  std::filesystem::path folder_;
  pid_t pid_ = 0;
  int output_ = -1;  // a pipe from its standard output
};

}  // namespace cuboid
