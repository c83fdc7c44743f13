#include "proto/records.h"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <chrono>
#include <limits>
#include <memory>
#include <tuple>
#include <utility>

#include "core/base/bounds.h"
#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "core/data/label_page.h"
#include "core/data/row_group.h"
#include "cuboid/internal/objects.pb.h"
#include "proto/convert.h"

namespace cuboid {
namespace {

constexpr size_t kMaxRecordBytes = std::numeric_limits<int>::max();

template <typename Message>
Message Parse(std::span<const std::byte> bytes, std::string_view what) {
  Message message;
  if (bytes.size() > kMaxRecordBytes ||
      !message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    throw Error(ErrorCode::kStorage, Format("{} is damaged", what));
  }
  return message;
}

void RequireRecordSize(size_t bytes, std::string_view what) {
  if (bytes <= kMaxRecordBytes) return;
  throw Error(ErrorCode::kLimit, Format("{} would take {}, and the limit is 2 GiB", what,
                                        FormatBytes(static_cast<int64_t>(bytes))));
}

std::string Serialize(const google::protobuf::MessageLite& message, std::string_view what) {
  RequireRecordSize(message.ByteSizeLong(), what);
  return message.SerializeAsString();
}

void Fill(internal::PlacedObject& out, const PlacedObject& object) {
  *out.mutable_id() = ToProto(object.id);
  out.mutable_holders()->Assign(object.holders.begin(), object.holders.end());
}

PlacedObject Read(const internal::PlacedObject& object) {
  return {FromProto(object.id()), {object.holders().begin(), object.holders().end()}};
}

void Fill(internal::CatalogEntry::LabelSegment& out, const LabelSegment& segment) {
  out.set_labels(segment.size);
  if (segment.form == LabelSegment::Form::kInline) {
    out.set_page(*segment.page);
    return;
  }
  out.set_page_labels(segment.page_labels);
  out.set_ascending(segment.form == LabelSegment::Form::kAscending);
  out.set_version(segment.version);
  for (const auto& [objects, holders] : segment.runs) {
    auto& run = *out.add_runs();
    run.set_objects(objects);
    run.mutable_holders()->Assign(holders.begin(), holders.end());
  }
}

LabelSegment Read(const internal::CatalogEntry::LabelSegment& in) {
  using enum LabelSegment::Form;
  if (!in.page().empty()) {
    LabelSegment segment = LabelSegment::Unpaged(kInline, in.labels());
    segment.page = std::make_shared<const std::string>(in.page());
    return segment;
  }
  LabelSegment segment{.form = in.ascending() ? kAscending : kHashed,
                       .size = in.labels(),
                       .page_labels = in.page_labels(),
                       .version = in.version()};
  for (const auto& run : in.runs())
    segment.runs.push_back({run.objects(), {run.holders().begin(), run.holders().end()}});
  return segment;
}

void Fill(internal::CatalogEntry::LabelSet& out, const LabelSet& labels) {
  const auto& [hash, of_full_groups] = labels.digest;
  out.set_are_strings(labels.are_strings);
  if (labels.is_format1()) {
    out.set_hash_low(hash[0]);
    out.set_hash_high(hash[1]);
    Fill(*out.mutable_object(), labels.segments.front().Object(0));
    return;
  }
  out.set_xxh3_low(hash[0]);
  out.set_xxh3_high(hash[1]);
  out.set_full_groups_low(of_full_groups[0]);
  out.set_full_groups_high(of_full_groups[1]);
  out.set_record_bytes(labels.record_bytes);
  for (const LabelSegment& segment : labels.segments) Fill(*out.add_segments(), segment);
}

LabelSetPtr Read(const internal::CatalogEntry::LabelSet& in, int64_t length) {
  LabelSet labels{
      .digest = {{in.xxh3_low(), in.xxh3_high()}, {in.full_groups_low(), in.full_groups_high()}},
      .are_strings = in.are_strings(),
      .record_bytes = in.record_bytes()};
  for (const auto& segment : in.segments()) labels.segments.push_back(Read(segment));
  if (in.has_object()) {
    LabelSegment whole = LabelSegment::Unpaged(LabelSegment::Form::kFormat1, length);
    whole.version = in.object().id().version();
    whole.runs = {{1, Read(in.object()).holders}};
    labels.digest = {{in.hash_low(), in.hash_high()}};
    labels.segments = {std::move(whole)};
  }
  return labels.segments.empty() ? nullptr : std::make_shared<const LabelSet>(std::move(labels));
}

void Fill(internal::Stamp& out, const VersionStamp& stamp) {
  out.set_number(stamp.number);
  if (stamp.time) out.set_time(stamp.time->time_since_epoch().count());
  out.set_statement(stamp.statement);
}

VersionStamp Read(const internal::Stamp& in) {
  VersionStamp stamp{.number = in.number(), .statement = in.statement()};
  if (in.has_time()) stamp.time = Timestamp(std::chrono::microseconds(in.time()));
  return stamp;
}

// Null if it has no columns.
std::shared_ptr<const TableSchema> SchemaIn(const internal::CatalogEntry& in) {
  TableSchema schema;
  schema.columns.reserve(in.columns_size());
  for (const auto& column : in.columns()) {
    if (column.type() > static_cast<uint32_t>(Column::Type::kTimestamp) || !IsUtf8(column.name()))
      throw Error(ErrorCode::kStorage, "a catalog entry is damaged: a column is impossible");
    schema.columns.push_back({column.name(), static_cast<Column::Type>(column.type())});
  }
  return schema.columns.empty() ? nullptr : std::make_shared<const TableSchema>(std::move(schema));
}

// What is wrong with a record that could be parsed, or null.
const char* FaultOf(const PlacedObject& object) {
  if (object.holders.empty() || std::ranges::min(object.holders) < 0)
    return "it names an object that no worker holds";
  const ObjectId& id = object.id;
  return std::min({id.row, id.col, id.part}) < 0 ? "it names an impossible object" : nullptr;
}

const char* FaultOf(const LabelSet& labels, int64_t length) {
  constexpr const char* kMisfit = "its labels do not fit their axis";
  // Each label takes a byte of the record.
  constexpr auto kMost = static_cast<int64_t>(kMaxRecordBytes);
  if (!IsBetween(labels.record_bytes, 0, kMost)) return kMisfit;
  for (const LabelSegment& segment : labels.segments) {
    if (!IsBetween(segment.size, 0, kMost) || !IsBetween(segment.page_labels, 1, 2 * kMost) ||
        segment.page_labels % LabelPage::kGroupLabels != 0)
      return kMisfit;
    int64_t objects = 0;
    for (const LabelSegment::Run& run : segment.runs) {
      if (const char* fault = FaultOf(PlacedObject{{}, run.holders})) return fault;
      if (!IsBetween(run.objects, 1, kMost)) return kMisfit;
      objects += run.objects;
    }
    if (objects != segment.objects()) return kMisfit;
  }
  return labels.size() == length ? nullptr : kMisfit;
}

const char* FaultOf(const DeltaEntry& delta, Shape shape) {
  const Shape base = delta.base_shape;
  if (!IsPossible(base) || base.rows > shape.rows || base.cols > shape.cols)
    return "the shape beneath its delta is impossible";
  for (const PlacedObject& run : delta.runs) {
    if (const char* fault = FaultOf(run)) return fault;
  }
  return nullptr;
}

const char* FaultOf(const VersionStamp& stamp) {
  constexpr std::chrono::sys_days kLastDay = std::chrono::year(9999) / 12 / 31;
  if (stamp.number < 1 || stamp.number > kMostVersions) return "its version is impossible";
  if (stamp.time && (*stamp.time < Timestamp() || *stamp.time > kLastDay))
    return "its time is impossible";
  return IsUtf8(stamp.statement) ? nullptr : "its statement is not UTF-8";
}

const char* FaultOf(const HistoryEntry& history) {
  const auto [versions, age] = history.retention;
  const bool sound = age.count() == 0
                         ? versions > 0
                         : versions == 0 && age.count() > 0 && age <= kLongestRetention;
  return sound ? nullptr : "its length is impossible";
}

const char* FaultOf(const CatalogEntry& entry) {
  if (const char* fault = FaultOf(entry.stamp)) return fault;
  if (!IsPossible(entry.type.shape)) return "its shape is impossible";
  if (!IsPossible(entry.blocking)) return "the shape of its blocks is impossible";
  if (!(entry.cells >= 0) || entry.bytes < 0 || entry.superseded_bytes < 0)
    return "its size is impossible";
  const auto& [shape, kind, element, rows, cols] = entry.type;
  if (entry.table && (std::ssize(entry.table->columns) != shape.cols || kind != Kind::kDense ||
                      rows || cols || entry.delta))
    return "it is neither a matrix nor a table";
  if (const char* fault = rows ? FaultOf(*rows, shape.rows) : nullptr) return fault;
  if (const char* fault = cols ? FaultOf(*cols, shape.cols) : nullptr) return fault;
  if (const char* fault = entry.delta ? FaultOf(*entry.delta, entry.type.shape) : nullptr)
    return fault;
  return FaultOf(entry.directory);
}

const char* FaultOf(const std::vector<BlockEntry>& directory) {
  for (const BlockEntry& block : directory) {
    if (const char* fault = FaultOf(block.object)) return fault;
    if (block.cells < 0 || block.bytes < 0) return "the size of a block is impossible";
  }
  const auto place = [](const BlockEntry& block) {
    return std::tie(block.object.id.row, block.object.id.col, block.object.id.part);
  };
  const bool ascend =
      std::ranges::adjacent_find(directory, std::ranges::greater_equal(), place) == directory.end();
  return ascend ? nullptr : "its blocks are out of order";
}

template <typename Record>
Record Checked(Record record, std::string_view what) {
  if (const char* fault = FaultOf(record))
    throw Error(ErrorCode::kStorage, Format("{} is damaged: {}", what, fault));
  return record;
}

}  // namespace

std::string Encode(const CatalogEntry& entry) {
  internal::CatalogEntry out;
  out.set_rows(entry.type.shape.rows);
  out.set_cols(entry.type.shape.cols);
  out.set_sparse(entry.type.kind == Kind::kSparse);
  out.set_float32(entry.type.element == ElementType::kFloat32);
  if (entry.type.row_labels) Fill(*out.mutable_row_labels(), *entry.type.row_labels);
  if (entry.type.col_labels) Fill(*out.mutable_col_labels(), *entry.type.col_labels);
  out.set_block_rows(entry.blocking.rows);
  out.set_block_cols(entry.blocking.cols);
  out.set_cells(entry.cells);
  out.set_bytes(entry.bytes);
  out.set_version(entry.version);
  Fill(*out.mutable_directory(), entry.directory);
  out.mutable_ancestors()->Assign(entry.ancestors.begin(), entry.ancestors.end());
  out.set_superseded_bytes(entry.superseded_bytes);
  out.set_block_format(entry.has_format1_blocks ? 1 : 2);
  out.set_row_name(entry.schema.row);
  out.set_col_name(entry.schema.col);
  out.set_value_name(entry.schema.value);
  Fill(*out.mutable_stamp(), entry.stamp);
  if (entry.schema.square) out.set_square(*entry.schema.square);
  if (entry.schema.in_order) out.set_in_order(*entry.schema.in_order);
  if (entry.delta) {
    auto& delta = *out.mutable_delta();
    delta.set_base_rows(entry.delta->base_shape.rows);
    delta.set_base_cols(entry.delta->base_shape.cols);
    for (const PlacedObject& run : entry.delta->runs) Fill(*delta.add_runs(), run);
  }
  if (entry.table) {
    for (const auto& [name, type] : entry.table->columns) {
      auto& column = *out.add_columns();
      column.set_name(name);
      column.set_type(static_cast<uint32_t>(type));
    }
  }
  return out.SerializeAsString();
}

CatalogEntry DecodeCatalogEntry(std::span<const std::byte> bytes) {
  const auto in = Parse<internal::CatalogEntry>(bytes, "a catalog entry");
  CatalogEntry entry{
      .type = {.shape = {in.rows(), in.cols()},
               .kind = in.sparse() ? Kind::kSparse : Kind::kDense,
               .element = in.float32() ? ElementType::kFloat32 : ElementType::kFloat64,
               .row_labels = Read(in.row_labels(), in.rows()),
               .col_labels = Read(in.col_labels(), in.cols())},
      .blocking = {in.block_rows(), in.block_cols()},
      .cells = in.cells(),
      .bytes = in.bytes(),
      .version = in.version(),
      .directory = Read(in.directory()),
      .ancestors = {in.ancestors().begin(), in.ancestors().end()},
      .superseded_bytes = in.superseded_bytes(),
      .schema = {in.row_name(), in.col_name(), in.value_name()},
      .table = SchemaIn(in)};
  entry.has_format1_blocks = in.sparse() && in.block_format() < 2;
  if (in.has_square()) entry.schema.square = in.square();
  if (in.has_in_order()) entry.schema.in_order = in.in_order();
  if (in.has_delta()) {
    DeltaEntry& delta = entry.delta.emplace(Shape{in.delta().base_rows(), in.delta().base_cols()});
    for (const auto& run : in.delta().runs()) delta.runs.push_back(Read(run));
  }
  if (in.has_stamp()) entry.stamp = Read(in.stamp());
  return Checked(std::move(entry), "a catalog entry");
}

std::string Encode(const HistoryEntry& history) {
  internal::History out;
  out.set_id(history.id);
  out.set_versions(history.retention.versions);
  out.set_microseconds(history.retention.age.count());
  return out.SerializeAsString();
}

HistoryEntry DecodeHistoryEntry(std::span<const std::byte> bytes) {
  constexpr std::string_view kWhat = "the record of a history";
  const auto in = Parse<internal::History>(bytes, kWhat);
  return Checked(
      HistoryEntry{in.id(), {in.versions(), std::chrono::microseconds(in.microseconds())}}, kWhat);
}

std::string Encode(const WorkerIdentity& identity) { return ToProto(identity).SerializeAsString(); }

WorkerIdentity DecodeWorkerIdentity(std::span<const std::byte> bytes) {
  return FromProto(Parse<internal::WorkerIdentity>(bytes, "a worker's identity"));
}

std::string Encode(const Watermarks& watermarks) {
  internal::Watermarks out;
  for (const auto& [worker, watermark] : watermarks) {
    internal::Watermark& added = (*out.mutable_workers())[worker];
    added.set_written(watermark.written);
    added.set_committed(watermark.committed);
  }
  return out.SerializeAsString();
}

Watermarks DecodeWatermarks(std::span<const std::byte> bytes) {
  const auto in = Parse<internal::Watermarks>(bytes, "the record of the workers' watermarks");
  Watermarks watermarks;
  for (const auto& [worker, watermark] : in.workers())
    watermarks[worker] = {watermark.written(), watermark.committed()};
  return watermarks;
}

std::string Encode(const Labels& labels) {
  internal::Labels out;
  out.set_are_strings(labels.are_strings());
  if (labels.are_strings()) {
    out.mutable_strings()->Assign(labels.strings().begin(), labels.strings().end());
  } else {
    out.mutable_integers()->Assign(labels.integers().begin(), labels.integers().end());
  }
  return Serialize(out, "the labels of one axis");
}

int64_t RecordBytesWith(int64_t bytes, const Labels& more) {
  using Wire = google::protobuf::io::CodedOutputStream;
  constexpr size_t kMostHeaderBytes = 1 << 17;  // a backup writes it in many parts
  auto total = static_cast<size_t>(bytes);
  if (more.are_strings()) {
    for (const std::string& label : more.strings())
      total += 1 + Wire::VarintSize64(label.size()) + label.size();
  } else {
    for (const int64_t label : more.integers())  // as long as its zigzag code
      total += Wire::VarintSize64(static_cast<uint64_t>(label < 0 ? ~label : label) << 1);
  }
  RequireRecordSize(total + kMostHeaderBytes, "the labels of one axis");
  return static_cast<int64_t>(total);
}

Labels DecodeLabels(std::span<const std::byte> bytes) {
  const auto in = Parse<internal::Labels>(bytes, "a label set");
  if (in.are_strings()) {
    return Labels(std::vector<std::string>(in.strings().begin(), in.strings().end()));
  }
  return Labels(std::vector<int64_t>(in.integers().begin(), in.integers().end()));
}

std::string Encode(std::span<const BlockEntry> directory) {
  internal::Directory out;
  for (const BlockEntry& block : directory) {
    auto& added = *out.add_blocks();
    Fill(*added.mutable_object(), block.object);
    added.set_cells(block.cells);
    added.set_bytes(block.bytes);
  }
  return Serialize(out, "the list of a matrix's blocks");
}

std::vector<BlockEntry> DecodeDirectory(std::span<const std::byte> bytes) {
  const auto in = Parse<internal::Directory>(bytes, "a block directory");
  std::vector<BlockEntry> directory;
  for (const auto& block : in.blocks()) {
    directory.push_back({Read(block.object()), block.cells(), block.bytes()});
  }
  return Checked(std::move(directory), "a block directory");
}

std::string Encode(const Edits& edits) {
  internal::Edits out;
  for (const auto& [row, col, value] : edits) {
    out.add_rows(row);
    out.add_cols(col);
    out.add_values(value.value_or(0));
    out.add_deleted(!value);
  }
  return out.SerializeAsString();
}

Edits DecodeEdits(std::span<const std::byte> bytes, Shape shape) {
  const auto in = Parse<internal::Edits>(bytes, "a delta");
  const int count = in.rows_size();
  bool sound = in.cols_size() == count && in.values_size() == count && in.deleted_size() == count;
  Edits edits;
  for (int n = 0; sound && n < count; ++n) {
    const Edit edit{in.rows(n), in.cols(n),
                    in.deleted(n) ? std::nullopt : std::optional(in.values(n))};
    sound = Range{0, shape.rows}.Contains(edit.row) && Range{0, shape.cols}.Contains(edit.col) &&
            (n == 0 || std::tie(edits.back().row, edits.back().col) < std::tie(edit.row, edit.col));
    edits.push_back(edit);
  }
  if (!sound) throw Error(ErrorCode::kStorage, "a delta is damaged: its cells are out of place");
  return edits;
}

}  // namespace cuboid
