#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "server/progress_meter.h"

namespace cuboid {

// A top-level statement while it runs. Thread-safe.
struct RunningQuery {
  const int64_t id;
  const std::string text;
  ProgressMeter progress;
  std::atomic<bool> cancelled = false;
};

// The statements that are running, on all connections. Thread-safe.
class QueryList {
 public:
  using ById = std::map<int64_t, std::shared_ptr<RunningQuery>>;

  // Lists a statement for as long as it lives.
  class Entry {
   public:
    Entry(QueryList& list, std::string text) : list_(list) {
      const std::scoped_lock lock(list_.mutex_);
      const int64_t id = ++list_.last_id_;
      query_ = list_.queries_[id] = std::make_shared<RunningQuery>(id, std::move(text));
    }
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry() {
      const std::scoped_lock lock(list_.mutex_);
      list_.queries_.erase(query_->id);
    }

    RunningQuery& query() const { return *query_; }

   private:
    QueryList& list_;
    std::shared_ptr<RunningQuery> query_;
  };

  ById Running() const {
    const std::scoped_lock lock(mutex_);
    return queries_;
  }

 private:
  mutable std::mutex mutex_;
  int64_t last_id_ = 0;
  ById queries_;
};

}  // namespace cuboid
