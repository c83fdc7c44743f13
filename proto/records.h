#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/data/delta.h"
#include "core/data/matrix.h"

// The stored records, and their bytes. Decoding throws an `Error` if they are damaged.
namespace cuboid {

struct DeltaEntry {
  Shape base_shape;
  std::vector<PlacedObject> runs;
};

using Timestamp = std::chrono::sys_time<std::chrono::microseconds>;

// Any number of a version is exact as a float64.
inline constexpr int64_t kMostVersions = int64_t{1} << 53;
inline constexpr std::chrono::years kLongestRetention(1000);

// Which of a matrix's versions something is, and what made it.
struct VersionStamp {
  int64_t number = 1;
  std::optional<Timestamp> time;  // none if it is not committed, or was in format 1
  std::string statement;

  bool Follows(const VersionStamp& last) const {
    return number == last.number + 1 && last.time && time > last.time;
  }
};

// Which old versions a matrix keeps. At most one of the two is not 0.
struct Retention {
  int64_t versions = 0;
  std::chrono::microseconds age{0};

  bool any() const { return *this != Retention(); }
  bool operator==(const Retention&) const = default;
};

struct HistoryEntry {
  uint64_t id = 0;  // under which the old versions are filed, whatever the matrix's name
  Retention retention;

  bool operator==(const HistoryEntry&) const = default;
};

// A stored matrix or table, in a size that does not grow with it.
struct CatalogEntry {
  MatrixType type;  // its label sets come out of `DecodeCatalogEntry` without pins
  Blocking blocking;
  double cells = 0;
  int64_t bytes = 0;
  VersionId version = 0;  // of its blocks
  PlacedObject directory;
  std::vector<VersionId> ancestors;  // as in `Matrix`
  int64_t superseded_bytes = 0;
  TripletSchema schema;
  std::optional<DeltaEntry> delta;
  VersionStamp stamp;
  bool has_format1_blocks = false;
  std::shared_ptr<const TableSchema> table;  // null for a matrix
};

struct WorkerIdentity {
  uint64_t database = 0;
  WorkerId worker = 0;

  bool operator==(const WorkerIdentity&) const = default;
};

// A number that grows with each request that the coordinator makes, over all its restarts. It keeps
// a request that arrives late from undoing a newer one.
using SequenceNumber = uint64_t;

// How far a worker's folder has come. The worker and the catalog each keep one, so that either can
// tell that the other is an old copy.
struct Watermark {
  SequenceNumber written = 0;    // the latest request that put objects on its disk
  SequenceNumber committed = 0;  // the latest commit that lists objects there
};
using Watermarks = std::map<WorkerId, Watermark>;

std::string Encode(const CatalogEntry& entry);
std::string Encode(const HistoryEntry& history);
std::string Encode(const WorkerIdentity& identity);
std::string Encode(const Watermarks& watermarks);
std::string Encode(const Labels& labels);
std::string Encode(std::span<const BlockEntry> directory);
std::string Encode(const Edits& edits);

// The size of a `Labels` record of `bytes` with `more` appended. Throws if that is too large for
// one.
int64_t RecordBytesWith(int64_t bytes, const Labels& more);

CatalogEntry DecodeCatalogEntry(std::span<const std::byte> bytes);
HistoryEntry DecodeHistoryEntry(std::span<const std::byte> bytes);
WorkerIdentity DecodeWorkerIdentity(std::span<const std::byte> bytes);
Watermarks DecodeWatermarks(std::span<const std::byte> bytes);
Labels DecodeLabels(std::span<const std::byte> bytes);
std::vector<BlockEntry> DecodeDirectory(std::span<const std::byte> bytes);
// Of a matrix of this shape.
Edits DecodeEdits(std::span<const std::byte> bytes, Shape shape);

inline std::span<const std::byte> BytesOf(std::string_view text) {
  return std::as_bytes(std::span(text));
}

}  // namespace cuboid
