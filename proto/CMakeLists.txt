add_subdirectory(base)
add_subdirectory(http)
troupe_library(proto base)
