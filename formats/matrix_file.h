#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <variant>

#include "core/matrix_source.h"
#include "formats/files.h"

namespace cuboid {

struct MatrixFile {
  std::string name;            // as the user wrote it: for its extension, and for messages
  std::filesystem::path path;  // where the bytes are; scratch files may be made beside it
  FileOptions options;
  // Receives lines for the user: what was read, and warnings, which start with "warning: ".
  std::function<void(const std::string&)> notify;
};

// Opens a file in the format that its content, name and options tell. A bad file or option throws
// an `Error`, here or while the source is read, that names the file, the line and the cause.
std::unique_ptr<MatrixSource> ReadMatrixFile(const MatrixFile& file);

// Writes `matrix` in the format that the name and options tell, and warns of what that drops.
void WriteMatrixFile(MatrixSource& matrix, const MatrixFile& file);

}  // namespace cuboid
