#include "tuner/helpers.hpp"

#include "tuner/devices/compile_pool.hpp"
#include "tuner/worker.hpp"

namespace tiletune {

void serve_if_helper(int count, char** arguments) {
  const std::optional<std::string> role = helper_role(count, arguments);
  if (role == "worker") {
    serve_as_worker();
  }
  if (role == "compiler") {
    serve_as_compiler();
  }
}

}  // namespace tiletune
