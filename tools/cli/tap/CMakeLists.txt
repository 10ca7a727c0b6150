troupe_library(tap proto)
