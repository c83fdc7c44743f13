#include "core/data/label_reader.h"

#include <algorithm>
#include <string>
#include <variant>

#include "core/data/label_index.h"

namespace cuboid {
namespace {

// To pick or seek one label costs about as much as to read so many in order.
constexpr int64_t kLabelsPerSeek = 8;

}  // namespace

LabelReader::LabelReader(LabelSetPtr labels, Fetch fetch)
    : labels_(std::move(labels)), fetch_(std::move(fetch)) {
  for (const LabelSegment& segment : labels_->segments) {
    parts_.push_back({&segment, size_, std::vector<PageBytes>(segment.objects())});
    if (segment.page) parts_.back().held.push_back(segment.page);
    size_ += segment.size;
  }
}

LabelReader::Part& LabelReader::PartAt(int64_t position) {
  // The first is the longest by far.
  return *std::ranges::find_if(
      parts_, [&](const Part& part) { return position < part.first + part.segment->size; });
}

// An only page is kept: that of format 1 may be too large for any cache.
std::vector<PageBytes> LabelReader::FetchPages(Part& part, Range pages) {
  if (part.segment->pages() > 1) return fetch_(*part.segment, pages);
  Bytes(part, 0);
  return {part.held.front()};
}

const std::string& LabelReader::Bytes(Part& part, int64_t object) {
  PageBytes& bytes = part.held[object];
  if (!bytes) bytes = fetch_(*part.segment, {object, object + 1}).front();
  return *bytes;
}

LabelPage LabelReader::Page(Part& part, int64_t page) {
  return {Bytes(part, page), are_strings(), part.segment->LabelsOf(page).size()};
}

Labels LabelReader::Read(Range range) {
  constexpr int64_t kPagesAtOnce = 64;
  Labels out = Labels::None(are_strings(), range.size());
  for (Part& part : parts_) {
    const LabelSegment& segment = *part.segment;
    const Range own = range.Shifted(-part.first).Intersect({0, segment.size});
    if (own.empty()) continue;
    const int64_t end = CeilDiv(own.end, segment.page_labels);
    for (int64_t page = own.begin / segment.page_labels; page < end;) {
      for (const PageBytes& bytes : FetchPages(part, {page, std::min(page + kPagesAtOnce, end)})) {
        const Range listed = segment.LabelsOf(page++);
        LabelPage(*bytes, are_strings(), listed.size()).Read(own.Shifted(-listed.begin), out);
      }
    }
  }
  return out;
}

std::optional<Labels> LabelReader::Take(std::span<const int64_t> positions) {
  if (std::ssize(positions) * kLabelsPerSeek > size_) return ReadAll().Take(positions);
  std::vector<int64_t> sorted(positions.begin(), positions.end());
  std::ranges::sort(sorted);
  if (std::ranges::adjacent_find(sorted) != sorted.end()) return std::nullopt;
  return Pick(positions);
}

Labels LabelReader::Pick(std::span<const int64_t> positions) {
  Labels taken = Labels::None(are_strings(), std::ssize(positions));
  for (const int64_t position : positions) {
    Part& part = PartAt(position);
    const int64_t at = (position - part.first) % part.segment->page_labels;
    Page(part, (position - part.first) / part.segment->page_labels).Read({at, at + 1}, taken);
  }
  return taken;
}

Label LabelReader::At(int64_t position) { return Pick({&position, 1})[0]; }

std::optional<int64_t> LabelReader::FindByOrder(Part& part, const Label& label) {
  const int64_t pages = part.segment->pages();
  const int64_t page =
      pages == 1 ? 0 : LabelPage(Bytes(part, pages), are_strings(), pages).Floor(label);
  if (page < 0) return std::nullopt;
  const LabelPage labels = Page(part, page);
  const int64_t at = labels.Floor(label);
  if (!labels.FindIn({at, at + 1}, label)) return std::nullopt;
  return part.segment->LabelsOf(page).begin + at;
}

void LabelReader::BuildIndex(Part& part) {
  const int64_t size = part.segment->size;
  Labels all = Labels::None(are_strings(), size);
  for (int64_t page = 0; page < part.segment->pages(); ++page)
    Page(part, page).Read({0, size}, all);
  for (std::string& page : LabelIndex(size).Encode(all))
    part.held.push_back(std::make_shared<const std::string>(std::move(page)));
}

std::optional<int64_t> LabelReader::FindByHash(Part& part, const Label& label) {
  const LabelSegment& segment = *part.segment;
  if (std::ssize(part.held) == segment.pages()) BuildIndex(part);
  const LabelIndex index(segment.size);
  const uint64_t hash = std::visit([](const auto& value) { return IndexHash(value); }, label);
  for (const Range group :
       index.Candidates(Bytes(part, segment.pages() + index.PageOf(hash)), hash)) {
    const int64_t page = group.begin / segment.page_labels;
    const int64_t first = segment.LabelsOf(page).begin;
    if (const auto at = Page(part, page).FindIn(group.Shifted(-first), label)) return first + *at;
  }
  return std::nullopt;
}

std::optional<int64_t> LabelReader::Find(const Label& label) {
  if (std::holds_alternative<std::string>(label) != are_strings()) return std::nullopt;
  for (Part& part : parts_) {
    const bool ascends = part.segment->form == LabelSegment::Form::kAscending;
    if (const auto at = ascends ? FindByOrder(part, label) : FindByHash(part, label))
      return part.first + *at;
  }
  return std::nullopt;
}

std::vector<int64_t> LabelReader::FindAll(const Labels& wanted) {
  if (wanted.size() * kLabelsPerSeek > size_) return ReadAll().FindAll(wanted);
  std::vector<int64_t> positions(wanted.size());
  for (int64_t n = 0; n < wanted.size(); ++n)
    positions[n] = Find(wanted[n]).value_or(Labels::kNotFound);
  return positions;
}

std::optional<int64_t> FirstDifference(LabelReader& a, LabelReader& b) {
  // Mostly it is near the start, so the ranges begin short.
  constexpr int64_t kLongestRange = 1 << 18;
  for (Range range{0, 1}; range.begin < a.size();
       range = {range.end, range.end + std::min(4 * range.end, kLongestRange)}) {
    const Labels own = a.Read(range.Intersect({0, a.size()}));
    const Labels other = b.Read(range.Intersect({0, a.size()}));
    if (own == other) continue;
    int64_t at = 0;
    while (own[at] == other[at]) ++at;
    return range.begin + at;
  }
  return std::nullopt;
}

}  // namespace cuboid
