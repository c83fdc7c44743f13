#include "formats/data_set.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/base/text.h"
#include "formats/assemble/duplicates.h"
#include "formats/assemble/label_file.h"
#include "formats/base/messages.h"
#include "formats/base/options.h"
#include "formats/file_format.h"
#include "formats/parquet/parquet.h"
#include "formats/parquet/parquet_layouts.h"

namespace cuboid {
namespace {

using formats::DataFile;
using formats::Layout;
using formats::WholeOf;

// Spark leaves an empty file for an empty partition.
bool HasContent(const S3Object& object) { return object.bytes > 0; }

}  // namespace

struct DataSet::State {
  State(std::span<const S3Object> objects, const FileRequest& request)
      : whole(WholeOf(request)),
        type(TypeOption(whole)),
        first(std::ranges::find_if(objects, HasContent)->path, request) {
    for (const S3Object& object : objects | std::views::filter(HasContent)) {
      parts.push_back({object.path, {}, &request, "row"});
      part_bytes.push_back(static_cast<double>(object.bytes));
    }
    WarnOfPartitions(parts);
    plan = PlanToRead(first);
    const bool by_name = request.expected.named() && plan.layout == Layout::kTriplets && !plan.note;
    options = by_name ? WithRolesStated(first) : request.options;
  }

  DataFile whole;
  std::optional<ElementType> type;
  formats::ParquetFile first;
  std::vector<DataFile> parts;
  std::vector<double> part_bytes;
  formats::ParquetPlan plan;
  FileOptions options;

  formats::JoinedSplits joined;
  std::optional<MatrixHeader> amended;  // by label files
  int64_t rows_read = 0;
};

bool DataSet::IsMadeOf(std::span<const S3Object> objects, const FileRequest& request) {
  const DataFile whole = WholeOf(request);
  const formats::Options options(whole);
  options.CheckSpelling();
  if (std::ranges::count_if(objects, HasContent) < 2) return false;
  const std::string* format = options.FindText("format");
  if (options.HasAny({"format"}) && (format == nullptr || Lowercase(*format) != "parquet"))
    return false;
  return std::ranges::all_of(objects | std::views::filter(HasContent) | std::views::take(2),
                             [](const S3Object& object) {
                               constexpr std::string_view kMagic = formats::kParquetMagic;
                               return PeekAtObject(object.path, std::ssize(kMagic)) == kMagic;
                             });
}

DataSet::DataSet(std::span<const S3Object> objects, const FileRequest& request)
    : state_(std::make_unique<State>(objects, request)) {}

DataSet::~DataSet() = default;

const FileOptions& DataSet::options() const { return state_->options; }

std::vector<InputSplit> DataSet::Divide(int64_t shares) {
  State& set = *state_;
  std::vector<std::string> paths(set.parts.size());
  std::ranges::transform(set.parts, paths.begin(), &DataFile::name);
  if (set.plan.layout == Layout::kGrid) {
    formats::PartCursor others(std::span(paths).subspan(1), set.first, formats::RequireParquet);
    set.plan.list_size = FindListSize(set.first, set.plan, others);
  }

  double total = 0;
  for (const double bytes : set.part_bytes) total += bytes;
  std::vector<InputSplit> divided;
  double before = 0;
  int64_t last = -1;
  for (size_t n = 0; n < paths.size(); before += set.part_bytes[n++]) {
    // A part goes to the share in which its middle lies.
    const double middle = (before + set.part_bytes[n] / 2) / total;
    const auto share = static_cast<int64_t>(middle * static_cast<double>(shares));
    if (std::exchange(last, share) != share)
      divided.push_back({paths.front(), {}, set.plan.list_size});
    divided.back().parts.push_back(paths[n]);
  }
  return divided;
}

std::vector<SplitPlace> DataSet::Join(std::span<const ImportReport> shares) {
  State& set = *state_;
  formats::SplitCursor cursor(shares, set.parts);
  set.joined =
      (set.plan.layout == Layout::kGrid ? formats::JoinGridSplits : formats::JoinTripletSplits)(
          set.first, set.plan, cursor);
  for (const ImportReport& share : shares) {
    for (const SplitSurvey::Part& part : share.survey.parts) set.rows_read += part.rows;
  }
  MatrixHeader& header = set.joined.header;
  header.type = set.type.value_or(header.type);
  if (formats::Options(set.whole).HasAny({"row_labels", "col_labels"}))
    ApplyLabelOptions(set.amended.emplace(header), set.joined.traits, set.whole);
  return std::move(set.joined.places);
}

const MatrixHeader& DataSet::header() const {
  return state_->amended ? *state_->amended : state_->joined.header;
}

void DataSet::Conclude(std::span<const ImportReport> bands) {
  State& set = *state_;
  std::optional<RepeatedCell> repeated;
  for (const ImportReport& band : bands) {
    if (band.repeated && (!repeated || *band.repeated < *repeated)) repeated = band.repeated;
  }
  if (repeated) throw formats::RepeatedCellError(*repeated, set.joined.header, set.whole);

  int64_t cells = 0;
  for (const ImportReport& band : bands) {
    if (band.fault) throw Error(*band.fault);
    for (const BatchReport::Written& block : band.objects) cells += block.cells;
  }
  MatrixHeader& header = set.amended ? *set.amended : set.joined.header;
  std::string understood_as = set.joined.traits.understood_as;
  if (header.kind == Kind::kSparse) {
    header.stored_cells = cells;
    understood_as += DescribeFolding(set.rows_read - cells,
                                     DuplicatesOption(set.whole, formats::Duplicates::kError));
  }
  ReportRead(set.parts, formats::Described(header), understood_as);
}

}  // namespace cuboid
