add_subdirectory(base)
troupe_library(proto base)
