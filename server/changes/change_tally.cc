#include "server/changes/change_tally.h"

#include "core/base/string_format.h"
#include "core/base/text.h"

namespace cuboid {

void ChangeTally::Add(std::string_view verb, const std::string& place, int64_t cells) {
  for (Entry& entry : entries_) {
    if (entry.verb != verb || entry.place != place) continue;
    entry.cells += cells;
    return;
  }
  entries_.push_back({std::string(verb), place, cells});
}

void ChangeTally::Report(ClientPort& client) const {
  for (const auto& [verb, place, cells] : entries_)
    client.SendNotice(Format("{} {} {}", verb, Counted(cells, "cell"), place));
}

}  // namespace cuboid
