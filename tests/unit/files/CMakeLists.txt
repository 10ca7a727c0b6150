troupe_tests(files_test files)
target_sources(files_test PRIVATE ${PROJECT_SOURCE_DIR}/actors/runtime/worker.c)
# The steps at which crash_test.c makes things go wrong.
foreach(step write fsync ftruncate rename unlink mdb_txn_commit)
  target_link_options(files_test PRIVATE LINKER:--wrap=${step})
endforeach()
