#include <omp.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include <csignal>
#include <ios>
#include <thread>

#include "app/options.hpp"
#include "app/output.hpp"
#include "catalogue/errors.hpp"
#include "tuner/helpers.hpp"
#include "tuner/store/store.hpp"

namespace tiletune {
namespace {

/// Each result is stored as it arrives, and helpers die with this process. So an interruption only has to let
/// a transaction finish.
void exit_on_interrupt() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread([signals] {
    int received = 0;
    sigwait(&signals, &received);
    Store::freeze_all();
    std::fputs("\ntiletune: interrupted; all finished results are stored\n", stderr);
    _exit(static_cast<int>(Exit::interrupted));
  }).detach();
}

Exit run_command(int count, char** arguments) {
  const auto parsed = parse_command_line(count, arguments);
  if (const Exit* code = std::get_if<Exit>(&parsed)) {
    return *code;
  }
  const auto& options = std::get<Options>(parsed);
  exit_on_interrupt();
  // A write beyond a limit on file sizes then fails, as on a full disk.
  std::signal(SIGXFSZ, SIG_IGN);
  std::ios::sync_with_stdio(false);
  spdlog::set_default_logger(spdlog::stderr_logger_mt("tiletune"));
  spdlog::set_pattern("%v");
  omp_set_num_threads(options.threads);
  check_destinations(options);
  return options.command(options);
}

Exit complain(Exit code, const char* message) {
  std::fprintf(stderr, "tiletune: %s\n", printable(message).c_str());
  return code;
}

}  // namespace
}  // namespace tiletune

int main(int count, char** arguments) {
  using tiletune::complain;
  using tiletune::Exit;
  try {
    tiletune::serve_if_helper(count, arguments);
    return static_cast<int>(tiletune::run_command(count, arguments));
  } catch (const tiletune::InputError& error) {
    return static_cast<int>(complain(Exit::bad_input, error.what()));
  } catch (const tiletune::Fault& fault) {
    return static_cast<int>(complain(Exit::failed, fault.what()));
  } catch (const std::bad_alloc&) {
    return static_cast<int>(complain(Exit::machine, "out of memory"));
  } catch (const std::exception& error) {
    return static_cast<int>(complain(Exit::machine, error.what()));
  }
}
