#include "server/session/database.h"

#include "core/base/error.h"
#include "core/base/string_format.h"

namespace cuboid {
namespace {

// The catalog is made before any worker, so workers without one mean that it has been lost.
std::unique_ptr<Catalog> OpenLocalCatalog(const DataFolder& folder,
                                          const std::filesystem::path& workers,
                                          bool accepts_data_loss) {
  const std::filesystem::path catalog = folder.path() / "catalog";
  if ((!std::filesystem::exists(catalog) || std::filesystem::is_empty(catalog)) &&
      !std::filesystem::is_empty(workers)) {
    throw Error(ErrorCode::kStorage,
                Format("the database is damaged: {} is missing", catalog.string()));
  }
  const auto open = accepts_data_loss ? SalvageRocksDb : OpenRocksDb;
  try {
    return std::make_unique<Catalog>(LocalRecords(open(folder.Subfolder("catalog"))));
  } catch (const DamagedValue& damage) {
    throw Error(damage.code(), damage.what(),
                accepts_data_loss
                    ? "restore a backup in a new folder"
                    : "restore a backup in a new folder; to go on with what came before the "
                      "damage, copy this one and open it once with --accept-data-loss");
  }
}

std::shared_ptr<Catalog> OpenCatalog(const DataFolder& folder, const std::filesystem::path& workers,
                                     const DatabaseOptions& options) {
  const std::shared_ptr<Catalog> catalog =
      options.catalog ? options.catalog
                      : OpenLocalCatalog(folder, workers, options.accepts_data_loss);
  if (options.replicas) catalog->SetReplicas(*options.replicas);
  return catalog;
}

}  // namespace

DataFolder Database::Claim(const std::filesystem::path& folder, bool holds_catalog) {
  return {folder, holds_catalog ? "database" : "coordinator", {"catalog", "transfers", "workers"}};
}

Database::Database(const std::filesystem::path& folder, const DatabaseOptions& options)
    : file_roots_(options.file_roots),
      file_threads_(options.file_threads),
      max_connections_(options.max_connections),
      temporary_(options.temporary),
      folder_(Claim(folder, /*holds_catalog=*/!options.catalog)),
      workers_folder_(folder_.Subfolder("workers")),
      transfers_folder_(folder_.Subfolder("transfers")),
      catalog_(OpenCatalog(folder_, workers_folder_, options)),
      versions_(catalog_->epoch()),
      watermarks_(*catalog_, versions_, options.accepts_data_loss),
      membership_(*catalog_, versions_, watermarks_, *options.runtime, options.worker_timeout,
                  options.network),
      matrices_(*catalog_, membership_, options.temporary),
      label_cache_(options.label_cache_bytes, *options.runtime),
      relational_engine_(LazyRelationalEngine(
          {options.query_memory_bytes, options.file_threads, transfers_folder_ / "query-spill"})) {
  folder_.Upgrade();  // only now, so that one with a damaged catalog keeps its format
  for (const auto& leftover : std::filesystem::directory_iterator(transfers_folder_)) {
    std::filesystem::remove_all(leftover);
  }
}

void Database::RequireCurrentCatalog() const {
  catalog_->RequireOwnership();
  watermarks_.RequireCurrentCatalog();
}

}  // namespace cuboid
