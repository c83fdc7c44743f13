#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/compute/exec.h>
#include <arrow/extension_type.h>
#include <arrow/io/file.h>
#include <arrow/record_batch.h>
#include <arrow/util/byte_size.h>
#include <arrow/util/key_value_metadata.h>
#include <arrow/util/thread_pool.h>
#include <parquet/arrow/reader.h>
#include <parquet/arrow/schema.h>
#include <parquet/metadata.h>
#include <parquet/size_statistics.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <stdexcept>

#include "formats/arrow/notes.h"
#include "formats/arrow/parquet_io.h"
#include "formats/arrow/status.h"

namespace cuboid::formats {
namespace {

using Type = ParquetColumn::Type;

Type TypeOf(const arrow::DataType& type) {
  const arrow::Type::type id = type.id();
  if (id == arrow::Type::DICTIONARY) {
    return TypeOf(*static_cast<const arrow::DictionaryType&>(type).value_type());
  }
  if (arrow::is_integer(id)) return Type::kInteger;
  if (id == arrow::Type::FLOAT || id == arrow::Type::HALF_FLOAT) return Type::kFloat32;
  if (arrow::is_floating(id) || arrow::is_decimal(id) || id == arrow::Type::BOOL ||
      id == arrow::Type::NA) {
    return Type::kFloat64;
  }
  const bool text = arrow::is_base_binary_like(id) || arrow::is_binary_view_like(id);
  return text || arrow::is_temporal(id) ? Type::kText : Type::kOther;
}

Column::Type TableTypeOf(const arrow::DataType& type) {
  if (type.id() == arrow::Type::BOOL) return Column::Type::kBoolean;
  if (type.id() == arrow::Type::DATE32 || type.id() == arrow::Type::DATE64)
    return Column::Type::kDate;
  if (type.id() == arrow::Type::TIMESTAMP) return Column::Type::kTimestamp;
  if (TypeOf(type) == Type::kInteger) return Column::Type::kInteger;
  return TypeOf(type) == Type::kText ? Column::Type::kText : Column::Type::kNumber;
}

// In place. Returns whether that drops anything.
bool ToMicroseconds(arrow::TimeUnit::type unit, std::span<std::optional<int64_t>> times) {
  if (unit == arrow::TimeUnit::MICRO) return false;
  const int64_t factor = unit == arrow::TimeUnit::SECOND ? 1'000'000 : 1000;
  bool dropped = false;
  for (std::optional<int64_t>& time : times) {
    if (!time) continue;
    if (unit == arrow::TimeUnit::NANO) {
      dropped |= *time % factor != 0;
      *time = *time / factor - (*time % factor < 0 ? 1 : 0);
    } else if (__builtin_mul_overflow(*time, factor, &*time)) {
      throw std::runtime_error("a timestamp is out of range");
    }
  }
  return dropped;
}

ParquetColumn ColumnOf(const arrow::Field& field) {
  const arrow::DataType& type = *field.type();
  const bool list = type.id() == arrow::Type::LIST || type.id() == arrow::Type::LARGE_LIST ||
                    type.id() == arrow::Type::FIXED_SIZE_LIST;
  const arrow::DataType& values = list ? *type.field(0)->type() : type;
  return {field.name(),       TypeOf(values), list, type.ToString(), arrow::is_decimal(values.id()),
          TableTypeOf(values)};
}

template <typename Array, typename T>
void Unpack(const Array& array, std::vector<std::optional<T>>& values) {
  if (array.null_count() > 0) return values.assign(array.begin(), array.end());
  values.assign(array.raw_values(), array.raw_values() + array.length());
}

// Of a column of categories, about what their texts take once each row has its own.
int64_t DecodedBytes(const arrow::Array& array) {
  if (array.type_id() != arrow::Type::DICTIONARY) return arrow::util::TotalBufferSize(array);
  const arrow::Array& entries = *static_cast<const arrow::DictionaryArray&>(array).dictionary();
  return DecodedBytes(entries) / std::max<int64_t>(entries.length(), 1) * array.length();
}

// As far as the footer tells.
int64_t DecodedBytes(const parquet::ColumnChunkMetaData& chunk) {
  const auto sizes = chunk.size_statistics();
  return std::max(chunk.total_uncompressed_size(),
                  sizes ? sizes->unencoded_byte_array_data_bytes.value_or(0) : 0);
}

class ArrowBatch final : public ParquetBatch {
 public:
  ArrowBatch(std::shared_ptr<arrow::RecordBatch> batch,
             std::shared_ptr<const std::vector<int>> places)
      : batch_(std::move(batch)), places_(std::move(places)) {}

