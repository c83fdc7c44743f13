#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "core/base/cancellation.h"
#include "core/data/label_set.h"
#include "server/cluster/runtime.h"

namespace cuboid {

// The pages of labels and of their indexes, and the blocks of tables, that were used last, for all
// connections. An id never names other bytes, so no page goes stale. Thread-safe.
class LabelCache {
 public:
  // `runtime` must outlive it.
  LabelCache(int64_t budget_bytes, Runtime& runtime)
      : budget_bytes_(budget_bytes), runtime_(runtime) {}

  // Those that miss a page at once share one `read`. If that throws, the next one tries its own.
  PageBytes Get(const ObjectId& id, const std::function<std::string()>& read,
                const CancellationPoint& cancellation);

  // Whether `Get` would have found it just now.
  bool Has(const ObjectId& id) const;

  int64_t budget_bytes() const { return budget_bytes_; }
  int64_t used_bytes() const;

 private:
  struct Slot {
    ObjectId id;
    int64_t bytes = 0;  // that count against the budget
    PageBytes page;     // null until it has been read
    std::timed_mutex reading;
  };
  using SlotPtr = std::shared_ptr<Slot>;
  using Slots = std::list<SlotPtr>;

  // Makes one if need be. Gives its page too.
  std::pair<SlotPtr, PageBytes> Touch(const ObjectId& id);
  void Fill(const SlotPtr& slot, PageBytes page);
  void ChargeLocked(Slots::iterator slot, int64_t bytes);

  const int64_t budget_bytes_;
  Runtime& runtime_;

  mutable std::mutex mutex_;
  Slots by_last_use_;  // the oldest first
  std::map<ObjectId, Slots::iterator> by_id_;
  int64_t used_bytes_ = 0;
};

}  // namespace cuboid
