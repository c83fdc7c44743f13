#include <arrow/array.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/io/interfaces.h>
#include <arrow/record_batch.h>
#include <arrow/util/key_value_metadata.h>
#include <arrow/util/thread_pool.h>
#include <parquet/arrow/writer.h>

#include <exception>
#include <utility>

#include "formats/arrow/notes.h"
#include "formats/arrow/parquet_io.h"
#include "formats/arrow/status.h"

namespace cuboid::formats {
namespace {

using Type = ParquetColumn::Type;
using ArrayPtr = std::shared_ptr<arrow::Array>;

// A row group waits in memory until it is complete.
constexpr int64_t kRowGroupValues = int64_t{1} << 22;
constexpr size_t kMostDictionaryColumns = 16;

// Arrow is not written for exceptions to pass through it, so the sink's wait here.
// NOLINTNEXTLINE(misc-multiple-inheritance): the bases are Arrow's
class SinkStream final : public arrow::io::OutputStream {
 public:
  explicit SinkStream(ByteSink& sink) : sink_(&sink) {}

  arrow::Status Write(const void* data, int64_t bytes) override {
    try {
      if (!failure_) sink_->Write({static_cast<const char*>(data), static_cast<size_t>(bytes)});
    } catch (const std::exception&) {
      failure_ = std::current_exception();
    }
    written_ += bytes;
    return arrow::Status::OK();
  }
  arrow::Result<int64_t> Tell() const override { return written_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

  void ThrowAnyFailure() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  ByteSink* sink_;
  int64_t written_ = 0;
  std::exception_ptr failure_;
};

std::shared_ptr<arrow::DataType> ArrowTypeOf(const ParquetColumn& column) {
  std::shared_ptr<arrow::DataType> type = arrow::float64();
  if (column.type == Type::kFloat32) type = arrow::float32();
  if (column.type == Type::kInteger) type = arrow::int64();
  if (column.type == Type::kText) type = arrow::utf8();
  if (column.table_type == Column::Type::kBoolean) type = arrow::boolean();
  if (column.table_type == Column::Type::kDate) type = arrow::date32();
  if (column.table_type == Column::Type::kTimestamp)
    type = arrow::timestamp(arrow::TimeUnit::MICRO);
  return column.list ? arrow::list(type) : type;
}

template <typename Builder, typename T>
ArrayPtr Build(const std::vector<T>& values, const uint8_t* present) {
  Builder builder(arrow::system_memory_pool());
  Check(builder.AppendValues(values.data(), std::ssize(values), present));
  return ValueOf(builder.Finish());
}

template <typename To, typename From>
std::vector<To> Narrowed(const std::vector<From>& values) {
  return {values.begin(), values.end()};
}

ArrayPtr StringsOf(const ColumnVector& values) {
  arrow::StringBuilder builder(arrow::system_memory_pool());
  Check(builder.Reserve(std::ssize(values.texts)));
  for (int64_t n = 0; n < std::ssize(values.texts); ++n)
    Check(values.IsNull(n) ? builder.AppendNull() : builder.Append(values.texts[n]));
  return ValueOf(builder.Finish());
}

ArrayPtr ScalarsOf(const ParquetColumn& column, const ColumnVector& values) {
  const uint8_t* present = values.present.empty() ? nullptr : values.present.data();
  if (column.table_type == Column::Type::kBoolean)
    return Build<arrow::BooleanBuilder>(Narrowed<uint8_t>(values.integers), present);
  if (column.table_type == Column::Type::kDate)
    return Build<arrow::Date32Builder>(Narrowed<int32_t>(values.integers), present);
  if (column.table_type == Column::Type::kTimestamp)
    return ValueOf(Build<arrow::Int64Builder>(values.integers, present)->View(ArrowTypeOf(column)));
  if (column.type == Type::kText) return StringsOf(values);
  if (column.type == Type::kInteger) return Build<arrow::Int64Builder>(values.integers, present);
  if (column.type == Type::kFloat64) return Build<arrow::DoubleBuilder>(values.numbers, present);
  return Build<arrow::FloatBuilder>(Narrowed<float>(values.numbers), present);
}

ArrayPtr ListsOf(const arrow::Array& elements, int64_t rows) {
  std::vector<int32_t> offsets;
  for (int64_t n = 0; n <= rows; ++n)
    offsets.push_back(static_cast<int32_t>(elements.length() / rows * n));
  return ValueOf(arrow::ListArray::FromArrays(*Build<arrow::Int32Builder>(offsets, nullptr),
                                              elements, arrow::system_memory_pool()));
}

class Writer final : public ParquetWriter {
 public:
  Writer(ByteSink& sink, std::vector<ParquetColumn> columns, int threads)
      : columns_(std::move(columns)), stream_(std::make_shared<SinkStream>(sink)) {
    arrow::FieldVector fields;
    for (const ParquetColumn& column : columns_)
      fields.push_back(arrow::field(column.name, ArrowTypeOf(column)));
    schema_ = arrow::schema(std::move(fields));

    parquet::WriterProperties::Builder pages;
    pages.memory_pool(arrow::system_memory_pool())
        ->compression(parquet::Compression::SNAPPY)
        ->max_row_group_length(kRowGroupValues)
        ->enable_page_checksum();
    if (columns_.size() > kMostDictionaryColumns) pages.disable_dictionary();
    // A table's ids and times are mostly distinct, so a dictionary would only take time.
    for (const ParquetColumn& column : columns_) {
      if (column.table_type == Column::Type::kInteger ||
          column.table_type == Column::Type::kTimestamp)
        pages.disable_dictionary(column.name)
            ->encoding(column.name, parquet::Encoding::DELTA_BINARY_PACKED);
    }
    Check(arrow::SetCpuThreadPoolCapacity(threads));
    writer_ = ValueOf(parquet::arrow::FileWriter::Open(
        *schema_, arrow::system_memory_pool(), stream_, pages.build(),
        parquet::ArrowWriterProperties::Builder().set_use_threads(threads > 1)->build()));
  }