  int64_t rows() const override { return batch_->num_rows(); }

  void ReadNumbers(int64_t column, std::vector<std::optional<double>>& numbers) override {
    Unpack(*Cast<arrow::DoubleArray>(*Values(column), arrow::float64()), numbers);
  }

  bool ReadIntegers(int64_t column, std::vector<std::optional<int64_t>>& integers) override {
    std::shared_ptr<arrow::Array> array = ArrayOf(column);
    const std::shared_ptr<arrow::DataType> type = array->type();
    if (type->id() == arrow::Type::UINT64) array = ValueOf(array->View(arrow::int64()));
    if (TableTypeOf(*type) == Column::Type::kDate)
      array = ValueOf(Cast<arrow::Array>(*array, arrow::date32())->View(arrow::int32()));
    Unpack(*Cast<arrow::Int64Array>(*array, arrow::int64()), integers);
    return type->id() == arrow::Type::TIMESTAMP &&
           ToMicroseconds(static_cast<const arrow::TimestampType&>(*type).unit(), integers);
  }

  void ReadSizes(int64_t column, std::vector<std::optional<int64_t>>& sizes) override {
    const auto lists = AsLists(*ArrayOf(column));
    sizes.assign(rows(), std::nullopt);
    for (int64_t n = 0; n < rows(); ++n) {
      if (lists->IsValid(n)) sizes[n] = lists->value_length(n);
    }
  }

  void ReadTexts(int64_t column, std::vector<std::optional<std::string_view>>& texts) override {
    const auto& strings =
        held_.emplace_back(Cast<arrow::StringArray>(*Values(column), arrow::utf8()));
    Check(strings->ValidateFull());
    texts.assign(strings->begin(), strings->end());
  }

 private:
  template <typename Result>
  static std::shared_ptr<Result> Cast(const arrow::Array& array, const arrow::TypeHolder& type) {
    arrow::compute::CastOptions options;
    options.allow_float_truncate = true;
    arrow::compute::ExecContext context(arrow::system_memory_pool());
    return std::static_pointer_cast<Result>(
        ValueOf(arrow::compute::Cast(array, type, options, &context)));
  }

  static std::shared_ptr<arrow::LargeListArray> AsLists(const arrow::Array& array) {
    return Cast<arrow::LargeListArray>(array, arrow::large_list(array.type()->field(0)));
  }

  std::shared_ptr<arrow::Array> ArrayOf(int64_t column) const {
    return batch_->column((*places_)[column]);
  }

  // Of lists, the elements end to end.
  std::shared_ptr<arrow::Array> Values(int64_t column) const {
    std::shared_ptr<arrow::Array> array = ArrayOf(column);
    if (!arrow::is_list_like(array->type_id())) return array;
    return ValueOf(AsLists(*array)->Flatten(arrow::system_memory_pool()));
  }

  std::shared_ptr<arrow::RecordBatch> batch_;
  std::shared_ptr<const std::vector<int>> places_;  // of each of the file's columns, in the batch
  std::vector<std::shared_ptr<arrow::StringArray>> held_;
};

class Reader final : public ParquetReader {
 public:
  Reader(const std::shared_ptr<arrow::io::RandomAccessFile>& file, int threads, ParquetUse use) {
    // A page at a time, however large the row groups are.
    parquet::ReaderProperties pages(arrow::system_memory_pool());
    pages.enable_buffered_stream();
    pages.set_page_checksum_verification(true);
    pages.set_thrift_string_size_limit(std::numeric_limits<int32_t>::max());
    parquet::ArrowReaderProperties batches(threads > 1);
    batches.set_pre_buffer(false);
    if (use == ParquetUse::kTable) batches.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    Check(arrow::SetCpuThreadPoolCapacity(threads));

    parquet::arrow::FileReaderBuilder builder;
    Check(builder.Open(file, pages));
    reader_ =
        ValueOf(builder.memory_pool(arrow::system_memory_pool())->properties(batches)->Build());
    footer_ = reader_->parquet_reader()->metadata();
    for (const auto& field : reader_->manifest().schema_fields)
      columns_.push_back(ColumnOf(*field.field));
  }

  const std::vector<ParquetColumn>& columns() const override { return columns_; }

