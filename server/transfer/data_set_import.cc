#include "server/transfer/data_set_import.h"

#include <algorithm>
#include <atomic>
#include <utility>
#include <vector>

#include "optimizer/layout/nnz_histogram.h"
#include "server/transfer/upload.h"

namespace cuboid {
namespace {

struct Errand {
  WorkerId worker = 0;
  decltype(ImportStep::work) work;
};

NnzHistogram NnzHistogramOf(Shape shape, std::span<const ImportReport> shares,
                            std::span<const SplitPlace> places) {
  NnzHistogram histogram(shape);
  for (size_t n = 0; n < shares.size(); ++n) {
    const SplitSurvey& survey = shares[n].survey;
    int64_t cells = 0;
    for (const SplitSurvey::Part& part : survey.parts) cells += part.rows;
    const int64_t sampled = std::ssize(survey.sample);
    for (int64_t k = 0; k < sampled; ++k) {
      const Cell cell = places[n].Of(survey.sample[k]);
      histogram.Count({&cell, 1}, EvenPart(cells, sampled, k).size());
    }
  }
  return histogram;
}

// Moved so that no block lies across one.
Cuts Between(Cuts cuts, int64_t block_side) {
  const int64_t length = cuts.at.back();
  for (int64_t& cut : cuts.at) cut = std::min(length, CeilDiv(cut, block_side) * block_side);
  cuts.at.erase(std::ranges::unique(cuts.at).begin(), cuts.at.end());
  return cuts;
}

class Import {
 public:
  Import(DataSet& data_set, const FileRequest& request, const Attempt& attempt)
      : data_set_(data_set),
        request_(request),
        attempt_(attempt),
        workers_(attempt.view()->cluster.ids()),
        chunks_(attempt.membership().versions().Create()),
        shuffle_chunks_(attempt.membership().versions().Create()) {}

  MatrixPtr Run(const PlanContext& context, int label_copies) && {
    Read();
    const MatrixHeader& header = data_set_.header();
    const PlacementRequest new_matrix =
        header.kind == Kind::kSparse
            ? NnzHistogramOf(header.shape, shares_, places_).Summary(context)
            : SurveyDense(header, context);
    auto [matrix, placement] = PrepareMatrix(header, new_matrix, context, label_copies, attempt_);
    std::vector<ImportReport> bands;
    if (!header.shape.empty()) {
      rows_ = Between(placement.rows, matrix.blocking.rows);
      cols_ = Between(placement.cols, matrix.blocking.cols);
      bands = Gather(Partition(), placement, matrix);
    }
    data_set_.Conclude(bands);
    return std::make_shared<const Matrix>(std::move(matrix));
  }

 private:
  using ShuffleChunks = std::vector<std::vector<ObjectRef>>;  // by band

  void Read() {
    std::vector<InputSplit> shares = data_set_.Divide(std::ssize(workers_));
    std::vector<Errand> errands(shares.size());
    for (size_t n = 0; n < shares.size(); ++n) errands[n] = {workers_[n], std::move(shares[n])};
    shares_ = RunRound(errands, *chunks_);
    places_ = data_set_.Join(shares_);
    for (ImportReport& share : shares_) share.survey.ids = {};
  }

  ShuffleChunks Partition() {
    std::vector<Errand> errands(shares_.size());
    for (size_t n = 0; n < shares_.size(); ++n) {
      errands[n] = {workers_[n],
                    PartitionSplit{data_set_.header().kind, std::ssize(shares_[n].objects),
                                   *chunks_, std::move(places_[n]), rows_.at, cols_.at}};
    }
    const std::vector<ImportReport> partitioned = RunRound(errands, *shuffle_chunks_);
    Release(chunks_);
    ShuffleChunks shuffle_chunks(rows_.size() * cols_.size());
    for (size_t n = 0; n < partitioned.size(); ++n) {
      if (partitioned[n].fault) throw Error(*partitioned[n].fault);
      for (const BatchReport::Written& shuffle_chunk : partitioned[n].objects)
        shuffle_chunks.at(shuffle_chunk.id.row).push_back({shuffle_chunk.id, workers_[n]});
    }
    return shuffle_chunks;
  }

  // Lists the blocks in `matrix`.
  std::vector<ImportReport> Gather(ShuffleChunks shuffle_chunks, const Placement& placement,
                                   Matrix& matrix) {
    std::vector<Errand> errands(shuffle_chunks.size());
    for (int64_t n = 0; n < std::ssize(shuffle_chunks); ++n) {
      const Region band{rows_[n / cols_.size()], cols_[n % cols_.size()]};
      errands[n] = {placement.OwnerOf(band),
                    GatherBand{matrix.type.kind, matrix.type.element, matrix.blocking, band,
                               std::move(shuffle_chunks[n]), attempt_.view()->addresses}};
    }
    std::vector<ImportReport> bands = RunRound(errands, *matrix.pin);
    Release(shuffle_chunks_);
    for (size_t n = 0; n < bands.size(); ++n) {
      for (const auto& [id, cells, bytes] : bands[n].objects)
        matrix.blocks.push_back({{id, {errands[n].worker}}, cells, bytes});
    }
    SortBlocks(matrix.blocks);
    return bands;
  }

  // Runs them all at once. A failure calls the others off. A fault of the data calls off those
  // after it, whose reports stay empty, since an earlier one may still find an earlier fault.
  std::vector<ImportReport> RunRound(std::span<Errand> errands, VersionId output) const {
    std::vector<ImportReport> reports(errands.size());
    std::vector<std::atomic<bool>> called_off(errands.size());
    const auto run = [&](size_t n, WorkerLink& link) {
      const CancellationPoint cancellation = [&] {
        attempt_.cancellation()();
        if (called_off[n]) throw Error(ErrorCode::kCancelled, "another part of the import failed");
      };
      try {
        reports[n] = link.Import({request_.name, data_set_.options(), output,
                                  static_cast<int64_t>(n), std::move(errands[n].work)},
                                 cancellation);
        if (reports[n].fault) std::ranges::fill(std::span(called_off).subspan(n), true);
      } catch (const std::exception&) {
        if (called_off[n]) return;
        std::ranges::fill(called_off, true);
        throw;
      }
    };
    attempt_.view()->OnEach(workers_, [&](WorkerId worker, WorkerLink& link) {
      for (size_t n = 0; n < errands.size(); ++n) {
        if (errands[n].worker == worker && !called_off[n]) run(n, link);
      }
    });
    attempt_.cancellation()();
    return reports;
  }

  void Release(VersionPin& version) const {
    version.reset();
    attempt_.membership().CollectGarbage(attempt_.cancellation());
  }

  DataSet& data_set_;
  const FileRequest& request_;
  const Attempt& attempt_;
  const std::vector<WorkerId> workers_;  // the n-th reads the n-th share
  VersionPin chunks_;
  VersionPin shuffle_chunks_;
  std::vector<ImportReport> shares_;
  std::vector<SplitPlace> places_;
  Cuts rows_, cols_;  // into bands
};

}  // namespace

MatrixPtr ImportDataSet(DataSet& data_set, const FileRequest& request, const PlanContext& context,
                        int label_copies, const Attempt& attempt) {
  return Import(data_set, request, attempt).Run(context, label_copies);
}

}  // namespace cuboid
