#include "server/transfer/label_transfer.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "proto/records.h"
#include "server/cluster/replicator.h"
#include "server/transfer/pipelined.h"

namespace cuboid {
namespace {

std::string ReadPage(const LabelSegment& segment, int64_t object, const RetryRunner& retry_runner) {
  const ObjectReader read = retry_runner.ReaderFor("an operand's labels");
  MemoryPool pool;
  const Buffer bytes = read(segment.Object(object), {}, pool);
  if (segment.form != LabelSegment::Form::kFormat1)
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  const Labels labels = DecodeLabels(bytes.bytes());
  return LabelPage::Encode(labels, {0, labels.size()});
}

LabelSegment UploadSegment(const EncodedSegment& encoded, uint64_t spread, int copies,
                           const Attempt& attempt) {
  LabelSegment segment = encoded.segment;
  if (encoded.objects.empty()) return segment;
  Membership& membership = attempt.membership();
  const Holders workers = attempt.view()->cluster.ids();
  const Holders holders = ChooseReplicaTargets({workers[spread % workers.size()]}, workers, copies);
  segment.pin = membership.versions().Create();
  segment.version = *segment.pin;
  segment.runs = {{segment.objects(), holders}};
  Pipelined(segment.objects(), membership.runtime(), [&](int64_t n) {
    const PlacedObject object = segment.Object(n);
    for (const WorkerId worker : holders)
      attempt.Put(object.id, BytesOf(encoded.objects[n]), worker);
    membership.locations().AddEphemeral(object, {});
  });
  attempt.cancellation()();
  return segment;
}

// Takes from `segments` those that a new one of `size` labels absorbs, so that each that stays is
// at least twice as long as the next. Very long ones stay anyway: a statement waits for this.
void DropAbsorbed(std::vector<LabelSegment>& segments, int64_t size) {
  constexpr int64_t kLongestMerge = 1 << 22;
  while (!segments.empty() && segments.back().size < 2 * size &&
         segments.back().size + size <= kLongestMerge) {
    size += segments.back().size;
    segments.pop_back();
  }
}

}  // namespace

LabelReader DownloadLabels(const LabelSetPtr& labels, LabelCache& cache,
                           const RetryRunner& retry_runner) {
  return {labels, [&cache, retry_runner](const LabelSegment& segment, Range objects) {
            std::vector<PageBytes> pages(objects.size());
            Pipelined(objects.size(), retry_runner.membership().runtime(), [&](int64_t n) {
              const int64_t object = objects.begin + n;
              pages[n] = cache.Get(
                  {segment.version, object},
                  [&] { return ReadPage(segment, object, retry_runner); },
                  retry_runner.cancellation());
            });
            retry_runner.cancellation()();
            return pages;
          }};
}

LabelSetPtr UploadLabels(const Labels& labels, int copies, const Attempt& attempt) {
  LabelSet set{.are_strings = labels.are_strings(), .record_bytes = RecordBytesWith(0, labels)};
  set.digest = LabelDigest::Of(labels);
  set.segments = {UploadSegment(EncodeSegment(labels), set.digest.hash[0], copies, attempt)};
  return std::make_shared<const LabelSet>(std::move(set));
}

LabelSetPtr UploadAppended(LabelReader before, const Labels& more, int copies,
                           const RetryRunner& retry_runner) {
  const auto from = [&](int64_t first) {
    Labels labels = before.Read({first, before.size()});
    labels.Append(more);
    return labels;
  };
  LabelSet set = *before.set();
  if (set.is_format1()) {
    return retry_runner.Retry(
        [&, all = from(0)](const Attempt& attempt) { return UploadLabels(all, copies, attempt); });
  }
  set.record_bytes = RecordBytesWith(set.record_bytes, more);
  set.digest = set.digest.Continued(from(set.size() - set.size() % LabelDigest::kGroupLabels));

  if (set.segments.back().form == LabelSegment::Form::kInline) set.segments.pop_back();
  EncodedSegment last = EncodeSegment(from(set.size()));
  if (const size_t count = set.segments.size(); !last.objects.empty()) {
    DropAbsorbed(set.segments, last.segment.size);
    if (set.segments.size() < count) last = EncodeSegment(from(set.size()));
  }
  set.segments.push_back(retry_runner.Retry([&](const Attempt& attempt) {
    return UploadSegment(last, set.digest.hash[0], copies, attempt);
  }));
  return std::make_shared<const LabelSet>(std::move(set));
}

}  // namespace cuboid