  void Write(const Batch& batch) override {
    const auto& [rows, columns] = batch;
    if (rows == 0) return;
    if (values_in_group_ >= kRowGroupValues) {
      Check(writer_->NewBufferedRowGroup());
      values_in_group_ = 0;
    }
    arrow::ArrayVector arrays;
    for (size_t n = 0; n < columns.size(); ++n) {
      const ArrayPtr scalars = ScalarsOf(columns_[n], columns[n]);
      arrays.push_back(columns_[n].list ? ListsOf(*scalars, rows) : scalars);
      values_in_group_ += scalars->length();
      if (columns_[n].type == Type::kText)  // long texts count for several
        values_in_group_ +=
            static_cast<const arrow::StringArray&>(*scalars).total_values_length() / 16;
    }
    Check(writer_->WriteRecordBatch(*arrow::RecordBatch::Make(schema_, rows, std::move(arrays))));
    rows_ += rows;
    stream_->ThrowAnyFailure();
  }

  void Finish(const std::optional<MatrixNote>& note) override {
    if (note) {
      const auto entries = std::make_shared<arrow::KeyValueMetadata>();
      entries->Append(kCuboidKey, EncodeNote(*note, columns_, rows_));
      if (note->kind == Kind::kDense && note->axes[0].labelled) {
        entries->Append(kPandasKey, EncodePandasIndex(columns_.front()));
      }
      Check(writer_->AddKeyValueMetadata(entries));
    }
    Check(writer_->Close());
    stream_->ThrowAnyFailure();
  }

 private:
  std::vector<ParquetColumn> columns_;
  std::shared_ptr<SinkStream> stream_;
  std::shared_ptr<arrow::Schema> schema_;
  std::unique_ptr<parquet::arrow::FileWriter> writer_;
  int64_t rows_ = 0;
  int64_t values_in_group_ = 0;
};

}  // namespace

std::unique_ptr<ParquetWriter> CreateParquet(ByteSink& sink, std::vector<ParquetColumn> columns,
                                             int threads) {
  return std::make_unique<Writer>(sink, std::move(columns), threads);
}

}  // namespace cuboid::formats
