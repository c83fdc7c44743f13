#include "core/data/label_index.h"

#include <algorithm>
#include <span>
#include <utility>

#include "core/base/error.h"
#include "core/base/little_endian.h"
#include "core/data/label_hash.h"
#include "core/data/label_page.h"

namespace cuboid {
namespace {

constexpr int64_t kLabelsPerBucket = 16;
constexpr int64_t kBucketsPerPage = 2048;

// A page is 32-bit words: its number of buckets, this tag, the word at which each bucket starts and
// the last one ends, and the entries.
constexpr uint32_t kIndexTag = 0x58'4c'42'4c;  // "LBLX"
constexpr int64_t kIndexHeaderWords = 2;

[[noreturn]] void ThrowDamagedIndex() {
  throw Error(ErrorCode::kStorage, "an index of labels is damaged");
}

}  // namespace

LabelIndex::LabelIndex(int64_t labels)
    : labels_(labels),
      buckets_(std::max<int64_t>(CeilDiv(labels, kLabelsPerBucket), 1)),
      group_mask_(
          static_cast<uint32_t>(PowerOfTwoAtLeast(CeilDiv(labels, LabelPage::kGroupLabels)) - 1)) {}

int64_t LabelIndex::pages() const { return CeilDiv(buckets_, kBucketsPerPage); }

int64_t LabelIndex::BucketOf(uint64_t hash) const {
  return static_cast<int64_t>(((hash >> 32) * static_cast<uint64_t>(buckets_)) >> 32);
}

int64_t LabelIndex::PageOf(uint64_t hash) const { return BucketOf(hash) / kBucketsPerPage; }

int64_t LabelIndex::BucketsIn(int64_t page) const {
  return std::min(kBucketsPerPage, buckets_ - page * kBucketsPerPage);
}

// A counting sort by bucket.
std::vector<std::string> LabelIndex::Encode(const Labels& labels) const {
  std::vector<uint64_t> hashes(labels_);
  labels.Visit([&](const auto& values) {
    std::ranges::transform(values, hashes.begin(), [](const auto& one) { return IndexHash(one); });
  });
  std::vector<uint32_t> next(buckets_);  // each bucket's size, and then its first free word
  for (const uint64_t hash : hashes) ++next[BucketOf(hash)];

  std::vector<std::string> out(pages());
  for (int64_t page = 0; page < pages(); ++page) {
    const auto buckets = static_cast<uint32_t>(BucketsIn(page));
    AppendFixed(buckets, out[page]);
    AppendFixed(kIndexTag, out[page]);
    auto end = static_cast<uint32_t>(kIndexHeaderWords + buckets + 1);
    for (uint32_t& word : std::span(next).subspan(page * kBucketsPerPage, buckets)) {
      AppendFixed(end, out[page]);
      end += std::exchange(word, end);
    }
    AppendFixed(end, out[page]);
    out[page].resize(end * sizeof(uint32_t));
  }
  for (int64_t at = 0; at < labels_; ++at) {
    const auto group = static_cast<uint32_t>(at / LabelPage::kGroupLabels);
    SetFixedAt(out[PageOf(hashes[at])], next[BucketOf(hashes[at])]++,
               (static_cast<uint32_t>(hashes[at]) & ~group_mask_) | group);
  }
  return out;
}

std::vector<Range> LabelIndex::Candidates(std::string_view page, uint64_t hash) const {
  const int64_t buckets = BucketsIn(PageOf(hash));
  const auto words = static_cast<int64_t>(page.size() / sizeof(uint32_t));
  const auto word = [&](int64_t n) {
    if (n >= words) ThrowDamagedIndex();
    return FixedAt<uint32_t>(page, n);
  };
  if (word(0) != buckets || word(1) != kIndexTag) ThrowDamagedIndex();
  const int64_t bucket = kIndexHeaderWords + BucketOf(hash) % kBucketsPerPage;
  std::vector<Range> candidates;
  for (int64_t n = word(bucket), end = word(bucket + 1); n < end; ++n) {
    if (((word(n) ^ static_cast<uint32_t>(hash)) & ~group_mask_) != 0) continue;
    const int64_t first = (word(n) & group_mask_) * LabelPage::kGroupLabels;
    if (first >= labels_) ThrowDamagedIndex();
    candidates.push_back({first, std::min(first + LabelPage::kGroupLabels, labels_)});
  }
  return candidates;
}

}  // namespace cuboid
