#include <iostream>

#include <gmock/gmock.h>

/// GoogleTest's own `main` passes when a filter matches no test, which would hide a misspelt or renamed suite.
int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  const int status = RUN_ALL_TESTS();
  if (testing::UnitTest::GetInstance()->test_to_run_count() > 0) return status;
  std::cerr << "no test matches the filter " << GTEST_FLAG_GET(filter) << '\n';
  return 1;
}
