troupe_library(capability runtime policy process)
