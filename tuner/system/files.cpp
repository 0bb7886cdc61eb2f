#include "tuner/system/files.hpp"

#include <fstream>
#include <random>

#include "tuner/system/descriptor.hpp"

namespace tiletune {

namespace fs = std::filesystem;

fs::path temporary_beside(const fs::path& path) {
  std::random_device random;
  return fmt::format("{}.{:08x}{:08x}.part", path.string(), random(), random());
}

void write_file(const fs::path& path, std::string_view content) {
  write_file(path, [&](std::ostream& file) { file << content; });
}

void write_file(const fs::path& path, const std::function<void(std::ostream&)>& write) {
  // A pipe or a device such as /dev/stdout is written to, and a link is followed.
  std::error_code ignored;
  const bool special = fs::exists(path, ignored) && !fs::is_regular_file(path, ignored);
  const fs::path target = !special && fs::is_symlink(path, ignored) ? fs::weakly_canonical(path) : path;
  const fs::path written = special ? target : temporary_beside(target);
  std::ofstream file(written, std::ios::binary);
  // Once the file is renamed there is nothing left to remove.
  const std::shared_ptr<void> clean_up(nullptr, [&](void*) { fs::remove(special ? "" : written, ignored); });
  write(file);
  file.close();
  if (file.fail() || (!special && std::rename(written.c_str(), target.c_str()) != 0)) {
    throw MachineError("cannot write {}: {}", path.string(), std::generic_category().message(errno));
  }
}

}  // namespace tiletune
