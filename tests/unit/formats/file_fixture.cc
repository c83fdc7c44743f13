#include "tests/unit/formats/file_fixture.h"

#include <fstream>
#include <sstream>
#include <utility>

#include "core/base/error.h"
#include "core/exchange/file_list.h"

namespace cuboid {

std::string ErrorOf(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return std::string(error.what()) + "\nhint: " + error.hint();
  }
  ADD_FAILURE() << "no error was thrown";
  return {};
}

void PlainMatrix::ReadRegion(const Region& region, std::span<double> out) {
  size_t n = 0;
  for (int64_t i = region.rows.begin; i < region.rows.end; ++i) {
    for (int64_t j = region.cols.begin; j < region.cols.end; ++j) {
      out[n++] = values[i * head.shape.cols + j];
    }
  }
}

PlainMatrix Dense(Shape shape, std::vector<double> values) {
  PlainMatrix matrix;
  matrix.head.shape = shape;
  matrix.values = std::move(values);
  return matrix;
}

PlainMatrix Sparse(Shape shape, Cells cells) {
  PlainMatrix matrix;
  matrix.head.shape = shape;
  matrix.head.kind = Kind::kSparse;
  matrix.head.stored_cells = std::ssize(cells);
  matrix.cells = std::move(cells);
  return matrix;
}

const FileRequest& FileTest::Named(const std::string& name, const FileOptions& options) {
  notes_.clear();
  const auto fetch = [this](const std::string& path) {
    if (path.find('*') == std::string::npos && !exists(PathOf(path)))
      throw Error(ErrorCode::kFile, "no " + path);
    std::vector<LocalFile> files;
    for (const std::filesystem::path found : ListFiles(PathOf(path))) {
      files.push_back({found.lexically_relative(folder_.path()), found});
    }
    return files;
  };
  return requests_.emplace_back(
      FileRequest{.name = name,
                  .options = options,
                  .scratch_folder = folder_.path(),
                  .threads = threads_,
                  .fetch = fetch,
                  .notify = [this](const std::string& line) { notes_ += line + "\n"; },
                  .limits = limits_});
}

void FileTest::Put(const std::string& name, std::string_view bytes) const {
  create_directories(PathOf(name).parent_path());
  std::ofstream(PathOf(name), std::ios::binary) << bytes;
}

std::string FileTest::Bytes(const std::string& name) const {
  std::ostringstream bytes;
  bytes << std::ifstream(PathOf(name), std::ios::binary).rdbuf();
  return bytes.str();
}

PlainMatrix FileTest::Load(const std::string& name, const FileOptions& options) {
  const std::unique_ptr<MatrixSource> source = ReadMatrix(Named(name, options));
  PlainMatrix matrix;
  matrix.head = source->header();
  if (matrix.head.kind == Kind::kDense) {
    matrix.values.resize(matrix.head.shape.rows * matrix.head.shape.cols);
    source->ReadRegion(Region::Of(matrix.head.shape), matrix.values);
  } else {
    source->ScanCells([&](std::span<const Cell> cells) {
      matrix.cells.insert(matrix.cells.end(), cells.begin(), cells.end());
    });
    EXPECT_EQ(matrix.head.stored_cells, std::ssize(matrix.cells));
  }
  return matrix;
}

void FileTest::Save(PlainMatrix matrix, const std::string& name, const FileOptions& options) {
  WriteMatrix(matrix, Named(name, options), PathOf(name));
}

PlainMatrix FileTest::Read(std::string_view bytes, const FileOptions& options) {
  Put("m.dat", bytes);
  return Load("m.dat", options);
}

std::string FileTest::Refusal(std::string_view bytes, const FileOptions& options) {
  return ErrorOf([&] { Read(bytes, options); });
}

std::string FileTest::SaveRefusal(PlainMatrix matrix, const std::string& name,
                                  const FileOptions& options) {
  return ErrorOf([&] { Save(std::move(matrix), name, options); });
}

}  // namespace cuboid
