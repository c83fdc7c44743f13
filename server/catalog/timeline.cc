#include "server/catalog/timeline.h"

#include <algorithm>
#include <chrono>
#include <utility>
#include <variant>

#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/text.h"
#include "server/catalog/history_text.h"

namespace cuboid {
namespace {

const VersionStamp& FirstStamp(const Timeline& timeline) {
  const auto& old = timeline.history.old;
  return (old.empty() ? timeline.present : old.begin()->second)->stamp();
}

// `asked` follows the matrix's name.
Error NotKept(const Timeline& timeline, const std::string& name, const std::string& asked,
              bool is_past) {
  const VersionStamp& first = FirstStamp(timeline);
  const int64_t last = timeline.present->stamp().number;
  std::string kept = first.number == last ? Format("only version {}", last)
                                          : Format("versions {} to {}", first.number, last);
  if (first.time) kept += ", since " + FormatCommitTime(*first.time);
  std::string hint = "SHOW VERSIONS lists them";
  if (const Retention& retention = timeline.history.entry.retention; is_past) {
    hint = Format(
        "{}; to keep more from now on: ALTER MATRIX {} SET (history = ...), with a "
        "number of versions or a time such as '7 days'",
        retention.any() ? "its history is " + FormatRetention(retention) : "it keeps no history",
        name);
  }
  return {ErrorCode::kName, Format("{} {}: it has {}", name, asked, kept), hint};
}

}  // namespace

StoredPtr Timeline::Version(int64_t number) const {
  if (number == present->stamp().number) return present;
  const StoredPtr* found = history.old.Find(number);
  return found != nullptr ? *found : nullptr;
}

StoredPtr Timeline::At(const Moment& moment, const std::string& name) const {
  if (const auto* number = std::get_if<int64_t>(&moment)) {
    if (StoredPtr found = Version(*number)) return found;
    const bool is_past = *number > 0 && *number < present->stamp().number;
    throw NotKept(*this, name,
                  Format("{} version {}", is_past ? "no longer keeps" : "has no", *number),
                  is_past);
  }
  const Timestamp time = ParseCommitTime(std::get<std::string>(moment));
  const auto had_begun = [&](const StoredPtr& stored) {
    return stored->stamp().time && *stored->stamp().time <= time;
  };
  if (had_begun(present)) return present;
  const auto* found = history.old.LastWhere([&](const auto& old) { return had_begun(old.second); });
  if (found != nullptr) return found->second;
  throw NotKept(*this, name, "keeps no version of " + FormatCommitTime(time),
                FirstStamp(*this).number > 1 || !FirstStamp(*this).time);
}

void Timeline::ForEach(const std::function<void(const StoredPtr&)>& visit) const {
  for (const auto& [number, stored] : history.old) visit(stored);
  visit(present);
}

void Timeline::Replace(const StoredPtr& stored) {
  if (stored->stamp().number == present->stamp().number) {
    present = stored;
  } else {
    history.old.Set(stored->stamp().number, stored);
  }
}

void Timeline::Amend(const Amendment& amendment, std::optional<Timestamp> now,
                     const std::function<StoredPtr(const VersionStamp&)>& store) {
  if (amendment.retention) history.entry.retention = *amendment.retention;
  // Format 1 noted no times, so such a version's history starts now.
  if (now && present && !present->stamp().time && history.entry.retention.any())
    present = present->WithTime(*now);
  if (amendment.matrix) {
    VersionStamp stamp{.time = now, .statement = amendment.statement};
    if (present) {
      const VersionStamp& last = present->stamp();
      stamp.number = last.number + 1;
      // Even if the clock has been set back, each version has a time of its own.
      if (now && last.time) stamp.time = std::max(*now, *last.time + std::chrono::microseconds(1));
      history.old.Set(last.number, present->Retired());
    }
    present = store(stamp);
  }
  if (now) Expire(*now);
}

bool Timeline::HasExpired(Timestamp now) const {
  if (history.old.empty()) return false;
  const auto [versions, age] = history.entry.retention;
  if (age.count() == 0) return std::cmp_greater(history.old.size(), versions);
  // A version is the matrix until the next one begins.
  return Version(history.old.begin()->first + 1)->stamp().time <= now - age;
}

void Timeline::Expire(Timestamp now) {
  while (HasExpired(now)) history.old.Erase(int64_t{history.old.begin()->first});
}

}  // namespace cuboid
