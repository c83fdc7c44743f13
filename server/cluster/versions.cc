#include "server/cluster/versions.h"

#include <algorithm>

#include "core/base/entropy.h"
#include "storage/catalog.h"

namespace cuboid {
namespace {

// Ids grow from epoch to epoch. Each epoch starts at a random place in the lower half of its 2^40,
// so that even a catalog that was put back from an old copy does not name new blocks like old ones.
VersionId FirstOf(uint64_t epoch) {
  return (epoch << kBitsBelowEpoch) + (FreshRandomBits() >> (65 - kBitsBelowEpoch));
}

}  // namespace

Versions::Versions(uint64_t epoch) : next_(FirstOf(epoch)) {}

void Versions::SkipTo(uint64_t epoch) {
  const std::scoped_lock lock(mutex_);
  if (next_ >> kBitsBelowEpoch < epoch) next_ = FirstOf(epoch);
}

VersionPin Versions::Create() {
  const std::scoped_lock lock(mutex_);
  return PinLocked(next_++);
}

VersionPin Versions::Adopt(VersionId version) {
  const std::scoped_lock lock(mutex_);
  const VersionPin existing = live_[version].lock();
  return existing ? existing : PinLocked(version);
}

VersionPin Versions::Find(VersionId version) const {
  const std::scoped_lock lock(mutex_);
  const auto found = live_.find(version);
  return found != live_.end() ? found->second.lock() : nullptr;
}

uint64_t Versions::NextSequenceNumber() {
  const std::scoped_lock lock(mutex_);
  return next_++;
}

VersionPin Versions::PinLocked(VersionId version) {
  VersionPin pin(new VersionId(version), [this](const VersionId* ended) {
    const std::unique_ptr<const VersionId> owned(ended);
    const std::scoped_lock lock(mutex_);
    live_.erase(*ended);
    released_.push_back(*ended);
  });
  live_[version] = pin;
  return pin;
}

std::pair<std::vector<VersionId>, VersionId> Versions::Live() const {
  const std::scoped_lock lock(mutex_);
  std::vector<VersionId> versions;
  versions.reserve(live_.size());
  for (const auto& [version, pin] : live_) versions.push_back(version);
  return {versions, next_};
}

void Versions::NoteSize(const Matrix& matrix) {
  const std::scoped_lock lock(mutex_);
  sizes_[*matrix.pin] = matrix.bytes();
}

bool Versions::WorthCollecting(int64_t bytes) const {
  constexpr size_t kMany = 32;
  const std::scoped_lock lock(mutex_);
  return released_.size() >= kMany || !std::ranges::all_of(released_, [&](VersionId version) {
           return sizes_.contains(version) && sizes_.at(version) <= bytes;
         });
}

std::vector<VersionId> Versions::TakeReleased() {
  const std::scoped_lock lock(mutex_);
  for (const VersionId version : released_) sizes_.erase(version);
  return std::exchange(released_, {});
}

void Versions::PutBack(const std::vector<VersionId>& released) {
  const std::scoped_lock lock(mutex_);
  released_.insert(released_.end(), released.begin(), released.end());
}

}  // namespace cuboid
