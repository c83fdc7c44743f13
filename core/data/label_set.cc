#include "core/data/label_set.h"

#include <algorithm>
#include <bit>
#include <iterator>
#include <utility>

#include "core/base/check.h"
#include "core/data/label_index.h"
#include "core/data/label_page.h"

namespace cuboid {
namespace {

// Every commit writes an inline segment again, with the catalog entry.
constexpr int64_t kMostInlineBytes = 512;
// A reader indexes so many labels faster than it could fetch an index.
constexpr int64_t kMostUnindexedLabels = 2048;

// A page takes up to about 128 KiB, which a call fetches in the time of its round trip.
int64_t PageLabelsFor(const Labels& labels) {
  constexpr int64_t kPageBytes = 128 << 10;
  constexpr int64_t kMostSamples = 16;
  const int64_t groups = std::max<int64_t>(CeilDiv(labels.size(), LabelPage::kGroupLabels), 1);
  const int64_t samples = std::min(groups, kMostSamples);
  int64_t bytes = 0;
  for (int64_t n = 0; n < samples; ++n) {
    const int64_t first = n * groups / samples * LabelPage::kGroupLabels;
    bytes += std::ssize(LabelPage::Encode(
        labels, {first, std::min(first + LabelPage::kGroupLabels, labels.size())}));
  }
  const auto fitting = static_cast<uint64_t>(std::max<int64_t>(kPageBytes * samples / bytes, 1));
  return static_cast<int64_t>(std::bit_floor(fitting)) * LabelPage::kGroupLabels;
}

std::string EncodeFirstLabels(const Labels& labels, const LabelSegment& segment) {
  Labels firsts = Labels::None(labels.are_strings());
  for (int64_t page = 0; page < segment.pages(); ++page)
    firsts.Append(labels[segment.LabelsOf(page).begin]);
  return LabelPage::Encode(firsts, {0, firsts.size()});
}

}  // namespace

LabelSegment LabelSegment::Unpaged(Form form, int64_t size) {
  const int64_t bounded = std::clamp<int64_t>(size, 1, kMaxAxisLength);  // it may be damaged
  return {form, size, CeilDiv(bounded, LabelPage::kGroupLabels) * LabelPage::kGroupLabels};
}

int64_t LabelSegment::pages() const { return std::max<int64_t>(CeilDiv(size, page_labels), 1); }

int64_t LabelSegment::objects() const {
  if (form == Form::kInline) return 0;
  if (form == Form::kHashed && size > kMostUnindexedLabels)
    return pages() + LabelIndex(size).pages();
  return form == Form::kAscending && pages() > 1 ? pages() + 1 : pages();
}

Range LabelSegment::LabelsOf(int64_t page_number) const {
  return {page_number * page_labels, std::min((page_number + 1) * page_labels, size)};
}

PlacedObject LabelSegment::Object(int64_t n) const {
  for (int64_t end = 0; const Run& run : runs) {
    end += run.objects;
    if (n < end) return {{version, n}, run.holders};
  }
  CheckFailed("the segment has that object");
}

int64_t LabelSet::size() const {
  int64_t total = 0;
  for (const LabelSegment& segment : segments) total += segment.size;
  return total;
}

void LabelSet::ForEachObject(const std::function<void(const PlacedObject&)>& visit) const {
  for (const LabelSegment& segment : segments) {
    for (PlacedObject object{{segment.version}}; const LabelSegment::Run& run : segment.runs) {
      object.holders = run.holders;
      for (int64_t n = 0; n < run.objects; ++n, ++object.id.row) visit(object);
    }
  }
}

LabelSet LabelSet::WithHolders(
    const std::function<std::vector<WorkerId>(const PlacedObject&)>& holders_of) const {
  LabelSet placed = *this;
  for (LabelSegment& segment : placed.segments) {
    std::vector<LabelSegment::Run> runs;
    for (int64_t n = 0, objects = segment.objects(); n < objects; ++n) {
      std::vector<WorkerId> holders = holders_of(segment.Object(n));
      if (runs.empty() || runs.back().holders != holders) runs.push_back({0, std::move(holders)});
      ++runs.back().objects;
    }
    segment.runs = std::move(runs);
  }
  return placed;
}

EncodedSegment EncodeSegment(const Labels& labels) {
  using enum LabelSegment::Form;
  const bool ascend = labels.Visit([](const auto& all) { return std::ranges::is_sorted(all); });
  LabelSegment segment{ascend ? kAscending : kHashed, labels.size(), PageLabelsFor(labels)};
  std::vector<std::string> objects;
  objects.reserve(segment.objects());
  for (int64_t page = 0; page < segment.pages(); ++page)
    objects.push_back(LabelPage::Encode(labels, segment.LabelsOf(page)));

  if (segment.pages() == 1 && std::ssize(objects.front()) <= kMostInlineBytes) {
    segment = LabelSegment::Unpaged(kInline, labels.size());
    segment.page = std::make_shared<const std::string>(std::move(objects.front()));
    objects.clear();
  } else if (segment.objects() > segment.pages() && ascend) {
    objects.push_back(EncodeFirstLabels(labels, segment));
  } else if (segment.objects() > segment.pages()) {
    std::ranges::move(LabelIndex(labels.size()).Encode(labels), std::back_inserter(objects));
  }
  return {std::move(segment), std::move(objects)};
}

}  // namespace cuboid
