#include "server/transfer/label_cache.h"

namespace cuboid {

PageBytes LabelCache::Get(const ObjectId& id, const std::function<std::string()>& read,
                          const CancellationPoint& cancellation) {
  const auto [slot, page] = Touch(id);
  if (page) return page;
  AwaitLock(slot->reading, runtime_, cancellation);
  const std::unique_lock reading(slot->reading, std::adopt_lock);
  if (!slot->page) Fill(slot, std::make_shared<const std::string>(read()));
  return slot->page;
}

bool LabelCache::Has(const ObjectId& id) const {
  const std::scoped_lock lock(mutex_);
  const auto found = by_id_.find(id);
  return found != by_id_.end() && (*found->second)->page;
}

int64_t LabelCache::used_bytes() const {
  const std::scoped_lock lock(mutex_);
  return used_bytes_;
}

std::pair<LabelCache::SlotPtr, PageBytes> LabelCache::Touch(const ObjectId& id) {
  constexpr int64_t kSlotBytes = 256;
  const std::scoped_lock lock(mutex_);
  if (const auto found = by_id_.find(id); found != by_id_.end()) {
    by_last_use_.splice(by_last_use_.end(), by_last_use_, found->second);
    return {by_last_use_.back(), by_last_use_.back()->page};
  }
  const auto slot = std::make_shared<Slot>(id);
  by_id_[id] = by_last_use_.insert(by_last_use_.end(), slot);
  ChargeLocked(by_id_[id], kSlotBytes);
  return {slot, nullptr};
}

void LabelCache::Fill(const SlotPtr& slot, PageBytes page) {
  const std::scoped_lock lock(mutex_);
  slot->page = std::move(page);
  if (const auto found = by_id_.find(slot->id); found != by_id_.end() && *found->second == slot)
    ChargeLocked(found->second, std::ssize(*slot->page));
}

void LabelCache::ChargeLocked(Slots::iterator slot, int64_t bytes) {
  (*slot)->bytes += bytes;
  used_bytes_ += bytes;
  // One that cannot stay displaces no others.
  if ((*slot)->bytes > budget_bytes_) by_last_use_.splice(by_last_use_.begin(), by_last_use_, slot);
  while (used_bytes_ > budget_bytes_) {
    used_bytes_ -= by_last_use_.front()->bytes;
    by_id_.erase(by_last_use_.front()->id);
    by_last_use_.pop_front();
  }
}

}  // namespace cuboid
