#include "storage/catalog.h"

#include "core/entropy.h"
#include "core/error.h"
#include "core/format.h"
#include "core/text.h"

namespace cuboid {
namespace {

constexpr const char* kDatabaseKey = "database";
constexpr const char* kEpochKey = "epoch";
constexpr const char* kWorkersKey = "workers";
constexpr const char* kRetiredPrefix = "retired/";
constexpr const char* kMatrixPrefix = "matrix/";
constexpr const char* kProcedurePrefix = "procedure/";

template <typename Number>
std::optional<Number> NumberIn(const RecordStore& records, std::string_view key) {
  const std::map<std::string, std::string> found = records.Read(key);
  if (!found.contains("")) return std::nullopt;
  if (const auto number = ParseNumber<Number>(found.at(""))) return number;
  throw Error(ErrorCode::kStorage, Format("the catalog's {} record is damaged", key));
}

}  // namespace

Catalog::Catalog(std::unique_ptr<RecordStore> records)
    : records_(std::move(records)),
      database_id_(NumberIn<uint64_t>(*records_, kDatabaseKey).value_or(FreshRandomBits())),
      epoch_(NumberIn<uint64_t>(*records_, kEpochKey).value_or(0) + 1),
      worker_count_(NumberIn<WorkerId>(*records_, kWorkersKey).value_or(0)) {
  records_->Commit(
      {{kDatabaseKey, std::to_string(database_id_)}, {kEpochKey, std::to_string(epoch_)}});
}

WorkerId Catalog::EnrollWorker() {
  const std::scoped_lock lock(enrollment_);
  records_->Commit({{kWorkersKey, std::to_string(worker_count_ + 1)}});
  return worker_count_++;
}

std::set<WorkerId> Catalog::Retired() const {
  std::set<WorkerId> workers;
  for (const auto& [number, empty] : records_->Read(kRetiredPrefix))
    workers.insert(ParseNumber<WorkerId>(number).value_or(-1));
  return workers;
}

void Catalog::SetRetired(WorkerId worker, bool retired) {
  records_->Commit({{Format("{}{}", kRetiredPrefix, worker),
                     retired ? std::optional<std::string>("") : std::nullopt}});
}

std::map<std::string, CatalogEntry> Catalog::Entries() const {
  std::map<std::string, CatalogEntry> entries;
  for (const auto& [name, record] : records_->Read(kMatrixPrefix))
    entries.emplace(name, DecodeCatalogEntry(BytesOf(record)));
  return entries;
}

std::map<std::string, std::string> Catalog::Procedures() const {
  return records_->Read(kProcedurePrefix);
}

void Catalog::Commit(const Changes& changes) {
  RecordStore::Changes encoded;
  for (const auto& [name, entry] : changes.matrices)
    encoded[kMatrixPrefix + name] = entry ? std::optional(Encode(*entry)) : std::nullopt;
  for (const auto& [name, text] : changes.procedures) encoded[kProcedurePrefix + name] = text;
  records_->Commit(encoded);
}

}  // namespace cuboid
