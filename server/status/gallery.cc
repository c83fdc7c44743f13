#include "server/status/gallery.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/hash.h"
#include "core/base/string_format.h"
#include "formats/files.h"
#include "optimizer/expr/algebra.h"
#include "server/session/drawing.h"
#include "server/session/statement_context.h"

namespace cuboid {
namespace {

constexpr Shape kFrame = {160, 160};
constexpr size_t kMostKept = 256;  // of up to 77 kB
constexpr int kMostWaiting = 16;
constexpr std::chrono::seconds kLongestDrawing(10);
constexpr std::chrono::seconds kLongestWait(15);
constexpr std::chrono::minutes kRestAfterGivingUp(10);

Error TookTooLong() {
  return Error(ErrorCode::kLimit, Format("drawing it took over {} s", kLongestDrawing.count()));
}

}  // namespace

uint64_t EditionOf(const CatalogEntry& entry) {
  return Mix(entry.version) ^ entry.stamp.time.value_or(Timestamp()).time_since_epoch().count();
}

std::string Gallery::PictureOf(const std::string& name) {
  Clock::time_point deadline = Clock::time_point::max();
  Parameters none;
  StatementContext context(database_, {.read_only = true}, none, [&] {
    if (closed_) throw Error(ErrorCode::kCancelled, "the server is shutting down");
    if (Clock::now() > deadline) throw TookTooLong();
  });
  if (!context.IsStored(name) || context.IsTable(name))
    throw Error(ErrorCode::kName, "there is no such matrix");
  const VersionId version = EditionOf(context.StoredEntry(name));

  std::optional<Drawing> drawing = FindOrTakeTurn(name, version);
  if (!drawing) {
    deadline = Clock::now() + kLongestDrawing;
    try {
      context.CheckCancelled();
      const NodePtr matrix = MakeSource(context.Stored(name), name);
      drawing = Drawing{name, version, EncodePng(Draw(matrix, kFrame, context))};
    } catch (const std::exception&) {
      if (Clock::now() <= deadline) {
        EndTurn(std::nullopt);
        throw;
      }
      drawing = Drawing{name, version, "", Clock::now() + kRestAfterGivingUp};
    }
    EndTurn(drawing);
  }
  if (drawing->png.empty()) throw TookTooLong();
  return drawing->png;
}

std::optional<Gallery::Drawing> Gallery::FindOrTakeTurn(const std::string& name,
                                                        VersionId version) {
  const Clock::time_point end_of_wait = Clock::now() + kLongestWait;
  std::unique_lock lock(mutex_);
  while (true) {
    const auto kept = std::ranges::find(kept_, name, &Drawing::name);
    if (kept != kept_.end() && kept->version == version && Clock::now() < kept->expiry) {
      kept_.splice(kept_.begin(), kept_, kept);
      return *kept;
    }
    if (!turn_taken_) break;
    if (waiting_ == kMostWaiting || Clock::now() >= end_of_wait)
      throw Error(ErrorCode::kUnavailable, "other pictures are being drawn");
    ++waiting_;
    turn_ended_.wait_until(lock, end_of_wait);
    --waiting_;
  }
  turn_taken_ = true;
  return std::nullopt;
}

void Gallery::EndTurn(const std::optional<Drawing>& drawing) {
  const std::scoped_lock lock(mutex_);
  turn_taken_ = false;
  turn_ended_.notify_all();
  if (!drawing) return;
  kept_.remove_if([&](const Drawing& kept) { return kept.name == drawing->name; });
  kept_.push_front(*drawing);
  if (kept_.size() > kMostKept) kept_.pop_back();
}

}  // namespace cuboid
