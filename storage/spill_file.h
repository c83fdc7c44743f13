#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <span>

#include "core/base/memory_pool.h"

namespace cuboid {

// Where objects that are not durable wait while memory is short. The file has no name, so it
// vanishes with the process, however that ends. Thread-safe; it outlives its extents.
class SpillFile {
 public:
  struct Extent {
    int64_t offset = 0;
    int64_t bytes = 0;
  };
  // Its disk space is given back when the last copy goes.
  using ExtentPtr = std::shared_ptr<const Extent>;

  explicit SpillFile(std::filesystem::path folder);
  SpillFile(const SpillFile&) = delete;
  SpillFile& operator=(const SpillFile&) = delete;
  ~SpillFile();

  // Throws, with the numbers, rather than use the part of the disk that is kept free.
  // The extent has the pieces one after another.
  ExtentPtr Write(std::span<const std::span<const std::byte>> pieces);
  Buffer Read(const Extent& extent, MemoryPool& pool) const;

  int64_t used_bytes() const;
  // How much more it may take.
  int64_t available_bytes() const;

 private:
  ExtentPtr Claim(int64_t bytes);
  void Release(const Extent& extent);

  std::filesystem::path folder_;
  int descriptor_ = -1;

  mutable std::mutex mutex_;
  int64_t end_ = 0;
  int64_t used_bytes_ = 0;
  std::multimap<int64_t, int64_t> holes_;  // offsets by length
};

}  // namespace cuboid
