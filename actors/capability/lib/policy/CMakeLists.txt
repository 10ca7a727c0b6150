troupe_library(policy proto)
