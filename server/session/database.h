#pragma once

#include <atomic>
#include <filesystem>
#include <memory>
#include <optional>

#include "relational/engine.h"
#include "server/catalog/integrity_check.h"
#include "server/catalog/matrix_store.h"
#include "server/cluster/membership.h"
#include "server/cluster/versions.h"
#include "server/execution/memory_admission.h"
#include "server/session/file_roots.h"
#include "server/session/query_list.h"
#include "server/transfer/label_cache.h"
#include "storage/catalog.h"
#include "storage/data_folder.h"

namespace cuboid {

struct DatabaseOptions {
  std::optional<int> replicas;  // of new matrices, from now on
  int file_threads = 1;         // that read or write one file, or run queries
  std::vector<std::filesystem::path> file_roots;
  bool temporary = false;  // it will never be opened again, so nothing need be made durable
  std::chrono::milliseconds worker_timeout{10'000};
  int max_connections = 1024;
  Network network;
  // By default the one in the folder.
  std::shared_ptr<Catalog> catalog;
  bool accepts_data_loss = false;  // of a damaged catalog, or of an old copy of any folder
  int64_t label_cache_bytes = 16 << 20;
  int64_t query_memory_bytes = 64 << 20;  // for joins, groups and sorts
  Runtime* runtime = &Runtime::Real();    // which a simulation replaces
};

// What all connections to a coordinator share.
class Database {
 public:
  // Opens the database in `folder`, or creates it.
  Database(const std::filesystem::path& folder, const DatabaseOptions& options);
  // Locks the folder as that does, and refuses one of the wrong kind.
  static DataFolder Claim(const std::filesystem::path& folder, bool holds_catalog);

  const Catalog& catalog() const { return *catalog_; }
  // Throws if what the catalog says may be out of date.
  void RequireCurrentCatalog() const;
  Versions& versions() { return versions_; }
  Membership& membership() { return membership_; }
  MatrixStore& matrices() { return matrices_; }
  LabelCache& label_cache() { return label_cache_; }
  RelationalEngine& relational_engine() { return *relational_engine_; }
  QueryList& queries() { return queries_; }
  MemoryAdmission& memory() { return memory_; }
  CheckTotals& check_totals() { return check_totals_; }
  // Of the stages so far that unopened GPUs might have run.
  std::atomic<double>& seconds_without_gpus() { return seconds_without_gpus_; }
  const FileRoots& file_roots() const { return file_roots_; }
  int file_threads() const { return file_threads_; }
  int max_connections() const { return max_connections_; }
  bool temporary() const { return temporary_; }

  // Holds a folder for each worker that the coordinator starts itself.
  const std::filesystem::path& workers_folder() const { return workers_folder_; }
  // For files on their way from or to a client. It is emptied when the database is opened.
  const std::filesystem::path& transfers_folder() const { return transfers_folder_; }

 private:
  FileRoots file_roots_;
  int file_threads_;
  int max_connections_;
  bool temporary_;
  DataFolder folder_;
  std::filesystem::path workers_folder_;
  std::filesystem::path transfers_folder_;
  std::shared_ptr<Catalog> catalog_;
  Versions versions_;
  WatermarkTable watermarks_;
  Membership membership_;
  MatrixStore matrices_;
  LabelCache label_cache_;
  std::unique_ptr<RelationalEngine> relational_engine_;
  QueryList queries_;
  MemoryAdmission memory_;
  CheckTotals check_totals_;
  std::atomic<double> seconds_without_gpus_ = 0;
};

}  // namespace cuboid
