#include "tests/unit/server/memory_disk.h"

#include <utility>

#include "proto/records.h"

namespace cuboid {

class MemoryDisk::Store final : public KeyValueStore {
 public:
  explicit Store(MemoryDisk& disk) : disk_(disk), crashes_(disk.crashes_), values_(disk.durable_) {}

  bool Get(std::string_view key, const std::function<void(Bytes)>& read) const override {
    const auto found = values_.find(key);
    if (found != values_.end()) read(BytesOf(found->second));
    return found != values_.end();
  }

  std::optional<std::string> KeyFrom(std::string_view key) const override {
    const auto found = values_.lower_bound(key);
    return found != values_.end() ? std::optional(found->first) : std::nullopt;
  }

  void Scan(std::string_view prefix,
            const std::function<void(std::string_view, Bytes)>& visit) const override {
    for (auto entry = values_.lower_bound(prefix);
         entry != values_.end() && entry->first.starts_with(prefix); ++entry)
      visit(entry->first, BytesOf(entry->second));
  }

  void Commit(const Changes& changes) override {
    RequirePower();
    const std::optional<bool> failure = std::exchange(disk_.next_failure_, std::nullopt);
    if (failure.value_or(true)) {
      Apply(std::exchange(deletions_, {}), disk_.durable_);
      Apply(changes, disk_.durable_);
    }
    if (failure) throw Error(ErrorCode::kStorage, "the disk has failed");
    Apply(changes, values_);
  }

  void Delete(std::span<const std::string> keys) override {
    for (const std::string& key : keys) {
      values_.erase(key);
      deletions_[key] = std::nullopt;
    }
  }

  void Reclaim() override {}
  void AwaitReclaimed() const override {}
  void EmptyCaches() const override {}
  std::optional<StoreFault> CheckFiles() override { return std::nullopt; }
  int64_t disk_bytes() const override { return 0; }

 private:
  using Values = decltype(MemoryDisk::durable_);

  static void Apply(const Changes& changes, Values& values) {
    for (const auto& [key, value] : changes) {
      values.erase(key);
      if (value) values[key] = *value;
    }
  }

  void RequirePower() const {
    if (disk_.crashes_ != crashes_) throw Error(ErrorCode::kStorage, "the process has ended");
  }

  MemoryDisk& disk_;
  int64_t crashes_;
  Values values_;
  Changes deletions_;  // since the last commit
};

std::unique_ptr<KeyValueStore> MemoryDisk::Open() { return std::make_unique<Store>(*this); }

}  // namespace cuboid