  std::optional<MatrixNote> ReadNote() const override {
    const std::optional<std::string> json = Entry(kCuboidKey);
    return json ? DecodeNote(*json, columns_, footer_->num_rows()) : std::nullopt;
  }

  std::optional<std::string> ReadIndexName() const override {
    const std::optional<std::string> json = Entry(kPandasKey);
    return json ? DecodePandasIndex(*json) : std::nullopt;
  }

  void Select(std::span<const int64_t> columns) override {
    std::vector<int> places(columns_.size(), -1);
    std::vector<int> leaves;
    for (const int64_t column : columns) places[column] = 0;
    for (size_t column = 0; column < places.size(); ++column) {
      if (places[column] < 0) continue;
      const parquet::arrow::SchemaField* field = &reader_->manifest().schema_fields[column];
      while (!field->is_leaf()) field = &field->children.at(0);
      places[column] = static_cast<int>(leaves.size());
      leaves.push_back(field->column_index);
    }
    places_ = std::make_shared<const std::vector<int>>(std::move(places));
    std::vector<int> groups(footer_->num_row_groups());
    std::iota(groups.begin(), groups.end(), 0);
    most_rows_ = RowsPerBatch(leaves);
    const bool has_text = std::ranges::any_of(
        columns, [&](int64_t column) { return columns_[column].type == Type::kText; });
    reader_->set_batch_size(has_text ? std::min(most_rows_, kFirstRows) : most_rows_);
    batches_ = ValueOf(reader_->GetRecordBatchReader(groups, leaves));
  }

  std::unique_ptr<ParquetBatch> Next() override {
    std::shared_ptr<arrow::RecordBatch> batch = ValueOf(batches_->Next());
    if (batch == nullptr) return nullptr;
    Check(batch->Validate());
    reader_->set_batch_size(RowsAfter(*batch));
    return std::make_unique<ArrowBatch>(std::move(batch), places_);
  }

 private:
  static constexpr int64_t kBatchValues = 1 << 18;
  static constexpr int64_t kValueBytes = 32;
  static constexpr int64_t kFirstRows = 64;

  // A text that repeats takes next to nothing in the file. So batches of text start small, and
  // grow for as long as they stay small in memory.
  int64_t RowsAfter(const arrow::RecordBatch& batch) const {
    int64_t bytes = 1;
    for (const auto& column : batch.columns()) bytes += DecodedBytes(*column);
    const int64_t fitting = batch.num_rows() * kBatchValues * kValueBytes / bytes;
    return std::clamp<int64_t>(std::min(fitting, kFirstRows * batch.num_rows()), 1, most_rows_);
  }

  std::optional<std::string> Entry(const char* key) const {
    const auto& entries = footer_->key_value_metadata();
    if (entries == nullptr || !entries->Contains(key)) return std::nullopt;
    return ValueOf(entries->Get(key));
  }

  int64_t RowsPerBatch(std::span<const int> leaves) const {
    constexpr double kMostRows = 1 << 15;
    double values = 1;
    for (int n = 0; n < footer_->num_row_groups(); ++n) {
      const auto group = footer_->RowGroup(n);
      for (const int leaf : leaves) {
        // Long texts count for several.
        const auto chunk = group->ColumnChunk(leaf);
        values += static_cast<double>(
            std::max<int64_t>({chunk->num_values(), DecodedBytes(*chunk) / kValueBytes, 0}));
      }
    }
    const double rows = double{kBatchValues} * static_cast<double>(footer_->num_rows()) / values;
    return static_cast<int64_t>(std::clamp(rows, 1.0, kMostRows));
  }

  std::unique_ptr<parquet::arrow::FileReader> reader_;
  std::shared_ptr<parquet::FileMetaData> footer_;
  std::vector<ParquetColumn> columns_;
  std::shared_ptr<const std::vector<int>> places_;
  std::unique_ptr<arrow::RecordBatchReader> batches_;
  int64_t most_rows_ = 1;  // in a batch
};

}  // namespace

std::unique_ptr<ParquetReader> OpenParquet(int descriptor, int threads, ParquetUse use) {
  return std::make_unique<Reader>(
      ValueOf(arrow::io::ReadableFile::Open(descriptor, arrow::system_memory_pool())), threads,
      use);
}

std::unique_ptr<ParquetReader> OpenParquetIn(
    const std::shared_ptr<arrow::io::RandomAccessFile>& file, int threads) {
  return std::make_unique<Reader>(file, threads, ParquetUse::kMatrix);
}

}  // namespace cuboid::formats
