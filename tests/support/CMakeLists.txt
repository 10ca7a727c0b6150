troupe_library(support store mock PkgConfig::CRITERION)
add_dependencies(support warden acp-agent mcp-server mock-model_main)
