#include <gtest/gtest.h>

#include <cstdlib>

#include "tuner/helpers.hpp"

int main(int count, char** arguments) {
  tiletune::serve_if_helper(count, arguments);
  setenv("XDG_CACHE_HOME", TILETUNE_BUILD_FOLDER "/test-cache", 1);
  testing::InitGoogleTest(&count, arguments);
  return RUN_ALL_TESTS();
}
