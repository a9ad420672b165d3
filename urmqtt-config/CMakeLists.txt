urmqtt_library(factory FLAVOURS ${HOSTED_FLAVOURS} SOURCES lib/*.c USES tls access)
# Apart from the factory, which is all compiled into builder.wasm.
urmqtt_library(importer FLAVOURS ${HOSTED_FLAVOURS} SOURCES lib/mosquitto/*.c USES factory)
# Jansson and the factory both have a json_string() and a json_null(). Neither may see the other's.
urmqtt_program(urmqtt-config SOURCES cli/*.c USES importer factory ops
    LINKS mosquitto ssl crypto jansson -Wl,--exclude-libs=libfactory.host.a:libfactory.checked.a)

set(shared arguments command completion file_read file_write help main manual passphrase paths
    telemetry_output)
list(TRANSFORM shared REPLACE ".+" "cli/\\0.c")
urmqtt_program(urmqtt-disk SOURCES disk/*.c ${shared}
    USES factory ops store database-in-process)

# A program prints its own man page and completion script, so neither can fall behind it.
function(install_printed program command name destination)
    set(file ${CMAKE_CURRENT_BINARY_DIR}/${program}-${command}.txt)
    add_custom_command(OUTPUT ${file}
        COMMAND ${program}.host ${command} > ${file} DEPENDS ${program}.host VERBATIM)
    add_custom_target(${program}-${command} ALL DEPENDS ${file})
    install(FILES ${file} DESTINATION ${destination} RENAME ${name})
endfunction()

foreach(program urmqtt-config urmqtt-disk)
    install(TARGETS ${program}.host DESTINATION bin)
    install_printed(${program} manual ${program}.1 share/man/man1)
    install_printed(${program} completion ${program} share/bash-completion/completions)
endforeach()
