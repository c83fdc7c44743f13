#include "formats/files.h"

#include "core/error.h"
#include "formats/compression.h"
#include "formats/delimited.h"
#include "formats/matrix_file.h"
#include "formats/messages.h"
#include "formats/options.h"

namespace cuboid {

std::unique_ptr<MatrixSource> ReadMatrix(const FileRequest& request) {
  const std::vector<LocalFile> files = request.fetch(request.name);
  if (files.size() > 1) throw Error(ErrorCode::kFile, request.name + " stands for several files");
  const std::filesystem::path link = request.scratch_folder / "file";
  std::filesystem::create_symlink(std::filesystem::absolute(files[0].path), link);
  return ReadMatrixFile({files[0].name, link, request.options, request.notify});
}

void WriteMatrix(MatrixSource& matrix, const FileRequest& request,
                 const std::filesystem::path& target) {
  WriteMatrixFile(matrix, {request.name, target, request.options, request.notify});
}

Table ReadTable(const FileRequest& request) {
  const std::vector<LocalFile> files = request.fetch(request.name);
  if (files.size() > 1) throw Error(ErrorCode::kFile, request.name + " stands for several files");
  const MatrixFile file{files[0].name, files[0].path, request.options, request.notify};
  formats::Options(file).CheckSpelling();
  return formats::ReadDelimitedTable(file);
}

void WriteTable(TableSource& table, const FileRequest& request,
                const std::filesystem::path& target) {
  const MatrixFile file{request.name, target, request.options, request.notify};
  formats::Options(file).CheckSpelling();
  const auto chosen = formats::Options(file).Choice("format", {"csv", "tsv"});
  const std::string extension = chosen ? "." + *chosen : formats::ContentExtension(file.name);
  if (extension != ".csv" && extension != ".tsv") {
    throw formats::FileError(file, "a table can only be written as .csv or .tsv");
  }
  formats::WriteDelimitedTable(table, file, extension == ".csv" ? "," : "\t");
}

}  // namespace cuboid
