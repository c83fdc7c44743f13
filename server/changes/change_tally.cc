#include "server/changes/change_tally.h"

#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid {

void ChangeTally::Add(std::string_view verb, int64_t count, std::string_view noun,
                      const std::string& place) {
  for (Entry& entry : entries_) {
    if (entry.verb != verb || entry.noun != noun || entry.place != place) continue;
    entry.count += count;
    return;
  }
  entries_.push_back({std::string(verb), std::string(noun), place, count});
}

void ChangeTally::Report(ClientPort& client) const {
  for (const auto& [verb, noun, place, count] : entries_)
    client.SendNotice(Format("{} {} {}", verb, Counted(count, noun), place));
}

}  // namespace cuboid
