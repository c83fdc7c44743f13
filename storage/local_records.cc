#include "storage/record_store.h"

namespace cuboid {
namespace {

class LocalRecordStore final : public RecordStore {
 public:
  explicit LocalRecordStore(std::unique_ptr<KeyValueStore> store) : store_(std::move(store)) {}

  std::map<std::string, std::string> Read(std::string_view prefix) const override {
    std::map<std::string, std::string> records;
    auto key = store_->KeyFrom(prefix);
    while (key && key->starts_with(prefix)) {
      store_->Get(*key, [&](auto bytes) {
        records[key->substr(prefix.size())].assign(reinterpret_cast<const char*>(bytes.data()),
                                                   bytes.size());
      });
      key = store_->KeyFrom(*key + '\0');
    }
    return records;
  }

  void Commit(const Changes& changes) override { store_->Commit(changes); }

  void RequireOwnership() const override {}  // the lock on the folder sees to that

  std::optional<StoreFault> CheckFiles() override { return store_->CheckFiles(); }

 private:
  std::unique_ptr<KeyValueStore> store_;
};

}  // namespace

std::unique_ptr<RecordStore> LocalRecords(std::unique_ptr<KeyValueStore> store) {
  return std::make_unique<LocalRecordStore>(std::move(store));
}

}  // namespace cuboid
