troupe_library(model proto)
