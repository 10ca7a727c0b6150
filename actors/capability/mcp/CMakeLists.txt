troupe_library(mcp capability keeper http)
troupe_program(libexec/troupe/mcp mcp runtime_main)
