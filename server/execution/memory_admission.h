#pragma once

#include <condition_variable>
#include <map>
#include <mutex>

#include <list>
#include "core/base/cancellation.h"
#include "optimizer/plan/plan.h"

namespace cuboid {

// The working memory that running stages have been promised on each worker. A stage gets all that
// it needs at once or waits holding nothing, so statements cannot deadlock. Large stages take
// turns; small ones pass them, and may use the margin that plans leave. Thread-safe.
class MemoryAdmission {
 public:
  // Lasts as long as the object. One that is alone on its workers never waits.
  class Reservation {
   public:
    Reservation(MemoryAdmission& admission, const StageEstimate& stage, const Cluster& cluster,
                const CancellationPoint& cancellation);
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;
    ~Reservation();

   private:
    void BookLocked(int64_t sign) const;

    MemoryAdmission& admission_;
    bool small_ = true;
    std::map<WorkerId, int64_t> bytes_;
  };

 private:
  struct Reserved {
    int64_t large_bytes = 0;
    int64_t small_bytes = 0;
  };

  std::mutex mutex_;
  std::condition_variable released_;
  std::map<WorkerId, Reserved> reserved_;
  std::list<const Reservation*> queue_;
};

}  // namespace cuboid
