#include "tests/support/cli.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>

#include "catalogue/text.hpp"
#include "tuner/system/files.hpp"

namespace tiletune {

std::string source_path(const std::string& relative) { return TILETUNE_SOURCE_FOLDER "/" + relative; }

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  const size_t at = text.find(from);
  EXPECT_NE(at, std::string::npos) << "no " << from;
  return at == std::string::npos ? text : text.replace(at, from.size(), to);
}

std::vector<Json> Outcome::candidates(const std::string& status) const {
  std::vector<Json> found;
  const Json document = json();
  for (const Json& problem : document["problems"]) {
    std::ranges::copy_if(problem["candidates"], std::back_inserter(found),
                         [&](const Json& candidate) { return candidate["status"] == status; });
  }
  return found;
}

Cli::Cli() : folder_(temporary_beside(std::filesystem::temp_directory_path() / "tiletune-test")) {
  std::filesystem::create_directories(folder_);
}

Cli::~Cli() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

void Cli::write(const std::string& name, std::string_view content) const {
  std::filesystem::create_directories((folder_ / name).parent_path());
  write_file(folder_ / name, content);
}

std::string Cli::read(const std::string& name) const { return read_file(folder_ / name); }

pid_t Cli::start(const Words& command, const std::string& input) const {
  write(".in", input);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder_.c_str());
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, ".in", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, ".out", O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, ".err", O_WRONLY | O_CREAT | O_TRUNC, 0600);
  Words words = command;
  std::vector<char*> pointers;
  std::ranges::transform(words, std::back_inserter(pointers), [](std::string& word) { return word.data(); });
  pointers.push_back(nullptr);
  pid_t process = 0;
  const int error = posix_spawnp(&process, pointers.front(), &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw std::system_error(error, std::generic_category(), command.front());
  }
  return process;
}

Outcome Cli::finish(pid_t process) const {
  int status = 0;
  waitpid(process, &status, 0);
  return {
      .code = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), .out = read(".out"), .err = read(".err")};
}

Outcome Cli::tiletune(Words arguments, const std::string& input) const {
  arguments.insert(arguments.begin(), program);
  return finish(start(arguments, input));
}

}  // namespace tiletune
