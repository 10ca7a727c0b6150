troupe_library(hooks capability keepers)
troupe_program(libexec/troupe/hooks hooks runtime_main)
add_subdirectory(poster)
