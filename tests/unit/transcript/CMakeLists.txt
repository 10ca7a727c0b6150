troupe_tests(transcript_test web registry)
target_sources(transcript_test PRIVATE ../registry/driver.c)
