#include "server/etcd/records.h"

#include <mutex>
#include <vector>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "server/etcd/leadership.h"
#include "storage/data_folder.h"

namespace cuboid::etcd {
namespace {

using Batch = std::vector<Operation>;

// By default etcd takes 128 operations and 1.5 MiB in a request.
constexpr size_t kBatchOperations = 120;
constexpr size_t kBatchBytes = 1 << 20;
constexpr size_t kPieceBytes = 512 << 10;
constexpr size_t kLongestKeyBytes = 64 << 10;
// Between the key of a long record and the number of one of its later pieces. UTF-8 never has it.
constexpr char kPieceMark = '\xff';

// Such that etcd keeps them in order.
std::string Numbered(const std::string& key, size_t number) {
  constexpr size_t kOrigin = 1'000'000'000;
  return key + std::to_string(kOrigin + number);
}

// What replaces a record, however many pieces it had.
void AddOperations(const std::string& key, const std::optional<std::string>& value, Batch& out) {
  size_t pieces = 1;
  out.push_back(value ? Put(key, value->substr(0, kPieceBytes)) : Erase(key));
  for (; value && pieces * kPieceBytes < value->size(); ++pieces)
    out.push_back(
        Put(Numbered(key + kPieceMark, pieces), value->substr(pieces * kPieceBytes, kPieceBytes)));
  out.push_back(Erase(Numbered(key + kPieceMark, pieces), EndOf(key + kPieceMark + '1')));
}

std::vector<Batch> InBatches(Batch operations) {
  std::vector<Batch> batches(1);
  size_t bytes = 0;
  for (Operation& operation : operations) {
    bytes += operation.ByteSizeLong();
    if (batches.back().size() == kBatchOperations || bytes > kBatchBytes) {
      batches.emplace_back();
      bytes = operation.ByteSizeLong();
    }
    batches.back().push_back(std::move(operation));
  }
  return batches;
}

// A commit that is too large for one transaction is first written whole to a journal. Sealing the
// journal commits it, and whoever finds a sealed one carries it out.
class Records final : public RecordStore {
 public:
  explicit Records(Leadership& term)
      : leadership_(term),
        catalog_(term.Key("catalog/")),
        journal_(term.Key("journal/")),
        seal_(term.Key("sealed")) {
    ClaimFormat();
    ApplyJournal();
  }

  std::map<std::string, std::string> Read(std::string_view prefix) const override {
    std::map<std::string, std::string> records;
    for (const auto& [key, piece] : leadership_.Read(catalog_ + std::string(prefix)))
      records[key.substr(0, key.find(kPieceMark))] += piece;
    return records;
  }

  void Commit(const Changes& changes) override {
    Batch operations;
    for (const auto& [key, value] : changes) {
      if (key.size() <= kLongestKeyBytes) {
        AddOperations(catalog_ + key, value, operations);
      } else if (value) {
        throw Error(ErrorCode::kLimit,
                    "a name of 64 KiB or more is too long for a catalog in etcd");
      }
    }
    const std::vector<Batch> batches = InBatches(std::move(operations));

    const std::scoped_lock lock(mutex_);
    if (journal_in_use_) ApplyJournal();
    if (batches.size() == 1 && TryToWrite(batches.front())) return;
    journal_in_use_ = true;
    for (size_t n = 0; n < batches.size(); ++n) {
      Transaction page;
      page.mutable_if_met()->Add(batches[n].begin(), batches[n].end());
      leadership_.Write({{Put(Numbered(journal_, n), page.SerializeAsString())}});
    }
    leadership_.Write({{Put(seal_, "")}});
    ApplyJournal();
  }

  void RequireOwnership() const override { leadership_.RequireLasting(); }

 private:
  // Marks a new or older catalog with this release's format, so that no older release leads again.
  void ClaimFormat() {
    const std::string key = leadership_.Key("format");
    if (const std::map<std::string, std::string> found = leadership_.Read(key);
        found.contains("")) {
      const int version = ParseNumber<int>(found.at("")).value_or(0);
      if (version < 1) {
        throw Error(ErrorCode::kStorage, Format("{} in etcd is not Cuboid's, or is damaged", key),
                    "choose another --etcd-prefix");
      }
      RequireReadableFormat("the catalog in etcd", version);
      if (version == kFormatVersion) return;
    }
    leadership_.Write({{Put(key, std::to_string(kFormatVersion))}});
  }

  // False if this etcd takes less at once than most do.
  bool TryToWrite(std::span<const Operation> operations) {
    try {
      leadership_.Write(operations);
      return true;
    } catch (const TooLarge&) {
      if (operations.size() <= 1) throw;
      return false;
    }
  }

  void WriteInParts(std::span<const Operation> operations) {
    if (TryToWrite(operations)) return;
    WriteInParts(operations.first(operations.size() / 2));
    WriteInParts(operations.subspan(operations.size() / 2));
  }

  // Carries out the journal if it is sealed, and empties it.
  void ApplyJournal() {
    leadership_.Write({});  // after which no seal can arrive late
    if (leadership_.Read(seal_).contains("")) {
      for (const auto& [number, bytes] : leadership_.Read(journal_)) {
        Transaction page;
        if (!page.ParseFromString(bytes))
          throw Error(ErrorCode::kStorage, Format("{}{} in etcd is damaged", journal_, number));
        WriteInParts(Batch(page.if_met().begin(), page.if_met().end()));
      }
    }
    leadership_.Write({{Erase(seal_), Erase(journal_, EndOf(journal_))}});
    journal_in_use_ = false;
  }

  Leadership& leadership_;
  const std::string catalog_;
  const std::string journal_;
  const std::string seal_;
  std::mutex mutex_;
  bool journal_in_use_ = false;
};

}  // namespace

std::unique_ptr<RecordStore> OpenRecords(Leadership& term) {
  return std::make_unique<Records>(term);
}

}  // namespace cuboid::etcd
