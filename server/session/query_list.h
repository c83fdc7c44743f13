#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include <array>
#include <optional>
#include "core/base/error.h"
#include "core/base/log.h"
#include "server/session/progress_meter.h"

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

  // Of the statements that have ended.
  struct Totals {
    static constexpr std::array kBoundsSeconds = {0.001, 0.01, 0.1, 1.0, 10.0, 100.0, 1000.0};

    int64_t succeeded = 0;
    std::map<ErrorCode, int64_t> failed;
    double seconds = 0;
    // How many took up to each bound and more than the one before; the last, more than all.
    std::array<int64_t, kBoundsSeconds.size() + 1> by_duration{};
  };

  // Lists a statement for as long as it lives, and logs its end.
  class Entry {
   public:
    Entry(QueryList& list, std::string text);
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry();

    void Fail(const Error& error) { failure_ = error; }
    RunningQuery& query() const { return *query_; }

   private:
    QueryList& list_;
    std::shared_ptr<RunningQuery> query_;
    LogContext context_;
    std::optional<Error> failure_;
  };

  ById Running() const;
  Totals totals() const;

 private:
  std::shared_ptr<RunningQuery> Add(std::string text);

  mutable std::mutex mutex_;
  int64_t last_id_ = 0;
  ById queries_;
  Totals totals_;
};

}  // namespace cuboid
