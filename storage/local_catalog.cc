#include <charconv>
#include <mutex>

#include "core/entropy.h"
#include "core/error.h"
#include "core/format.h"
#include "core/text.h"
#include "storage/catalog.h"
#include "storage/key_value_store.h"

namespace cuboid {
namespace {

constexpr const char* kDatabaseKey = "database";
constexpr const char* kEpochKey = "epoch";
constexpr const char* kWorkersKey = "workers";
constexpr std::string_view kRetiredPrefix = "retired/";
constexpr std::string_view kMatrixPrefix = "matrix/";
constexpr std::string_view kProcedurePrefix = "procedure/";

class LocalCatalog final : public Catalog {
 public:
  explicit LocalCatalog(std::unique_ptr<KeyValueStore> store)
      : store_(std::move(store)),
        database_id_(Number(kDatabaseKey).value_or(FreshRandomBits())),
        epoch_(Number(kEpochKey).value_or(0) + 1) {
    store_->Commit(
        {{kDatabaseKey, std::to_string(database_id_)}, {kEpochKey, std::to_string(epoch_)}});
  }

  uint64_t database_id() const override { return database_id_; }
  uint64_t epoch() const override { return epoch_; }

  WorkerId worker_count() const override {
    return static_cast<WorkerId>(Number(kWorkersKey).value_or(0));
  }

  WorkerId EnrollWorker() override {
    const std::scoped_lock lock(enrollment_);
    const WorkerId worker = worker_count();
    store_->Commit({{kWorkersKey, std::to_string(worker + 1)}});
    return worker;
  }

  std::set<WorkerId> Retired() const override {
    std::set<WorkerId> workers;
    for (const auto& [number, empty] : Under<bool>(kRetiredPrefix, [](auto) { return true; }))
      workers.insert(ParseNumber<WorkerId>(number).value_or(-1));
    return workers;
  }

  void SetRetired(WorkerId worker, bool retired) override {
    store_->Commit({{Format("{}{}", kRetiredPrefix, worker),
                     retired ? std::optional<std::string>("") : std::nullopt}});
  }

  std::map<std::string, CatalogEntry> Entries() const override {
    return Under<CatalogEntry>(kMatrixPrefix, DecodeCatalogEntry);
  }

  std::map<std::string, std::string> Procedures() const override {
    return Under<std::string>(kProcedurePrefix, [](auto bytes) {
      return std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    });
  }

  void Commit(const Changes& changes) override {
    KeyValueStore::Changes encoded;
    for (const auto& [name, entry] : changes.matrices) {
      encoded[std::string(kMatrixPrefix) + name] =
          entry ? std::optional(Encode(*entry)) : std::nullopt;
    }
    for (const auto& [name, text] : changes.procedures)
      encoded[std::string(kProcedurePrefix) + name] = text;
    store_->Commit(encoded);
  }

 private:
  template <typename T>
  std::map<std::string, T> Under(std::string_view prefix, const auto& decode) const {
    std::map<std::string, T> records;
    auto key = store_->KeyFrom(prefix);
    while (key && key->starts_with(prefix)) {
      store_->Get(*key,
                  [&](auto bytes) { records.emplace(key->substr(prefix.size()), decode(bytes)); });
      key = store_->KeyFrom(*key + '\0');
    }
    return records;
  }

  std::optional<uint64_t> Number(std::string_view key) const {
    std::optional<uint64_t> number;
    store_->Get(key, [&](auto bytes) {
      const auto* digits = reinterpret_cast<const char*>(bytes.data());
      if (std::from_chars(digits, digits + bytes.size(), number.emplace()).ec != std::errc()) {
        throw Error(ErrorCode::kStorage, Format("the catalog's {} record is damaged", key));
      }
    });
    return number;
  }

  std::unique_ptr<KeyValueStore> store_;
  uint64_t database_id_;
  uint64_t epoch_;
  std::mutex enrollment_;
};

}  // namespace

std::unique_ptr<Catalog> OpenLocalCatalog(std::unique_ptr<KeyValueStore> store) {
  return std::make_unique<LocalCatalog>(std::move(store));
}

}  // namespace cuboid
