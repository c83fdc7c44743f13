#include "storage/catalog.h"

#include <algorithm>

#include "core/base/entropy.h"
#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid {
namespace {

constexpr const char* kDatabaseKey = "database";
constexpr const char* kEpochKey = "epoch";
constexpr const char* kWorkersKey = "workers";
constexpr const char* kReplicasKey = "replicas";
constexpr const char* kWatermarksKey = "watermarks";
constexpr const char* kRetiredPrefix = "retired/";
constexpr const char* kMatrixPrefix = "matrix/";
constexpr const char* kProcedurePrefix = "procedure/";
constexpr const char* kHistoryPrefix = "history/";

std::string VersionPrefix(uint64_t history) { return Format("version/{}/", history); }

template <typename Record>
std::optional<std::string> EncodeIfAny(const std::optional<Record>& record) {
  return record ? std::optional(Encode(*record)) : std::nullopt;
}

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
  RecordStore::Changes opening{{kDatabaseKey, std::to_string(database_id_)},
                               {kEpochKey, std::to_string(epoch_)}};
  if (records_->Read(kWatermarksKey).empty()) {
    // Release 0.1 kept none. Its catalog vouches for the epochs that it has counted.
    Watermarks watermarks;
    for (WorkerId worker = 0; worker < worker_count_; ++worker)
      watermarks[worker].committed = epoch_ << kBitsBelowEpoch;
    opening[kWatermarksKey] = Encode(watermarks);
  }
  records_->Commit(opening);
}

void Catalog::CatchUp(uint64_t epoch, WorkerId worker) {
  const std::scoped_lock lock(enrollment_);
  const uint64_t known = NumberIn<uint64_t>(*records_, kEpochKey).value();
  const WorkerId count = std::max(worker_count_.load(), worker + 1);
  records_->Commit(
      {{kEpochKey, std::to_string(std::max(known, epoch))}, {kWorkersKey, std::to_string(count)}});
  worker_count_ = count;
}

int Catalog::Replicas() const { return NumberIn<int>(*records_, kReplicasKey).value_or(1); }

void Catalog::SetReplicas(int replicas) {
  if (replicas != Replicas()) records_->Commit({{kReplicasKey, std::to_string(replicas)}});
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

Watermarks Catalog::WorkerWatermarks() const {
  return DecodeWatermarks(BytesOf(records_->Read(kWatermarksKey).at("")));
}

std::map<std::string, CatalogEntry> Catalog::Entries() const {
  std::map<std::string, CatalogEntry> entries;
  for (const auto& [name, record] : records_->Read(kMatrixPrefix))
    entries.emplace(name, DecodeCatalogEntry(BytesOf(record)));
  return entries;
}

std::map<std::string, HistoryEntry> Catalog::Histories() const {
  std::map<std::string, HistoryEntry> histories;
  for (const auto& [name, record] : records_->Read(kHistoryPrefix))
    histories.emplace(name, DecodeHistoryEntry(BytesOf(record)));
  return histories;
}

std::vector<CatalogEntry> Catalog::OldVersions(uint64_t history) const {
  std::vector<CatalogEntry> entries;
  for (const auto& [number, record] : records_->Read(VersionPrefix(history)))
    entries.push_back(DecodeCatalogEntry(BytesOf(record)));
  return entries;
}

std::map<std::string, std::string> Catalog::Procedures() const {
  return records_->Read(kProcedurePrefix);
}

void Catalog::Commit(const Changes& changes) {
  RecordStore::Changes encoded;
  for (const auto& [name, entry] : changes.matrices)
    encoded[kMatrixPrefix + name] = EncodeIfAny(entry);
  for (const auto& [name, history] : changes.histories)
    encoded[kHistoryPrefix + name] = EncodeIfAny(history);
  for (const auto& [version, entry] : changes.old_versions)
    encoded[Format("{}{:016}", VersionPrefix(version.first), version.second)] = EncodeIfAny(entry);
  for (const auto& [name, text] : changes.procedures) encoded[kProcedurePrefix + name] = text;
  if (changes.watermarks) encoded[kWatermarksKey] = Encode(*changes.watermarks);
  records_->Commit(encoded);
}

}  // namespace cuboid
