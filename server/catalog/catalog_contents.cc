#include "server/catalog/catalog_contents.h"

#include <map>
#include <memory>
#include <optional>
#include <ranges>
#include <utility>

#include "core/base/error.h"
#include "core/base/string_format.h"

namespace cuboid {
namespace {

template <typename Key, typename Value>
void Compare(const PersistentMap<Key, Value>& from, const PersistentMap<Key, Value>& to,
             const auto& visit) {
  PersistentMap<Key, Value>::Compare(from, to, visit);
}

Error DamagedHistory(const std::string& name) {
  return {ErrorCode::kStorage,
          Format("the catalog is damaged: the versions of {} do not follow each other", name)};
}

// `entries` are those of its versions, the oldest first.
Timeline ReadTimeline(const std::string& name, std::vector<CatalogEntry> entries,
                      Membership& membership) {
  Timeline timeline;
  for (CatalogEntry& entry : entries) {
    const StoredPtr before = timeline.present;
    if (before && !entry.stamp.Follows(before->stamp())) throw DamagedHistory(name);
    const bool is_old = &entry != &entries.back();
    auto directory = DirectoryFor(entry, before.get(), nullptr);
    timeline.present = std::make_shared<const StoredMatrix>(
        std::move(entry),
        is_old ? StoredMatrix::kRetired : membership.versions().NextSequenceNumber(), membership,
        std::move(directory), nullptr);
    timeline.present->ForEachOwnObject(
        [&](const PlacedObject& object, int64_t) { membership.locations().AddListed(object); });
    if (is_old) timeline.history.old.Set(timeline.present->stamp().number, timeline.present);
  }
  return timeline;
}

}  // namespace

CatalogContents::CatalogContents(const Catalog& catalog, Membership& membership) {
  const std::map<std::string, HistoryEntry> kept = catalog.Histories();
  for (auto& [name, entry] : catalog.Entries()) {
    const auto history = kept.find(name);
    std::vector<CatalogEntry> entries;
    if (history != kept.end()) entries = catalog.OldVersions(history->second.id);
    entries.push_back(std::move(entry));
    Timeline timeline = ReadTimeline(name, std::move(entries), membership);
    if (history != kept.end()) timeline.history.entry = history->second;
    Set(name, timeline);
  }
  for (auto& [name, text] : catalog.Procedures())
    procedures.Set(name, std::make_shared<const Procedure>(std::move(text)));
}

Timeline CatalogContents::TimelineOf(const std::string& name) const {
  const StoredPtr* present = matrices.Find(name);
  const History* history = histories.Find(name);
  return {present != nullptr ? *present : nullptr, history != nullptr ? *history : History()};
}

void CatalogContents::Set(const std::string& name, const Timeline& timeline) {
  SetPresent(name, timeline.present);
  if (timeline.present && timeline.history.entry.retention.any()) {
    histories.Set(name, timeline.history);
  } else {
    histories.Erase(name);
  }
}

void CatalogContents::SetPresent(const std::string& name, const StoredPtr& stored) {
  const auto keys_of = [&](const StoredPtr& matrix) -> std::vector<AxisKey> {
    if (!matrix || matrix->entry().table) return {};
    const CatalogEntry& entry = matrix->entry();
    return {{entry.type.shape.rows, -entry.bytes, name},
            {entry.type.shape.cols, -entry.bytes, name}};
  };
  const StoredPtr before = matrices.contains(name) ? matrices.at(name) : nullptr;
  if (before == stored) return;
  for (const AxisKey& key : keys_of(before)) axes_.Erase(key);
  for (const AxisKey& key : keys_of(stored)) axes_.Set(key, {});
  stored ? matrices.Set(name, stored) : matrices.Erase(name);
}

void CatalogContents::ForEachVersion(
    const std::function<void(const std::string&, const StoredPtr&)>& visit) const {
  for (const std::string& name : std::views::keys(matrices))
    TimelineOf(name).ForEach([&](const StoredPtr& stored) { visit(name, stored); });
}

std::vector<StoredPtr> CatalogContents::LargestWithAxis(int64_t length) const {
  constexpr size_t kMost = 32;
  std::vector<StoredPtr> found;
  for (auto at = axes_.lower_bound({length, INT64_MIN, ""});
       at != axes_.end() && std::get<0>(at->first) == length && found.size() < kMost; ++at)
    found.push_back(matrices.at(std::get<2>(at->first)));
  return found;
}

void CatalogContents::AddDifferences(const CatalogContents& before, Catalog::Changes& records,
                                     std::vector<StoredPtr>& listed) const {
  const auto entry_of = [&](const StoredPtr* stored) -> std::optional<CatalogEntry> {
    if (stored == nullptr) return std::nullopt;
    return listed.emplace_back(*stored)->entry();
  };
  Compare(before.matrices, matrices, [&](const std::string& name, auto*, const StoredPtr* now) {
    records.matrices[name] = entry_of(now);
  });
  Compare(before.procedures, procedures, [&](const std::string& name, auto*, auto* now) {
    records.procedures[name] = now != nullptr ? std::optional((*now)->text()) : std::nullopt;
  });

  // By their ids, which last through a RENAME.
  std::map<uint64_t, std::pair<History, History>> changed;
  Compare(before.histories, histories, [&](const std::string& name, auto* then, auto* now) {
    if (then != nullptr) changed[then->entry.id].first = *then;
    if (now != nullptr) changed[now->entry.id].second = *now;
    if (then == nullptr || now == nullptr || then->entry != now->entry)
      records.histories[name] = now != nullptr ? std::optional(now->entry) : std::nullopt;
  });
  for (const auto& history : changed) {
    const uint64_t id = history.first;
    const auto& [old_side, new_side] = history.second;
    Compare(old_side.old, new_side.old, [&](int64_t number, auto*, const StoredPtr* now) {
      records.old_versions[{id, number}] = entry_of(now);
    });
  }
}

}  // namespace cuboid
