#include "formats/files.h"

#include "core/error.h"
#include "formats/matrix_file.h"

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

}  // namespace cuboid
