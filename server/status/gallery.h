#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <list>
#include <mutex>
#include <optional>
#include <string>

#include "core/base/object.h"

namespace cuboid {

class Database;
struct CatalogEntry;

// Changes whenever the cells do, also between one start of the server and the next.
uint64_t EditionOf(const CatalogEntry& entry);

// Small pictures of stored matrices. Drawing one reads the whole matrix, so it draws one at a time,
// gives up on one that takes long, and keeps the latest. Thread-safe.
class Gallery {
 public:
  explicit Gallery(Database& database) : database_(database) {}

  // The matrix as it is now, as a PNG file. Throws an `Error` that says why there is no picture.
  std::string PictureOf(const std::string& name);

  // Ends the drawing that is going on, and refuses more.
  void Close() { closed_ = true; }

 private:
  using Clock = std::chrono::steady_clock;

  struct Drawing {
    std::string name;
    VersionId version = 0;
    std::string png;  // empty if it took too long
    Clock::time_point expiry = Clock::time_point::max();
  };

  // The drawing, if it is kept. Otherwise the caller has the turn to draw, and must `EndTurn`.
  std::optional<Drawing> FindOrTakeTurn(const std::string& name, VersionId version);
  void EndTurn(const std::optional<Drawing>& drawing);

  Database& database_;
  std::atomic<bool> closed_ = false;

  std::mutex mutex_;
  std::condition_variable turn_ended_;
  bool turn_taken_ = false;
  int waiting_ = 0;
  std::list<Drawing> kept_;  // the most recently used first
};

}  // namespace cuboid
