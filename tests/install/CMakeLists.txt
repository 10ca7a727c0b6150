# It makes a build of its own, which sanitizers would not change.
if(NOT TROUPE_SANITIZE)
  troupe_tests(install_test)
endif()
