#include "server/transfer/table_writer.h"

#include <algorithm>
#include <memory>
#include <ranges>
#include <string>
#include <utility>

#include "proto/records.h"
#include "server/cluster/replicator.h"
#include "server/transfer/pipelined.h"

namespace cuboid {
namespace {

// A group that is less full than this costs hardly more to write than a row does.
constexpr double kAlwaysAbsorbed = 1.0 / 512;
constexpr size_t kMostTableAncestors = 256;

std::map<VersionId, int64_t> BytesInEachVersion(const Matrix& table) {
  std::map<VersionId, int64_t> bytes;
  for (const BlockEntry& block : table.blocks) bytes[block.object.id.version] += block.bytes;
  return bytes;
}

ColumnVector DecodedAgain(ColumnEncoder& encoder, Column::Type type, int64_t rows) {
  return ColumnBlock(std::make_shared<const std::string>(encoder.Finish()), type, rows).Decode();
}

}  // namespace

TableWriter::TableWriter(TableReaderPtr original, RowGroupLimits limits, int copies,
                         RetryRunner retry_runner)
    : original_(std::move(original)),
      limits_(limits),
      copies_(copies),
      retry_runner_(std::move(retry_runner)),
      width_(original_->columns().size()),
      next_{.type = original_->table()->type,
            .pin = retry_runner_.membership().versions().Create(),
            .table = original_->table()->table},
      added_(original_->columns()) {}

double TableWriter::Fullness(int64_t rows, int64_t bytes) const {
  return std::max(Real(rows) / Real(limits_.rows), Real(bytes) / Real(limits_.bytes));
}

void TableWriter::Keep(const RowGroup& group) {
  Flush();
  next_.blocks.insert(next_.blocks.end(), group.blocks.begin(), group.blocks.end());
}

void TableWriter::Keep(const RowGroup& group, Range rows, std::span<const size_t> columns,
                       std::vector<ColumnEncoder> values) {
  if (rows.size() == group.rows()) {
    Keep(group);
    const size_t first = next_.blocks.size() - width_;
    ForEach(columns.size(), [&](size_t n) { Put(first + columns[n], values[n].Finish()); });
    return;
  }
  Flush();
  ForEach(width_, [&, first = AddGroup(rows.size())](size_t column) {
    if (const auto set = std::ranges::find(columns, column); set != columns.end()) {
      Put(first + column, values[set - columns.begin()].Finish());
      return;
    }
    ColumnVector old;
    original_->Fetch(group.blocks[column]).Decode(rows, old);
    ColumnEncoder encoder(original_->columns()[column].type);
    encoder.Add(old, {0, rows.size()});
    Put(first + column, encoder.Finish());
  });
}

void TableWriter::Add(const Batch& batch, Range rows) {
  while (!rows.empty()) {
    if (Fullness(added_.rows(), added_.bytes()) >= 1) Flush();
    const Range room{rows.begin, std::min(rows.end, rows.begin + limits_.rows - added_.rows())};
    rows.begin = added_.Add(batch.columns, room, limits_.bytes).begin;
  }
}

std::vector<BlockEntry> TableWriter::TakeAbsorbed() {
  double fullness = Fullness(added_.rows(), added_.bytes());
  size_t kept = next_.blocks.size();
  for (; kept > 0; kept -= width_) {
    const RowGroup last{std::span(next_.blocks).subspan(kept - width_, width_)};
    // The name of a block that it has written cannot be given to another.
    if (last.blocks.front().object.id.version == *next_.pin) break;
    const double its = Fullness(last.rows(), last.DecodedBytes(*next_.table));
    if (its >= std::clamp(2 * fullness, kAlwaysAbsorbed, 0.5) || fullness + its > 2) break;
    fullness += its;
  }
  const std::span absorbed = std::span(next_.blocks).subspan(kept);
  std::vector<BlockEntry> blocks(absorbed.begin(), absorbed.end());
  next_.blocks.resize(kept);
  return blocks;
}

void TableWriter::Flush() {
  const int64_t added_rows = added_.rows();
  if (added_rows == 0) return;
  const std::vector<BlockEntry> absorbed = TakeAbsorbed();
  int64_t rows = added_rows;
  for (size_t n = 0; n < absorbed.size(); n += width_) rows += absorbed[n].cells;
  std::vector<ColumnEncoder> added = added_.Take();
  ForEach(width_, [&, first = AddGroup(rows)](size_t column) {
    if (absorbed.empty()) {
      Put(first + column, added[column].Finish());
      return;
    }
    const Column::Type type = original_->columns()[column].type;
    ColumnEncoder all(type);
    for (size_t n = column; n < absorbed.size(); n += width_)
      all.Add(original_->Fetch(absorbed[n]).Decode(), {0, absorbed[n].cells});
    all.Add(DecodedAgain(added[column], type, added_rows), {0, added_rows});
    Put(first + column, all.Finish());
  });
}

size_t TableWriter::AddGroup(int64_t rows) {
  const size_t first = next_.blocks.size();
  const int64_t key = first > 0 ? next_.blocks.back().object.id.row + next_.blocks.back().cells : 0;
  for (int64_t column = 0; column < next_.type.shape.cols; ++column)
    next_.blocks.push_back({{{*next_.pin, key, column}}, rows});
  return first;
}

void TableWriter::ForEach(size_t count, const std::function<void(size_t)>& transfer) {
  Pipelined(static_cast<int64_t>(count), retry_runner_.membership().runtime(), transfer);
}

void TableWriter::Put(size_t place, std::string_view bytes) {
  BlockEntry& block = next_.blocks[place];
  block.bytes = std::ssize(bytes);
  PlacedObject& object = block.object;
  object.id.version = *next_.pin;
  retry_runner_.Retry([&](const Attempt& attempt) {
    const Holders workers = attempt.view()->cluster.ids();
    object.holders =
        ChooseReplicaTargets({workers[place / width_ % workers.size()]}, workers, copies_);
    for (const WorkerId worker : object.holders) attempt.Put(object.id, BytesOf(bytes), worker);
    attempt.cancellation()();  // a worker that has restarted since does not have it
    attempt.membership().locations().AddEphemeral(object, object.holders);
  });
}

void TableWriter::CopyBlocksOf(const BytesByVersion& versions) {
  ForEach(next_.blocks.size(), [&](size_t place) {
    const BlockEntry& block = next_.blocks[place];
    if (versions.contains(block.object.id.version)) Put(place, original_->Fetch(block).bytes());
  });
}

void TableWriter::ChooseAncestors() {
  const Matrix& original = *original_->table();
  BytesByVersion shared = BytesInEachVersion(next_);
  shared.erase(*next_.pin);
  if (shared.empty()) return;
  // A version that it no longer shares any block with goes whole.
  int64_t superseded = original.superseded_bytes;
  for (const auto& [version, bytes] : BytesInEachVersion(original))
    superseded += shared.contains(version) ? bytes - shared.at(version) : 0;
  if (superseded >= next_.bytes()) {
    CopyBlocksOf(shared);
    return;
  }
  if (shared.size() >= kMostTableAncestors) {
    std::vector<std::pair<VersionId, int64_t>> smaller(shared.begin(), shared.end());
    std::ranges::stable_sort(smaller, {}, [](const auto& entry) { return entry.second; });
    smaller.resize(smaller.size() / 2);
    CopyBlocksOf({smaller.begin(), smaller.end()});
    for (const auto& [version, bytes] : smaller) shared.erase(version);
  }
  next_.superseded_bytes = superseded;
  for (const VersionId version : std::views::keys(shared))
    next_.ancestors.push_back(retry_runner_.membership().versions().Adopt(version));
}

std::optional<Batch> TableWriter::TakeIfUnsent() {
  if (!next_.blocks.empty()) return std::nullopt;
  retry_runner_.membership().versions().NoteSize(next_);
  Batch batch{added_.rows(), std::vector<ColumnVector>(width_)};
  std::vector<ColumnEncoder> added = added_.Take();
  for (size_t n = 0; batch.rows > 0 && n < width_; ++n)
    batch.columns[n] = DecodedAgain(added[n], original_->columns()[n].type, batch.rows);
  return batch;
}

MatrixPtr TableWriter::Finish() && {
  Flush();
  ChooseAncestors();
  next_.type.shape.rows = 0;
  for (size_t n = 0; n < next_.blocks.size(); n += width_)
    next_.type.shape.rows += next_.blocks[n].cells;
  return std::make_shared<const Matrix>(std::move(next_));
}

}  // namespace cuboid
