#include "app/coordinator.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <string>

#include "app/resources.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "net/worker_service.h"
#include "server/api/services.h"
#include "server/catalog/expiry.h"
#include "server/catalog/replication_manager.h"
#include "server/catalog/scrubber.h"
#include "server/changes/compactor.h"

namespace cuboid {
namespace {

std::filesystem::path WorkerFolder(const Database& database, int n) {
  return database.workers_folder() / std::to_string(n);
}

int CountWorkerFolders(const Database& database) {
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(database.workers_folder())) {
    count =
        std::max(count, ParseNumber<uint16_t>(entry.path().filename().string()).value_or(0) + 1);
  }
  return count;
}

// The workers on this machine mostly wait while a file is read or written, so it gets all of
// theirs.
int FileThreads(const Options& options) {
  const int workers = std::max(options.workers.value_or(1), 1);
  return WorkerOptionsFor({}, options, workers).threads * workers;
}

int64_t LabelCacheBytes(const Options& options) {
  constexpr int64_t kMostBytes = 256 << 20;
  const int workers = std::max(options.workers.value_or(1), 1);
  return std::min(WorkerOptionsFor({}, options, workers).memory_bytes / 16, kMostBytes);
}

int64_t QueryMemoryBytes(const Options& options) {
  constexpr int64_t kLeastBytes = 64 << 20;
  const int workers = std::max(options.workers.value_or(1), 1);
  return std::max(WorkerOptionsFor({}, options, workers).memory_bytes / 4, kLeastBytes);
}

// Each client takes a descriptor, and must leave enough for the stores, the workers and files.
int MostConnections(const Options& options) {
  const int64_t reserved = int64_t{3} * KeyValueStore::MostOpenFiles();
  const int64_t descriptors = sysconf(_SC_OPEN_MAX);
  return static_cast<int>(std::min<int64_t>(options.max_connections,
                                            std::max(descriptors / 2, descriptors - reserved)));
}

OwnShell OwnShellOf(const Options& options) {
  if (options.role != Options::Role::kShell) return OwnShell::kNone;
  // A person at the prompt has been told in the greeting.
  return options.temporary && !options.shell.IsInteractive() ? OwnShell::kScriptOnTemporaryDatabase
                                                             : OwnShell::kPresent;
}

}  // namespace

Coordinator::Coordinator(const Options& options, std::shared_ptr<Catalog> catalog,
                         const std::function<void()>& vacate)
    : database_(*options.data,
                {options.replicas, FileThreads(options), options.file_roots, options.temporary,
                 std::chrono::milliseconds(std::llround(1000 * options.worker_timeout_seconds)),
                 MostConnections(options), options.network, std::move(catalog),
                 options.accepts_data_loss, LabelCacheBytes(options), QueryMemoryBytes(options)}) {
  vacate();
  const int remembered = CountWorkerFolders(database_);
  if (!options.workers && remembered <= 1) {
    StartOwnWorker(options);
  } else {
    StartProcesses(options,
                   options.workers == 0 ? 0 : std::max(remembered, options.workers.value_or(0)));
  }
  compaction_ =
      std::jthread([this](const std::stop_token& stop) { Compactor(database_).Serve(stop); });
  expiry_ = std::jthread([this](const std::stop_token& stop) {
    ServeExpiry(database_.membership(), database_.matrices(), stop);
  });
  if (options.temporary) return;
  replication_ = std::jthread([this](const std::stop_token& stop) {
    ReplicationManager(database_.membership(), database_.matrices()).Serve(stop);
  });
  const Scrubber::Seconds interval(options.check_interval_seconds);
  if (options.role != Options::Role::kServer || options.serves_parent || interval.count() == 0)
    return;
  scrubbing_ = std::jthread([this, interval](const std::stop_token& stop) {
    Scrubber(database_.membership(), database_.matrices(), database_.catalog(),
             database_.check_totals())
        .Serve(interval, stop);
  });
}

// Our own workers go first, or they would complain of the lost coordinator. The others leave with
// the endpoint, which their heartbeats pass through.
void Coordinator::Stop() {
  expiry_.request_stop();
  replication_.request_stop();
  scrubbing_.request_stop();
  compaction_.request_stop();
  for (const WorkerProcess& process : processes_) process.AskToStop();
  processes_.clear();
  endpoint_.reset();
}

void Coordinator::StartOwnWorker(const Options& options) {
  Membership& membership = database_.membership();
  own_worker_ = std::make_shared<Worker>(WorkerOptionsFor(WorkerFolder(database_, 0), options, 1));
  if (!own_worker_->identity()) own_worker_->Enroll(membership.Enroll());
  endpoint_.emplace(
      options.listen, options.credentials,
      std::vector{MakeClientService(database_, options.credentials, OwnShellOf(options)),
                  MakeMembershipService(database_, options.credentials),
                  MakeWorkerService(*own_worker_, own_worker_->memory(), options.credentials,
                                    own_worker_->fence())});
  const std::optional<Address>& address = endpoint_->address();
  membership.Admit(*own_worker_->identity(),
                   address ? options.Advertised(*address).text() : "in-process", own_worker_);
}

void Coordinator::StartProcesses(const Options& options, int count) {
  endpoint_.emplace(
      options.listen.value_or(Address{"127.0.0.1", 0}), options.credentials,
      std::vector{MakeClientService(database_, options.credentials, OwnShellOf(options)),
                  MakeMembershipService(database_, options.credentials)});
  const bool logs = options.role == Options::Role::kServer && !options.serves_parent;
  for (int n = 0; n < count; ++n) {
    processes_.emplace_back(WorkerOptionsFor(WorkerFolder(database_, n), options, count),
                            *endpoint_->address(),
                            logs ? std::optional(options.log_format) : std::nullopt);
  }
  std::vector<std::string> failed;
  for (const WorkerProcess& process : processes_) {
    if (!process.WaitUntilJoined()) failed.push_back(process.folder().string());
  }
  database_.RequireCurrentCatalog();
  if (failed.empty()) return;
  const std::string failure = Format("the worker for {} did not start", Joined(failed, " and "));
  if (std::ssize(failed) == count) throw Error(ErrorCode::kUnavailable, failure);
  std::cerr << Format("warning: {}; going on with the others\n", Printable(failure));
}

}  // namespace cuboid
