#include "server/session/query_list.h"

#include <algorithm>

#include "core/base/string_format.h"

namespace cuboid {

std::shared_ptr<RunningQuery> QueryList::Add(std::string text) {
  const std::scoped_lock lock(mutex_);
  const int64_t id = ++last_id_;
  return queries_[id] = std::make_shared<RunningQuery>(id, std::move(text));
}

QueryList::ById QueryList::Running() const {
  const std::scoped_lock lock(mutex_);
  return queries_;
}

QueryList::Totals QueryList::totals() const {
  const std::scoped_lock lock(mutex_);
  return totals_;
}

QueryList::Entry::Entry(QueryList& list, std::string text)
    : list_(list), query_(list.Add(std::move(text))), context_(query_->id) {}

QueryList::Entry::~Entry() {
  const double seconds = query_->progress.Read().seconds;
  Log(LogLevel::kInfo,
      failure_ ? Format("failed after {:.3f} s ({}): {}", seconds, failure_->what(), query_->text)
               : Format("done in {:.3f} s: {}", seconds, query_->text));
  const std::scoped_lock lock(list_.mutex_);
  list_.queries_.erase(query_->id);
  Totals& totals = list_.totals_;
  ++(failure_ ? totals.failed[failure_->code()] : totals.succeeded);
  totals.seconds += seconds;
  ++totals.by_duration[std::ranges::lower_bound(Totals::kBoundsSeconds, seconds) -
                       Totals::kBoundsSeconds.begin()];
}

}  // namespace cuboid
