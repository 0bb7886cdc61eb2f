#include "tuner/devices/compile_pool.hpp"

#include "kernels/sources.hpp"
#include "tuner/hash.hpp"
#include "tuner/system/files.hpp"
#include "tuner/system/process.hpp"

namespace tiletune {
namespace {

namespace fs = std::filesystem;

constexpr double compile_seconds = 300;

const std::string& hash_of_file(std::string_view path) {
  static const auto hashes = [] {
    std::map<std::string_view, std::string> all;
    for (const EmbeddedFile& file : embedded_kernel_files()) {
      all[file.path] = hash_of(file.text);
    }
    return all;
  }();
  return hashes.at(path);
}

/// A hash of the embedded files under this folder.
std::string hash_of_folder(std::string_view prefix) {
  std::string hashes;
  for (const EmbeddedFile& file : embedded_kernel_files()) {
    if (file.path.starts_with(prefix)) {
      hashes += hash_of_file(file.path);
    }
  }
  return hash_of(hashes);
}

/// Writes the embedded device code into the cache, unless it is there.
std::string unpack_headers() {
  const fs::path folder = cache_folder() / ("include-" + hash_of_folder("").substr(0, 12));
  for (const EmbeddedFile& file : embedded_kernel_files()) {
    const fs::path path = folder / file.path;
    std::error_code error;
    if (fs::file_size(path, error) != file.text.size()) {
      fs::create_directories(path.parent_path(), error);
      if (error) {
        throw MachineError("cannot create {}: {}; point XDG_CACHE_HOME at a writable folder", folder.string(),
                           error.message());
      }
      write_file(path, file.text);
    }
  }
  return folder;
}

}  // namespace

fs::path cache_folder() {
  if (const char* cache = std::getenv("XDG_CACHE_HOME"); cache != nullptr && *cache != '\0') {
    return fs::absolute(cache) / "tiletune";
  }
  if (const char* home = std::getenv("HOME"); home != nullptr && *home != '\0') {
    return fs::path(home) / ".cache" / "tiletune";
  }
  throw MachineError("there is nowhere to keep compiled kernels: set XDG_CACHE_HOME or HOME");
}

CompilePool::CompilePool(const DeviceInfo& device, int processes, bool line_information)
    : blank_{.target = device.kind, .architecture = device.architecture, .line_information = line_information},
      toolchain_(find_toolchain(device)),
      folder_(cache_folder() / "kernels"),
      processes_(processes) {}

std::string kernel_key(const Kernel& kernel, const Toolchain& toolchain) {
  std::string parts = fmt::format("{} {}\n{}\n", toolchain.identity, kernel.entry, kernel.source);
  for (const EmbeddedFile& file : embedded_dependencies(kernel.source + "#include \"kernels/arch/entry.cuh\"")) {
    parts += hash_of_file(file.path);
  }
  if (kernel.user_files) {
    parts += hash_of_folder("kernels/arch/") + hash_of_folder("kernels/external/");
    for (const SourceFile& file : *kernel.user_files) {
      parts += file.path + hash_of(file.text);
    }
  }
  return hash_of(parts);
}

CompilePool::Binary CompilePool::request(const Kernel& kernel) {
  const std::string name = kernel_key(kernel, toolchain_) + (blank_.line_information ? "-lines" : "");
  const std::scoped_lock lock(mutex_);
  if (const auto found = known_.find(name); found != known_.end()) {
    return found->second;
  }
  Pending pending{.request = blank_};
  pending.request.output = folder_ / (name + (blank_.target == DeviceKind::cpu ? ".so" : ".gpu"));
  Binary binary = pending.promise.get_future().share();
  if (is_up_to_date(pending.request.output, kernel.user_files != nullptr)) {
    pending.promise.set_value(pending.request.output);
  } else {
    if (blank_.include_folder.empty()) {
      blank_.include_folder = unpack_headers();
    }
    pending.request.include_folder = blank_.include_folder;
    pending.request.source = kernel.source;
    pending.request.entry = kernel.entry;
    if (kernel.user_files) {
      pending.request.user_files = *kernel.user_files;
    }
    queue_.push_back(std::move(pending));
    if (threads_.size() < processes_) {
      threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
    }
    wakeup_.notify_one();
  }
  return known_[name] = binary;
}

void CompilePool::work(const std::stop_token& stop) {
  std::unique_ptr<Helper> process;
  while (true) {
    std::unique_lock lock(mutex_);
    if (!wakeup_.wait(lock, stop, [this] { return !queue_.empty(); }) || stop.stop_requested()) {
      return;
    }
    Pending pending = std::move(queue_.front());
    queue_.pop_front();
    lock.unlock();
    try {
      process = process ? std::move(process) : std::make_unique<Helper>("compiler");
      process->channel().send(encode(pending.request));
      const auto answer = process->channel().receive(compile_seconds);
      if (const auto* silence = std::get_if<Silence>(&answer)) {
        const std::string ending = std::exchange(process, nullptr)->stop();
        throw *silence == Silence::timed_out
            ? Fault(Status::timeout, fmt::format("the compiler took over {} s", compile_seconds))
            : Fault(Status::compile_error, "the compiler died: " + ending);
      }
      accept_reply(std::get<Message>(answer).bytes);
      pending.promise.set_value(pending.request.output);
    } catch (...) {
      pending.promise.set_exception(std::current_exception());
    }
  }
}

void serve_as_compiler() {
  serve_parent([](const Message& message) {
    return reply_with([&] {
      compile(decode<CompileRequest>(message.bytes));
      return Reply{};
    });
  });
}

}  // namespace tiletune
