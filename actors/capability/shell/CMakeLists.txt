troupe_library(shell capability keepers)
troupe_program(libexec/troupe/shell shell runtime_main)
add_subdirectory(fetcher)
