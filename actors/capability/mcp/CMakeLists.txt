troupe_library(mcp capability keepers http)
troupe_program(libexec/troupe/mcp mcp runtime_main)
