#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/cancellation.h"
#include "core/base/geometry.h"
#include "core/data/batch.h"
#include "core/data/element.h"
#include "core/data/labels.h"
#include "formats/io/byte_stream.h"

// All that the program sees of the Arrow plug-in: Parquet files as columns of plain values, and S3.
// The plug-in links nothing of the program's. It fails with a `std::exception` that gives the
// reason.
namespace cuboid::formats {

struct ParquetColumn {
  // As a matrix takes it.
  enum class Type : uint8_t {
    kInteger,
    kFloat32,  // and float16
    kFloat64,  // and booleans and decimals
    kText,     // and dates and times
    kOther,
  };

  std::string name;
  Type type = Type::kFloat64;
  bool list = false;      // of values of `type`
  std::string type_name;  // as Arrow spells it; only when reading
  bool decimal = false;   // only when reading
  // As a table takes it. In writing, a boolean, a date or a timestamp overrides `type`.
  Column::Type table_type = Column::Type::kNumber;

  bool is_numeric() const { return type != Type::kText && type != Type::kOther; }
};

// What a file of Cuboid's says of its matrix, beyond what the columns show.
struct MatrixNote {
  struct Axis {
    bool labelled = false;
    bool strings = false;
    std::optional<Labels> labels;  // unless the columns give them all, and in order
  };

  Shape shape;
  Kind kind = Kind::kDense;
  ElementType type = ElementType::kFloat64;
  std::array<Axis, 2> axes;
};

// Some rows of a file. One thread at a time may use it, and that need not be the reader's.
class ParquetBatch {
 public:
  virtual ~ParquetBatch() = default;

  virtual int64_t rows() const = 0;
  // Of a numeric column; of lists, the elements end to end.
  virtual void ReadNumbers(int64_t column, std::vector<std::optional<double>>& numbers) = 0;
  // The same of any column but `kOther`; numbers are spelled out. They last as long as the batch.
  virtual void ReadTexts(int64_t column, std::vector<std::optional<std::string_view>>& texts) = 0;
  // Of a column that a table takes for integers, booleans, dates or timestamps. Unsigned integers
  // wrap around. Returns whether nanoseconds were dropped.
  virtual bool ReadIntegers(int64_t column, std::vector<std::optional<int64_t>>& integers) = 0;
  // Of a column of lists.
  virtual void ReadSizes(int64_t column, std::vector<std::optional<int64_t>>& sizes) = 0;
};

class ParquetReader {
 public:
  virtual ~ParquetReader() = default;

  virtual const std::vector<ParquetColumn>& columns() const = 0;
  // Nothing unless Cuboid wrote the file, and it still has the same columns and number of rows.
  virtual std::optional<MatrixNote> ReadNote() const = 0;
  // The column that pandas made of a frame's index, if it made just one.
  virtual std::optional<std::string> ReadIndexName() const = 0;

  // Starts a pass over these columns.
  virtual void Select(std::span<const int64_t> columns) = 0;
  // Null at the end.
  virtual std::unique_ptr<ParquetBatch> Next() = 0;
};

class ParquetWriter {
 public:
  virtual ~ParquetWriter() = default;

  // A column of lists holds their elements end to end. They are equally long.
  virtual void Write(const Batch& batch) = 0;
  // A dense matrix's row labels become the index when pandas opens the file.
  virtual void Finish(const std::optional<MatrixNote>& note) = 0;
};

// Thread-safe.
class StoredObject {
 public:
  virtual ~StoredObject() = default;

  // As they were when it was opened. The version differs if the content does.
  virtual int64_t size() const = 0;
  virtual std::string version() const = 0;

  // Fills all of `bytes`, with one request.
  virtual void ReadAt(int64_t offset, std::span<char> bytes) const = 0;
  // Each page takes a request, so this suits a glance and not a scan.
  virtual std::unique_ptr<ParquetReader> OpenParquet(int threads) const = 0;
};

// Paths are BUCKET/KEY. A folder is what some keys have before a slash. Thread-safe.
class ObjectStore {
 public:
  struct Entry {
    std::string path;
    bool is_folder = false;
    int64_t bytes = 0;
    int64_t modified = 0;  // in ticks of some clock
  };

  virtual ~ObjectStore() = default;

  virtual std::optional<Entry> Find(const std::string& path) = 0;
  // What is directly in it.
  virtual std::vector<Entry> List(const std::string& folder) = 0;
  virtual std::unique_ptr<StoredObject> Open(const std::string& path) = 0;
  // Nothing changes unless the sink is finished. That may take minutes, and throws what
  // `cancellation` does; the object may then be replaced all the same.
  virtual std::unique_ptr<ByteSink> Create(const std::string& path,
                                           CancellationPoint cancellation) = 0;
};

// The usual reasons for which it fails.
inline constexpr const char* kNoBucket = "the bucket does not exist";
inline constexpr const char* kNoObject = "there is no such object";
inline constexpr const char* kAccessDenied = "access is denied";

// For a table, the old INT96 timestamps are read in microseconds, which span every year.
enum class ParquetUse : uint8_t { kMatrix, kTable };

struct ArrowPlugin {
  // It closes the descriptor.
  std::unique_ptr<ParquetReader> (*open)(int descriptor, int threads, ParquetUse use);
  // The sink must outlive the writer, and what it throws passes through.
  std::unique_ptr<ParquetWriter> (*create)(ByteSink& sink, std::vector<ParquetColumn> columns,
                                           int threads);
  // Set up on the first call, from the environment.
  ObjectStore& (*s3)();
};

// The number changes whenever this file does.
extern "C" __attribute__((visibility("default"))) const ArrowPlugin* CuboidArrowPlugin4();
inline constexpr const char* kArrowPluginEntry = "CuboidArrowPlugin4";

}  // namespace cuboid::formats
