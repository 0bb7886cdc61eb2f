#include "tuner/system/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>
#include <thread>

namespace tiletune {
namespace {

constexpr std::string_view helper_flag = "--helper";

struct Spawn {
  std::string program;
  std::vector<std::string> arguments;
  int input;
  int output;
  int errors;
  bool own_group;
};

/// Returns the new process, or -1 with errno set.
pid_t spawn(Spawn request) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, request.input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, request.output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, request.errors, STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | (request.own_group ? POSIX_SPAWN_SETPGROUP : 0));

  std::vector<char*> pointers;
  pointers.reserve(request.arguments.size() + 1);
  for (std::string& argument : request.arguments) {
    pointers.push_back(argument.data());
  }
  pointers.push_back(nullptr);
  pid_t process = 0;
  const int error = posix_spawnp(&process, request.program.c_str(), &actions, &attributes, pointers.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  errno = error;
  return error == 0 ? process : -1;
}

int wait_for_exit(pid_t process) {
  int status = 0;
  while (waitpid(process, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

}  // namespace

ProgramOutput run_program(const std::vector<std::string>& command) {
  std::array<int, 2> ends{};
  checked(pipe2(ends.data(), O_CLOEXEC), "create a pipe");
  const Descriptor reading(ends[0]);
  Descriptor writing(ends[1]);
  const Descriptor nothing(checked(open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null"));
  const pid_t process = spawn({.program = command.front(),
                               .arguments = command,
                               .input = nothing.number(),
                               .output = ends[1],
                               .errors = ends[1],
                               .own_group = false});
  if (process < 0) {
    return {.text = fmt::format("cannot start {}: {}", command.front(), std::generic_category().message(errno))};
  }
  writing = Descriptor();
  ProgramOutput output;
  std::array<char, 4096> block{};
  for (ssize_t count = 1; count > 0;) {
    count = read(reading.number(), block.data(), block.size());
    output.text.append(block.data(), std::max<ssize_t>(count, 0));
  }
  output.succeeded = wait_for_exit(process) == 0;
  return output;
}

Helper::Helper(const std::string& role) {
  std::array<int, 2> ends{};
  checked(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "create a socket");
  channel_ = Channel(Descriptor(ends[0]));
  const Descriptor theirs(ends[1]);
  // CUDA does not survive a fork, so this is an exec. What a kernel prints must not mix with the results.
  // In a group of its own, the helper does not see Ctrl-C, and one signal reaches all that it has started.
  process_ = checked(spawn({.program = "/proc/self/exe",
                            .arguments = {"tiletune", std::string(helper_flag), role},
                            .input = theirs.number(),
                            .output = STDERR_FILENO,
                            .errors = STDERR_FILENO,
                            .own_group = true}),
                     "start a " + role);
}

std::string Helper::stop() {
  if (process_ == 0) {
    return "stopped";
  }
  kill(-process_, SIGKILL);
  const int status = wait_for_exit(std::exchange(process_, 0));
  return WIFSIGNALED(status) ? sigdescr_np(WTERMSIG(status)) : fmt::format("exit code {}", WEXITSTATUS(status));
}

std::optional<std::string> helper_role(int count, char** arguments) {
  return count == 3 && arguments[1] == helper_flag ? std::optional<std::string>(arguments[2]) : std::nullopt;
}

void serve_parent(const std::function<std::string(Message)>& answer) {
  // A crash here is a result, and not worth a core file. Nor may a terminal stop this group for writing to it.
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(SIGTTOU, SIG_IGN);

  const Channel channel{Descriptor(STDIN_FILENO)};
  // Even a parent killed outright closes its end. This thread sees that while the main one hangs in a kernel.
  std::thread watchdog([&channel] {
    channel.wait_until_closed();
    kill(-getpid(), SIGKILL);
    _exit(0);
  });
  for (auto next = channel.receive(); std::holds_alternative<Message>(next); next = channel.receive()) {
    const std::string reply = answer(std::get<Message>(std::move(next)));
    std::fflush(stdout);
    channel.send(reply);
  }
  _exit(0);
}

}  // namespace tiletune
