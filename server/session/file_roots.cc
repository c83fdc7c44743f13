#include "server/session/file_roots.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "core/base/data_folder_guard.h"
#include "core/base/error.h"
#include "core/base/string_format.h"
#include "core/base/temporary_folder.h"
#include "core/exchange/file_list.h"

namespace cuboid {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kScheme = "server:";

// Runs `body`, and gives the system's failures the path as the user wrote it.
decltype(auto) Trying(std::string_view action, const std::string& path, const auto& body) {
  const auto failure = [&](const std::string& reason) {
    return Error(ErrorCode::kFile, Format("cannot {} {}: {}", action, path, reason));
  };
  try {
    return body();
  } catch (const Error&) {
    throw;
  } catch (const std::system_error& error) {
    throw failure(error.code().message());
  } catch (const std::runtime_error& error) {
    throw failure(error.what());
  }
}

void Sync(const fs::path& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const int failure = file < 0 || fsync(file) != 0 ? errno : 0;
  if (file >= 0) close(file);
  if (failure != 0) throw std::system_error(failure, std::generic_category());
}

}  // namespace

FileRoots::FileRoots(const std::vector<fs::path>& roots) {
  for (const fs::path& root : roots) {
    const std::string& text = root.native();
    if (text == kAllOfS3) {
      all_of_s3_ = true;
    } else if (IsOnS3(text)) {
      s3_roots_.emplace_back(text);
      if (text.find('*') != std::string::npos)
        throw Error(ErrorCode::kFile, Format("the file root {} cannot be a pattern", text));
    } else if (fs::is_directory(root)) {
      roots_.push_back(fs::canonical(root));
    } else {
      throw Error(ErrorCode::kFile, Format("the file root {} is not a folder", text));
    }
  }
}

bool FileRoots::Claims(const std::string& path) {
  return path.starts_with(kScheme) || IsOnS3(path);
}

void FileRoots::RequireOnS3(const std::string& path) const {
  const S3Path wanted(path);
  const auto holds = [&](const S3Path& root) { return root.Holds(wanted); };
  if (all_of_s3_ || std::ranges::any_of(s3_roots_, holds)) return;
  throw Error(ErrorCode::kFile, Format("{} is not beneath a folder that the server allows", path),
              "the server's operator allows one with --file-root s3://BUCKET/FOLDER");
}

fs::path FileRoots::Resolve(const std::string& path) const {
  if (!roots_.empty() && path.find('\0') == std::string::npos) {
    const fs::path written = roots_.front() / path.substr(kScheme.size());
    // The first pass drops a `..` after a name that does not exist, which can uncover a link.
    std::error_code failure;
    fs::path real = fs::weakly_canonical(fs::weakly_canonical(written, failure), failure);
    const auto holds = [&](const fs::path& root) {
      return std::ranges::mismatch(root, real).in1 == root.end();
    };
    if (!failure && std::ranges::any_of(roots_, holds)) return real;
  }
  throw Error(ErrorCode::kFile, Format("{} is not beneath a folder that the server allows", path),
              "the server's operator allows one with --file-root DIR");
}

std::vector<LocalFile> FileRoots::List(const std::string& path) const {
  return Trying("read", path, [&] {
    const fs::path real = Resolve(path);
    std::vector<LocalFile> files;
    for (const std::string& found : ListFiles(real)) {
      const std::string name =
          found == real
              ? path
              : std::string(kScheme) + fs::path(found).lexically_relative(roots_.front()).string();
      files.push_back({name, Resolve(name)});
      // Throws the system's reason for all that is not a regular file.
      std::ignore = fs::file_size(files.back().path);
    }
    return files;
  });
}

void FileRoots::Replace(const std::string& path,
                        const std::function<void(const fs::path&)>& write) const {
  Trying("write", path, [&] {
    const fs::path real = Resolve(path);
    RequireOutsideDataFolders(real);
    if (fs::exists(real) && !fs::is_regular_file(real)) {
      throw std::runtime_error("it is not a regular file");
    }
    if (!fs::is_directory(real.parent_path()))
      throw std::runtime_error("its folder does not exist");
    const TemporaryFolder beside(real.parent_path());
    const fs::path draft = beside.path() / "export";
    write(draft);
    Sync(draft);
    fs::rename(draft, real);
    Sync(real.parent_path());
  });
}

}  // namespace cuboid
